// The panels beside the tree: the evidence, and the selected variable with its edges.

import { h } from "./dom.js";
import { count, percent } from "./format.js";
import { muted, panel, table } from "./widgets.js";

/** `evidence` maps names to {value, label}. `actions` has `observe`, `clear`, `pin` and `centre`. */
export function evidencePanel(evidence, actions) {
  const chips = [...evidence].map(([name, { label }]) =>
    h(
      "li",
      {},
      h("button", { class: "name", click: () => actions.centre(name) }, `${name} = ${label}`),
      h("button", { class: "quiet", "aria-label": `Remove ${name}`, click: () => actions.observe(name, null) }, "×"),
    ),
  );
  if (!chips.length) return panel("Evidence", muted("None yet. Select a variable, and give it a value."));
  const clear = chips.length > 1 && h("button", { class: "quiet", click: actions.clear }, "Remove all");
  return panel("Evidence", h("ul", { class: "chips" }, chips), clear);
}

export function variablePanel(node, { given, pinned, central }, actions) {
  const centre = h("button", { hidden: central, click: () => actions.centre(node.variable) }, "Centre");
  const pin = h("button", { id: "pin", click: () => actions.pin(node.variable) }, pinned ? "Unpin" : "Pin in view");
  const control = node.states.length && !node.binned ? stateControl : numberControl;
  return panel(node.variable, control(node, given, actions), edges(node, actions), h("div", { class: "tools" }, centre, pin));
}

function stateControl({ variable, states }, given, actions) {
  const options = states.map(({ state, label, probability }) =>
    h("option", { selected: given?.value === state }, given ? label : `${label} (${percent(probability)})`),
  );
  function change({ target }) {
    const chance = states[target.selectedIndex - 1];
    actions.observe(variable, chance ? { value: chance.state, label: chance.label } : null);
  }
  return h("label", {}, "Value", h("select", { id: "value", change }, h("option", {}, "unobserved"), options));
}

function numberControl({ variable }, given, actions) {
  const input = h("input", { id: "value", type: "number", step: "any", placeholder: "unobserved", value: given?.value });
  function submit(event) {
    event.preventDefault();
    actions.observe(variable, input.value === "" ? null : { value: input.valueAsNumber, label: input.value });
  }
  return h("form", { class: "inline", submit }, h("label", {}, "Value", input), h("button", { class: "primary" }, "Set"));
}

function edges(node, actions) {
  if (!node.n_edges) return muted("It has no edges.");
  const rows = node.edges.map(({ variable, support, weight }) => [
    h("button", { class: "name", title: variable, click: () => actions.centre(variable) }, variable),
    percent(support),
    Number(weight).toFixed(3),
  ]);
  const more = node.n_edges - rows.length;
  return [table(["Edge to", "Support", "Nats"], rows), more > 0 && muted(`and ${count(more)} more`)];
}
