// The list of jobs and the page of one, both kept up to date.

import { get, list, path, post } from "./api.js";
import { fill, h } from "./dom.js";
import { duration, percent, plain, when } from "./format.js";
import { alertBox, facts, heading, link, listing, panel, report } from "./widgets.js";

const isLive = (job) => job.state === "queued" || job.state === "running";

const badge = (job) => h("span", { class: `badge ${job.state}` }, job.state);

/** A function from a dataset's id to what it is called. */
async function datasetNames(signal) {
  const names = new Map((await list("v1/datasets", signal)).map(({ id, name }) => [id, name]));
  return (id) => names.get(id) || id;
}

function standing(job) {
  if (!isLive(job)) return job.problem?.detail ?? `took ${duration((new Date(job.finished) - new Date(job.created)) / 1000)}`;
  const left = job.seconds_left === null ? "" : `, ${duration(job.seconds_left)} left`;
  return `${percent(job.progress)}${left}: ${job.stage}`;
}

/** Call `refresh` until it gives false or the page is left. It outlasts a restart of the service. */
async function poll(refresh, milliseconds, alert, signal) {
  for (let more = true; more && !signal.aborted; ) {
    await new Promise((resolve) => setTimeout(resolve, milliseconds));
    try {
      more = await refresh();
      fill(alert);
    } catch (error) {
      report(alert, error);
      more = error.status === 0 || error.status >= 500;
    }
  }
}

export async function jobsPage({ signal }) {
  const nameOf = await datasetNames(signal);
  const [holder, alert] = [panel(), alertBox()];
  const cells = (job) => [
    link(`jobs/${job.id}`, `${job.method} on ${nameOf(job.dataset)}`),
    badge(job),
    standing(job),
    when(job.created),
    job.model && link(`models/${job.model}`, "Model"),
  ];
  let shown;

  async function refresh() {
    const jobs = await list("v1/jobs", signal);
    const text = JSON.stringify(jobs);
    const empty = "No jobs yet. Start one from the page of a dataset.";
    if (text !== shown) fill(holder, listing(["Job", "State", "Progress", "Started", ""], jobs, cells, empty));
    shown = text;
    return true;
  }

  await refresh();
  poll(refresh, 2000, alert, signal);
  return [heading("Jobs"), alert, holder];
}

export async function jobPage({ id, signal }) {
  const url = path`v1/jobs/${id}`;
  const [job, nameOf] = await Promise.all([get(url, { signal }), datasetNames(signal)]);
  const [state, words, next, alert] = [h("span"), h("span"), h("span"), alertBox()];
  const bar = h("progress", { "aria-label": "Progress" });
  const cancel = h("button", { click: () => post(`${url}/cancel`).catch((error) => report(alert, error)) }, "Cancel");

  function show(record) {
    fill(state, badge(record));
    fill(words, standing(record));
    fill(next, record.model && h("a", { class: "button primary", href: `#/models/${record.model}` }, "Open the model"));
    bar.value = record.progress;
    cancel.hidden = !isLive(record);
    return isLive(record);
  }

  if (show(job)) poll(async () => show(await get(url, { signal })), 400, alert, signal);
  const about = [["dataset", link(`datasets/${job.dataset}`, nameOf(job.dataset))], ["options", plain(job.options)]];
  return [
    heading(`${job.method} on ${nameOf(job.dataset)}`, `Job ${id}, started ${when(job.created)}`),
    alert,
    h("section", { class: "panel job" }, h("p", { role: "status" }, state, words), bar, h("div", {}, cancel, next)),
    panel(null, facts(about)),
  ];
}
