// A form that sends a file to a route, with that route's options.

import { get, post } from "./api.js";
import { fill, h } from "./dom.js";
import { optionFields } from "./fields.js";
import { percent } from "./format.js";
import { form } from "./widgets.js";

async function queryOptions(route, signal) {
  const { parameters } = (await get("openapi.json", { signal })).paths[route].post;
  const inQuery = parameters.filter((parameter) => parameter.in === "query");
  return optionFields(Object.fromEntries(inQuery.map(({ name, schema }) => [name, schema])));
}

/** `route` is `url` as the OpenAPI schema has it. `defaults(file)` are options; `done` takes the reply. */
export async function fileForm({ label, url, route, defaults, done, signal }) {
  const options = await queryOptions(route, signal);
  const chooser = h("input", { type: "file", required: true, "aria-label": "File" });
  const status = h("p", { class: "progress", role: "status" });

  function onProgress(share) {
    const sending = share < 1;
    fill(status, h("progress", { value: sending && share }), sending ? `Sending, ${percent(share)}` : "Working on it");
  }

  async function submit() {
    const [file] = chooser.files;
    const query = { ...defaults?.(file), ...options.read() };
    onProgress(0);
    // Without the page's signal: a long upload goes on while the user looks at other pages.
    const reply = await post(url, { query, file, onProgress }).finally(() => fill(status));
    if (!signal.aborted) await done(reply);
  }

  const more = h("details", {}, h("summary", {}, "Options"), options.element);
  return form(label, submit, h("div", { class: "chooser" }, chooser), more, status);
}
