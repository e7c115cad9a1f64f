// Inputs for options, built from their JSON Schemas so that they follow the service.

import { h } from "./dom.js";
import { plain } from "./format.js";

const alternatives = (schema) => (schema.anyOf ?? [schema]).filter(({ type }) => type !== "null");

function choicesOf(schema) {
  const each = alternatives(schema).map((one) => one.enum ?? ("const" in one ? [one.const] : one.type === "boolean" && [true, false]));
  return each.every(Boolean) ? each.flat() : null;
}

function selectField(choices, fallback) {
  const shown = (choice) => (/\w/.test(choice) ? String(choice) : JSON.stringify(choice));
  const others = choices.filter((choice) => choice !== fallback);
  const options = [fallback == null ? "" : shown(fallback), ...others.map(shown)];
  const element = h("select", {}, options.map((text) => h("option", {}, text)));
  return { element, read: () => others[element.selectedIndex - 1] };
}

/** Numbers are sent as typed, since the service reads them, and JavaScript would round a long seed. */
function textField(schema) {
  const isList = alternatives(schema).every(({ type }) => type === "array");
  const placeholder = plain(schema.default) || (isList ? "one a line" : "");
  const element = h(isList ? "textarea" : "input", { placeholder, rows: isList && 1 });
  const read = () => (isList ? element.value.split("\n").filter(Boolean) : element.value);
  return { element, read: () => (element.value === "" ? undefined : read()) };
}

/** `schemas` has a schema for each name. `read()` gives the options that the user has set. */
export function optionFields(schemas) {
  const fields = Object.entries(schemas).map(([name, schema]) => {
    const choices = choicesOf(schema);
    return { name, schema, ...(choices ? selectField(choices, schema.default) : textField(schema)) };
  });
  const labels = fields.map(({ name, schema, element }) => h("label", {}, name, element, h("small", {}, schema.description)));
  const pairs = () => fields.map(({ name, read }) => [name, read()]).filter(([, value]) => value !== undefined);
  return { element: h("div", { class: "fields" }, labels), read: () => Object.fromEntries(pairs()) };
}
