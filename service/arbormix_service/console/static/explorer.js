// A model's tree around one variable, with the posteriors given the user's evidence.

import { path, post } from "./api.js";
import { fill, h } from "./dom.js";
import { evidencePanel, variablePanel } from "./inspector.js";
import { drawPicture } from "./picture.js";
import { searchBox } from "./search.js";
import { alertBox, muted, report } from "./widgets.js";

const SIZES = new Map([
  ["Near", { size: 16, depth: 4 }],
  ["Wider", { size: 40, depth: 7 }],
  ["Widest", { size: 100, depth: 12 }],
]);

/** By model. It outlasts a move to another variable, and stays out of the URL. */
const remembered = new Map();

export function explorer(model, { query, signal }) {
  if (!remembered.has(model.id)) remembered.set(model.id, { evidence: new Map(), pinned: new Set(), reach: "Near" });
  const kept = remembered.get(model.id);
  const canvas = h("div", { class: "canvas scroll" }, muted("Loading the model…"));
  const [side, alert] = [h("aside"), alertBox()];
  let around = query.get("around");
  let [wanted, selected] = [kept.evidence, around];
  let view, viewed, asking;

  const actions = {
    observe(name, given) {
      wanted = new Map(wanted);
      if (given) wanted.set(name, given);
      else wanted.delete(name);
      load();
    },
    clear() {
      wanted = new Map();
      load();
    },
    pin(name) {
      if (!kept.pinned.delete(name)) kept.pinned.add(name);
      load();
    },
    centre(name) {
      [around, selected] = [name, name];
      history.pushState(null, "", `#/models/${model.id}/tree?${new URLSearchParams({ around })}`);
      load();
    },
  };

  /** Evidence is kept only once it is answered, so the picture always agrees with its list. */
  async function load() {
    asking?.abort();
    asking = new AbortController();
    const evidence = Object.fromEntries([...wanted].map(([name, { value }]) => [name, value]));
    const targets = [...new Set([around, ...kept.pinned])].filter((name) => name !== null);
    const json = { evidence, targets: targets.length ? targets : null, ...SIZES.get(kept.reach) };
    canvas.ariaBusy = true;
    try {
      view = await post(path`v1/models/${model.id}/neighbourhood`, { json, signal: AbortSignal.any([signal, asking.signal]) });
      kept.evidence = wanted;
      viewed = around ??= view.nodes[0].variable;
      fill(alert);
      fill(canvas, drawPicture(view.picture, choose));
    } catch (error) {
      if (error.name === "AbortError") return;
      [wanted, around] = [kept.evidence, viewed ?? null];
      if (!view) fill(canvas);
      report(alert, error);
    }
    canvas.ariaBusy = false;
    if (view) inspect();
  }

  function inspect() {
    const index = Math.max(0, view.nodes.findIndex(({ variable }) => variable === selected));
    const node = view.nodes[index];
    const focused = document.activeElement.id;
    selected = node.variable;
    canvas.querySelectorAll(".card").forEach((card, at) => card.classList.toggle("selected", at === index));
    const standing = { given: kept.evidence.get(selected), pinned: kept.pinned.has(selected), central: selected === around };
    fill(side, variablePanel(node, standing, actions), evidencePanel(kept.evidence, actions));
    if (focused) document.getElementById(focused)?.focus();
  }

  function choose(spot) {
    const { variable, states } = view.nodes[spot.node];
    const again = variable === selected;
    selected = variable;
    if (spot.state !== null) {
      const { state, label, probability } = states[spot.state];
      const given = wanted.has(variable) && probability > 0.5;
      actions.observe(variable, given ? null : { value: state, label });
    } else if (again && variable !== around) actions.centre(variable);
    else inspect();
  }

  function change({ target }) {
    kept.reach = target.value;
    load();
  }

  load();
  const sizes = [...SIZES.keys()].map((name) => h("option", { selected: name === kept.reach }, name));
  const hint = `Click a name to select it, and again to centre it.${model.kind === "discrete" ? " Click a bar to observe it." : ""}`;
  const tools = h("div", { class: "tools" }, searchBox(model, actions.centre, alert), h("select", { "aria-label": "Reach", change }, sizes), muted(hint));
  return h("div", { class: "explorer" }, h("section", { class: "panel" }, tools, alert, canvas), side);
}
