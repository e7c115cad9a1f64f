// The list of datasets, and the page of one: its report, its first rows, and a way to learn from it.

import { get, list, path, post } from "./api.js";
import { fill, h } from "./dom.js";
import { optionFields } from "./fields.js";
import { count, counted, when } from "./format.js";
import { fileForm } from "./upload.js";
import { alertBox, deleteButton, facts, form, heading, link, listing, muted, panel, table } from "./widgets.js";

export async function datasetsPage({ signal }) {
  const datasets = await list("v1/datasets", signal);
  const upload = await fileForm({
    label: "Upload",
    url: "v1/datasets",
    route: "/v1/datasets",
    defaults: (file) => ({ name: file.name.slice(0, 200) }),
    done: ({ id }) => (location.hash = `#/datasets/${id}`),
    signal,
  });
  const cells = ({ id, name, kind, n_rows, n_variables, created }) => [
    link(`datasets/${id}`, name || id), kind, count(n_rows), count(n_variables), when(created),
  ];
  const about = "CSV, Parquet, Excel, NumPy and more, with a row for each sample. The layout is found from the file.";
  return [
    heading("Datasets"),
    panel("Upload a table", muted(about), upload),
    panel(null, listing(["Name", "Kind", "Rows", "Variables", "Uploaded"], datasets, cells, "No datasets yet.")),
  ];
}

export async function datasetPage({ id, signal }) {
  const urls = [path`v1/datasets/${id}`, path`v1/datasets/${id}/preview`, "v1/methods"];
  const [dataset, preview, methods] = await Promise.all(urls.map((url) => get(url, { signal })));
  const alert = alertBox();
  const shown = `${counted(preview.rows.length, "row")} of ${counted(preview.header.length - 1, "variable")}, as stored.`;
  return [
    heading(dataset.name || id, `Dataset ${id}, uploaded ${when(dataset.created)}`, deleteButton("dataset", dataset.id, alert)),
    alert,
    h(
      "div",
      { class: "halves" },
      panel("How it was read", facts(preview.facts)),
      panel("Learn a model", learnForm(dataset, methods.filter(({ kinds }) => kinds.includes(dataset.kind)))),
    ),
    panel("First rows", h("div", { class: "preview" }, table(preview.header, preview.rows)), muted(shown)),
  ];
}

function learnForm(dataset, methods) {
  const chooser = h("select", { change: describe }, methods.map(({ name }) => h("option", {}, name)));
  const about = h("small");
  const holder = h("div");
  let options;

  function describe() {
    const method = methods[chooser.selectedIndex];
    options = optionFields(method.options);
    fill(about, method.description);
    fill(holder, options.element);
  }

  async function submit() {
    const job = await post("v1/jobs", { json: { ...options.read(), dataset: dataset.id, method: chooser.value } });
    location.hash = `#/jobs/${job.id}`;
  }

  describe();
  const more = h("details", {}, h("summary", {}, "Options"), holder);
  return form("Start", submit, h("label", {}, "Method", chooser, about), more);
}
