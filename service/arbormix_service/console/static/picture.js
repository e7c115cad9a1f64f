// Draws the marks of a picture that the service has laid out.

import { svg } from "./dom.js";

const SHAPES = {
  box: ({ x, y, width, height, radius, fill, stroke, thickness }) =>
    svg("rect", { x, y, width, height, rx: radius, fill, stroke, "stroke-width": thickness }),
  curve: ({ points: [start, ...rest], stroke, thickness, dashed }) =>
    svg("path", { d: `M${start} C${rest.join(" ")}`, fill: "none", stroke, "stroke-width": thickness, "stroke-dasharray": dashed && "4 3" }),
  text: ({ x, y, text, size, fill, bold, anchor }) =>
    svg("text", { x, y, fill, "font-size": size, "font-weight": bold && 600, "text-anchor": anchor }, text),
};

const SMALLEST_SCALE = 0.75;

/** `choose(spot)` is called when the user clicks a spot, or presses Enter or Space on it. */
export function drawPicture(picture, choose) {
  const { title, width, height } = picture;
  const marks = picture.marks.map((mark) => SHAPES[mark.shape](mark));
  const spots = picture.spots.map((spot) => drawSpot(spot, choose));
  const drawing = svg("svg", { class: "picture", viewBox: `0 0 ${width} ${height}`, width, "aria-label": title }, marks, spots);
  drawing.style.minWidth = `${SMALLEST_SCALE * width}px`;
  return drawing;
}

function drawSpot(spot, choose) {
  const { x, y, width, height, title, state } = spot;
  function keydown(event) {
    if (event.key !== "Enter" && event.key !== " ") return;
    event.preventDefault();
    choose(spot);
  }
  const [kind, tabindex] = state === null ? ["card", 0] : ["state", null];
  const behaviour = { role: "button", tabindex, "aria-label": title, click: () => choose(spot), keydown };
  return svg("rect", { class: `spot ${kind}`, x, y, width, height, rx: 7, ...behaviour }, svg("title", {}, title));
}
