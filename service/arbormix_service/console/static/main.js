// Shows the page that the URL's fragment names: #/section/id/part?query.

import { token } from "./api.js";
import { datasetPage, datasetsPage } from "./datasets.js";
import { fill } from "./dom.js";
import { jobPage, jobsPage } from "./jobs.js";
import { modelPage, modelsPage } from "./models.js";
import { referencePage } from "./reference.js";
import { signInPage } from "./signin.js";
import { alertBox, report } from "./widgets.js";

const SECTIONS = new Map([
  ["datasets", { all: datasetsPage, one: datasetPage }],
  ["jobs", { all: jobsPage, one: jobPage }],
  ["models", { all: modelsPage, one: modelPage }],
  ["api", { all: referencePage, one: referencePage }],
]);

const main = document.querySelector("main");
const signOut = document.getElementById("sign-out");
let visit = new AbortController();

/** Stop what the last page was doing, and give the signal that will stop the next. */
function leave() {
  visit.abort();
  visit = new AbortController();
  signOut.hidden = !token.get();
  return visit.signal;
}

async function show() {
  const signal = leave();
  const [route, query] = location.hash.split("?");
  const [, asked, id, part] = route.split("/");
  const section = SECTIONS.has(asked) ? asked : "datasets";
  for (const link of document.querySelectorAll("header nav a")) {
    link.ariaCurrent = link.hash === `#/${section}` ? "page" : null;
  }
  main.ariaBusy = main.inert = true;
  const alert = alertBox();
  const page = SECTIONS.get(section)[id ? "one" : "all"];
  const content = await page({ id, part, query: new URLSearchParams(query), signal }).catch((error) => report(alert, error));
  if (signal.aborted) return;
  main.ariaBusy = main.inert = false;
  fill(main, content ?? alert);
}

addEventListener("hashchange", show);
addEventListener("unauthorised", () => {
  token.forget();
  leave();
  main.ariaBusy = main.inert = false;
  fill(main, signInPage(show));
});
signOut.addEventListener("click", () => {
  token.forget();
  location.reload(); // That also drops the evidence, which is held in memory.
});
show();
