// The pieces that pages share.

import { request } from "./api.js";
import { fill, h } from "./dom.js";
import { count } from "./format.js";

const MOST_ROWS = 500;

export const link = (href, ...children) => h("a", { href: `#/${href}` }, children);

export const muted = (...children) => h("p", { class: "muted" }, children);

export const panel = (title, ...children) => h("section", { class: "panel" }, title && h("h2", {}, title), children);

export const alertBox = (message) => h("p", { role: "alert" }, message);

export function heading(title, about, ...actions) {
  return h("div", { class: "heading" }, h("h1", {}, title), muted(about), h("div", { class: "actions" }, actions));
}

export function facts(pairs) {
  return h("dl", {}, pairs.map(([name, value]) => [h("dt", {}, name), h("dd", {}, value)]));
}

export function table(header, rows) {
  const line = (tag, cells) => h("tr", {}, cells.map((cell) => h(tag, {}, cell)));
  const body = h("tbody", {}, rows.map((row) => line("td", row)));
  return h("div", { class: "scroll" }, h("table", {}, h("thead", {}, line("th", header)), body));
}

/** A table of records, with `cells(record)` in each row, or `empty` if there are none. */
export function listing(header, records, cells, empty) {
  if (!records.length) return muted(empty);
  const older = records.length - MOST_ROWS;
  return [table(header, records.slice(0, MOST_ROWS).map(cells)), older > 0 && muted(`and ${count(older)} older`)];
}

/** Show why some work failed, unless it was only left behind. */
export function report(alert, error) {
  if (error.status === 401) dispatchEvent(new Event("unauthorised"));
  else if (error.name !== "AbortError") fill(alert, error.message);
}

/** A form whose button waits for `submit`, and which shows what that throws. */
export function form(label, submit, ...children) {
  const button = h("button", { class: "primary" }, label);
  const alert = alertBox();
  async function run(event) {
    event.preventDefault();
    button.disabled = true;
    fill(alert);
    await submit().catch((error) => report(alert, error));
    button.disabled = false;
    // A long upload may fail after the user has moved to another page.
    if (alert.textContent && !alert.isConnected) document.querySelector("main").prepend(alert);
  }
  return h("form", { submit: run }, children, button, alert);
}

/** A button that deletes a record once the user has confirmed it, and then goes to its list. */
export function deleteButton(kind, id, alert) {
  async function remove() {
    if (!confirm(`Delete this ${kind} for good?`)) return;
    await request("DELETE", `v1/${kind}s/${id}`);
    location.hash = `#/${kind}s`;
  }
  return h("button", { class: "quiet", click: () => remove().catch((error) => report(alert, error)) }, "Delete");
}
