// The REST reference, drawn from the service's own OpenAPI schema.

import { get } from "./api.js";
import { h } from "./dom.js";
import { plain } from "./format.js";
import { heading, muted, panel, table } from "./widgets.js";

const lastPart = (reference) => reference.split("/").pop();

function typeOf(schema) {
  const alternatives = schema.anyOf ?? schema.oneOf;
  const choices = "const" in schema ? [schema.const] : schema.enum;
  if (schema.$ref) return lastPart(schema.$ref);
  if (alternatives) return alternatives.map(typeOf).join(" | ");
  if (choices) return choices.map((choice) => JSON.stringify(choice)).join(" | ");
  if (schema.items) return `list of (${typeOf(schema.items)})`;
  return plain(schema.type) || "any";
}

function fieldTable(title, fields) {
  const rows = fields.map(([name, schema]) => [h("code", {}, name), typeOf(schema), plain(schema.default), schema.description]);
  return rows.length > 0 && table([title, "Type", "Default", "Meaning"], rows);
}

function bodyOf(title, content = {}, schemas) {
  const types = Object.keys(content);
  const json = content["application/json"]?.schema;
  const schema = json?.$ref ? schemas[lastPart(json.$ref)] : json;
  const shape = schema && (fieldTable("Field", Object.entries(schema.properties ?? {})) || h("p", {}, typeOf(schema)));
  return types.length > 0 && [h("h3", {}, `${title}: ${types.join(", ")}`), shape];
}

const entry = (summary, ...children) => h("details", { class: "entry" }, h("summary", {}, summary), children);

function route({ method, path, description, parameters = [], requestBody, responses }, schemas) {
  const [status, reply] = Object.entries(responses)[0];
  return entry(
    [h("span", { class: "badge" }, method.toUpperCase()), h("code", {}, path)],
    h("p", {}, description),
    fieldTable("Parameter", parameters.map(({ name, schema }) => [name, schema])),
    bodyOf("Body", requestBody?.content, schemas),
    bodyOf(`Reply ${status}`, reply.content, schemas),
  );
}

export async function referencePage({ signal }) {
  const { info, paths, components: { schemas } } = await get("openapi.json", { signal });
  const routes = Object.entries(paths).flatMap(([path, methods]) =>
    Object.entries(methods).map(([method, operation]) => ({ method, path, ...operation })),
  );
  const groups = [...Map.groupBy(routes, ({ tags }) => tags[0])];
  const types = Object.entries(schemas).map(([name, { description, properties = {} }]) =>
    entry(h("code", {}, name), h("p", {}, description), fieldTable("Field", Object.entries(properties))),
  );
  return [
    heading("REST API", `Version ${info.version}`, h("a", { href: "openapi.json" }, "openapi.json")),
    muted("Send the token in the header ", h("code", {}, "Authorization: Bearer TOKEN"), "."),
    groups.map(([tag, members]) => panel(tag, members.map((each) => route(each, schemas)))),
    panel("types", types),
  ];
}
