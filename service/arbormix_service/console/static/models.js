// The list of models, and the page of one with its tabs.

import { get, list, path, post } from "./api.js";
import { fill, h } from "./dom.js";
import { explorer } from "./explorer.js";
import { count, counted, plain, when } from "./format.js";
import { drawPicture } from "./picture.js";
import { fileForm } from "./upload.js";
import { alertBox, deleteButton, facts, heading, link, listing, muted, panel, table } from "./widgets.js";

const TABS = new Map([
  ["tree", { label: "Tree", show: explorer }],
  ["back-test", { label: "Back-test", show: backTest }],
  ["details", { label: "Details", show: details }],
]);

/** A learned model has the name of its dataset. */
function titleOf({ id, name, method, dataset }) {
  return dataset ? `${method} on ${name || dataset}` : name || id;
}

export async function modelsPage({ signal }) {
  const models = await list("v1/models", signal);
  const cells = (model) => [
    link(`models/${model.id}`, titleOf(model)), model.kind, count(model.n_variables), when(model.created), model.id,
  ];
  const empty = "No models yet. Learn one from the page of a dataset.";
  return [heading("Models"), panel(null, listing(["Model", "Kind", "Variables", "Made", "Id"], models, cells, empty))];
}

export async function modelPage({ id, part, query, signal }) {
  const model = await get(path`v1/models/${id}`, { signal });
  const current = TABS.has(part) ? part : "tree";
  const tabs = [...TABS].map(([name, { label }]) =>
    h("a", { href: `#/models/${model.id}/${name}`, "aria-current": name === current && "page" }, label),
  );
  const alert = alertBox();
  const about = `Model ${id}, ${counted(model.n_variables, `${model.kind} variable`)}`;
  return [
    heading(titleOf(model), about, h("nav", { class: "tabs" }, tabs), deleteButton("model", model.id, alert)),
    alert,
    await TABS.get(current).show(model, { query, signal }),
  ];
}

async function backTest(model, { signal }) {
  const result = h("div");

  async function done(evaluation) {
    const picture = await post("v1/pictures/scores", { json: evaluation, signal });
    const title = `Scores on ${counted(evaluation.n_rows, "row")}`;
    fill(result, panel(title, h("p", {}, evaluation.summary), h("div", { class: "scroll" }, drawPicture(picture))));
  }

  const [url, route] = [path`v1/models/${model.id}/evaluate`, "/v1/models/{id}/evaluate"];
  const upload = await fileForm({ label: "Evaluate", url, route, done, signal });
  upload.addEventListener("submit", () => fill(result));
  const about = "Choose rows that the model has not seen. Some of their values are hidden, and the model and simple baselines restore them.";
  return [panel("Held-out rows", muted(about), upload), result];
}

function details(model) {
  const isTable = ([, value]) => Array.isArray(value) && value.length > 0 && value.every((row) => row?.constructor === Object);
  const entries = Object.entries(model.info).filter(([, value]) => value !== null);
  const tables = entries.filter(isTable).map(([name, rows]) => {
    const columns = [...new Set(rows.flatMap(Object.keys))];
    return panel(name, table(columns, rows.map((row) => columns.map((column) => plain(row[column])))));
  });
  const pairs = entries.filter((entry) => !isTable(entry)).map(([name, value]) => [name, plain(value)]);
  return [panel(null, facts([["made", when(model.created)], ...pairs])), tables];
}
