"use strict";
// Users' names reach the page only through textContent, so they are never read as markup.
const data = JSON.parse(document.getElementById("data").textContent);
const byId = (id) => document.getElementById(id);
const frame = byId("network");
const picture = frame.querySelector("svg");
const edgeParts = data.edges.map((_, i) => [byId(`edge-${i}`), byId(`edge-${i}-mark`)]);
const boxParts = data.variables.map((_, i) => [byId(`box-${i}`), byId(`box-${i}-name`)]);

function add(parent, tag, text = "", attributes = {}) {
  const space = (tag === "svg" ? picture : parent).namespaceURI;
  const child = parent.appendChild(document.createElementNS(space, tag));
  child.textContent = text;
  for (const [name, value] of Object.entries(attributes)) child.setAttribute(name, value);
  return child;
}

function paint(parent, sketch) {
  const svg = add(parent, "svg", "", { viewBox: `0 0 ${sketch.width} ${sketch.height}`, "font-size": sketch.font_size });
  for (const [stroke, lines] of Object.entries(sketch.lines))
    for (const [x1, y1, x2, y2] of lines) add(svg, "line", "", { x1, y1, x2, y2, stroke });
  for (const [fill, dots] of Object.entries(sketch.dots))
    for (const [cx, cy, well] of dots)
      add(add(svg, "circle", "", { cx, cy, r: sketch.radius, fill, opacity: sketch.opacity }), "title", data.wells[well]);
  const anchors = { left: "start", center: "middle", right: "end" };
  for (const [x, y, text, fill, align] of sketch.labels)
    add(svg, "text", text, { x, y, fill, "text-anchor": anchors[align], "dominant-baseline": "central" });
}

function highlight(edges, variables = []) {
  const any = edges.length + variables.length > 0;
  const lit = new Set([...variables, ...edges.flatMap((i) => data.edges[i].ends)]);
  edgeParts.forEach((parts, i) => {
    parts.forEach((part) => part.classList.toggle("faded", any && !edges.includes(i)));
    parts[0].classList.toggle("chosen", !variables.length && edges.includes(i));
  });
  boxParts.forEach((parts, i) => parts.forEach((part) => part.classList.toggle("faded", any && !lit.has(i))));
}

function clear() {
  byId("evidence").replaceChildren();
  byId("find").value = "";
  highlight([]);
}

function openPanel() {
  clear();
  const panel = byId("evidence");
  add(panel, "button", "×", { id: "close", "aria-label": "Close" }).onclick = clear;
  return panel;
}

function describe(panel, { title, lines, sketch }) {
  const article = add(panel, "article");
  add(article, "h4", title);
  add(article, "p", lines.join(" "));
  if (sketch) {
    paint(article, sketch);
    add(article, "p", data.caption, { class: "quiet" });
  }
  return article;
}

function showEdges(edges, heading) {
  const panel = openPanel();
  if (heading) describe(panel, heading);
  edges.forEach((i) => describe(panel, data.edges[i]));
  highlight(edges);
  panel.querySelector("h4").scrollIntoView({ block: "nearest" });
}

function showVariable(variable) {
  const edges = data.edges.flatMap((edge, i) => (edge.ends.includes(variable) ? [i] : []));
  const lines = [edges.length ? "Choose one of its edges." : "None of its edges is drawn."];
  const list = add(describe(openPanel(), { title: data.variables[variable], lines }), "div", "", { class: "loops" });
  edges.forEach((i) => (add(list, "button", data.edges[i].title).onclick = () => showEdges([i])));
  highlight(edges, [variable]);
  byId("find").value = variable;
  boxParts[variable][0].scrollIntoView({ block: "nearest", inline: "nearest" });
}

function filter() {
  const least = Number(byId("confidence").value);
  const below = data.edges.map((edge) => edge.confidence < least);
  edgeParts.forEach((parts, i) => parts.forEach((part) => part.classList.toggle("below", below[i])));
  byId("shown").value = `${least.toFixed(2)}: ${below.filter((hidden) => !hidden).length} of ${below.length} edges`;
  byId("tools").classList.toggle("moved", least > 0);
}

let zoom = 1;
function resize(factor = 1) {
  const { width, height } = picture.viewBox.baseVal;
  const middle = (scrolled, seen, whole) => (scrolled + seen / 2) / whole;
  const x = middle(frame.scrollLeft, frame.clientWidth, frame.scrollWidth);
  const y = middle(frame.scrollTop, frame.clientHeight, frame.scrollHeight);
  const fit = Math.min((frame.offsetWidth - 2) / width, (frame.offsetHeight - 2) / height, 1.7);
  zoom = Math.min(Math.max(1, zoom * factor), 3 / fit);
  picture.style.width = `${width * fit * zoom}px`;
  picture.style.height = `${height * fit * zoom}px`;
  frame.scrollTo(x * frame.scrollWidth - frame.clientWidth / 2, y * frame.scrollHeight - frame.clientHeight / 2);
}

edgeParts.forEach((parts, i) => {
  add(parts[0], "path", "", { d: parts[0].querySelector("path").getAttribute("d"), class: "reach" });
  add(parts[0], "title", data.edges[i].title);
  parts.forEach((part) => (part.onclick = () => showEdges([i])));
});
boxParts.forEach((parts, i) => parts.forEach((part) => (part.onclick = () => showVariable(i))));
for (const button of document.querySelectorAll("[data-edge]")) button.onclick = () => showEdges([Number(button.dataset.edge)]);
for (const button of document.querySelectorAll("[data-loop]")) {
  const loop = data.loops[button.dataset.loop];
  button.onclick = () => showEdges(loop.edges, loop);
}
frame.onclick = (event) => event.target.closest('[id^="edge-"], [id^="box-"]') || clear();
document.onkeydown = (event) => event.key === "Escape" && clear();
byId("find").onchange = ({ target }) => (target.value ? showVariable(Number(target.value)) : clear());
byId("confidence").oninput = filter;
byId("larger").onclick = () => resize(1.6);
byId("smaller").onclick = () => resize(1 / 1.6);
window.onbeforeprint = () => document.querySelectorAll("details").forEach((folded) => (folded.open = true));
window.onresize = () => resize();
filter();
resize();
