// A box that finds a model's variables as the user types. The service does the searching.

import { get, path } from "./api.js";
import { fill, h } from "./dom.js";
import { count } from "./format.js";
import { report } from "./widgets.js";

const PAUSE_MILLISECONDS = 100;

export function searchBox(model, choose, alert) {
  const label = `Find among ${count(model.n_variables)} variables`;
  const input = h("input", { type: "search", placeholder: label, "aria-label": label, autocomplete: "off", input: later });
  const results = h("div", { class: "results" });
  let timer, search;

  function stop() {
    clearTimeout(timer);
    search?.abort();
  }

  function close() {
    stop();
    fill(results);
  }

  function pick(name) {
    close();
    input.value = "";
    choose(name);
  }

  function later() {
    stop();
    timer = setTimeout(find, PAUSE_MILLISECONDS);
  }

  async function find() {
    stop();
    search = new AbortController();
    try {
      const query = { text: input.value, limit: 12 };
      const found = await get(path`v1/models/${model.id}/search`, { query, signal: search.signal });
      const more = found.count - found.names.length;
      const note = found.count ? more > 0 && `and ${count(more)} more` : "No variable has that in its name.";
      const buttons = found.names.map((name) => h("button", { click: () => pick(name) }, name));
      fill(results, buttons, note && h("small", {}, note));
      return found.names;
    } catch (error) {
      report(alert, error);
      return [];
    }
  }

  async function keydown({ key, target }) {
    const stops = [input, ...results.querySelectorAll("button")];
    const step = { ArrowDown: 1, ArrowUp: -1 }[key];
    if (step) stops[stops.indexOf(target) + step]?.focus();
    else if (key === "Escape") close();
    else if (key === "Enter" && target === input) (await find()).slice(0, 1).forEach(pick);
  }

  // A press on a result must not take the focus from the box, or the list would close under it.
  results.addEventListener("mousedown", (event) => event.preventDefault());
  const box = h("div", { class: "search", keydown, focusout: (event) => box.contains(event.relatedTarget) || close() }, input, results);
  return box;
}
