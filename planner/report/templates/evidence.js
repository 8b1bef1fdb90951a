// The evidence for a choice. Users' names reach the page only through textContent, so they are never markup.
const panel = byId("evidence");
const [find, source, target] = ["find", "source", "target"].map(byId);
let wayBack = null;

function add(parent, tag, text = "", attributes = {}) {
  const space = (tag === "svg" ? picture : parent).namespaceURI;
  const child = parent.appendChild(document.createElementNS(space, tag));
  child.textContent = text;
  for (const [name, value] of Object.entries(attributes)) child.setAttribute(name, value);
  return child;
}

function paint(parent, layers) {
  const [{ width, height, font_size, radius: r, opacity }] = layers;
  const svg = add(parent, "svg", "", { viewBox: `0 0 ${width} ${height}`, "font-size": font_size });
  const anchors = { left: "start", center: "middle", right: "end" };
  for (const { lines = {}, dots = {}, labels = [] } of layers) {
    for (const [stroke, own] of Object.entries(lines))
      for (const [x1, y1, x2, y2] of own) add(svg, "line", "", { x1, y1, x2, y2, stroke });
    for (const [fill, own] of Object.entries(dots))
      for (const [cx, cy, well] of own) add(add(svg, "circle", "", { cx, cy, r, fill, opacity }), "title", data.wells[well]);
    for (const [x, y, text, fill, align] of labels)
      add(svg, "text", text, { x, y, fill, "text-anchor": anchors[align], "dominant-baseline": "central" });
  }
}

function scatter(ends) {
  const [first, second] = ends.map((i) => data.scatter?.halves[i]);
  if (!first || !second) return null;
  const dots = {};
  data.scatter.wells.forEach((well, i) => {
    const colour = data.scatter.colours[second.aimed.includes(well) ? 2 : first.aimed.includes(well) ? 1 : 0];
    const place = [first.across.places[i], second.up.places[i]];
    if (!place.includes(null)) (dots[colour] ??= []).push([...place, well]);
  });
  return Object.keys(dots).length ? [first.across, second.up, { dots }] : null;
}

// A phrase is a sentence cut at the pair's two names, so that many pairs can share it.
function pair(a, b) {
  const say = (phrase) => data.phrases[phrase].map((piece) => piece.join(data.variables[b])).join(data.variables[a]);
  const [title, ...lines] = data.pairs[a][b].slice(1).map(say);
  const drawn = data.edges.find((edge) => edge.directed && edge.ends[0] === a && edge.ends[1] === b);
  return drawn ?? { title, lines, ends: [a, b], sketch: data.sketches[[a, b]] };
}

function describe({ title, lines, sketch, ends }) {
  const article = add(panel, "article");
  add(article, "h4", title, { tabindex: -1 });
  add(article, "p", lines.join(" "));
  const layers = sketch ? [sketch] : ends && scatter(ends);
  if (layers) {
    paint(article, layers);
    add(article, "p", sketch ? data.caption : data.scatter.caption, { class: "quiet" });
  }
  return article;
}

function clear() {
  panel.replaceChildren();
  find.value = source.value = target.value = "";
  highlight([]);
}

function goBack() {
  if (!panel.hasChildNodes()) return;
  clear();
  wayBack.control.focus({ preventScroll: true });
  if (wayBack.top !== undefined) scrollBy(0, wayBack.control.getBoundingClientRect().top - wayBack.top);
}

// The focus follows a choice, except from a list, whose arrow keys make one at every step.
function choose(control, show) {
  const fromList = control.tagName === "SELECT";
  if (!panel.contains(control)) wayBack = { control, top: fromList ? undefined : control.getBoundingClientRect().top };
  clear();
  add(panel, "button", "×", { id: "close", "aria-label": "Close" }).addEventListener("click", goBack);
  show();
  if (fromList) return;
  const heading = panel.querySelector("h4");
  heading.focus({ preventScroll: true });
  heading.parentNode.scrollIntoView({ block: "nearest" });
  heading.scrollIntoView({ block: "nearest" });
}

function offer(control, show) {
  control.addEventListener("click", () => choose(frame.contains(control) ? frame : control, show));
}

function showEdges(edges, loop) {
  if (loop) describe(loop);
  edges.forEach((i) => describe(data.edges[i]));
  highlight(edges);
}

function showPair(a, b) {
  describe(pair(a, b));
  highlight(edgesAt(a, b), [a, b]);
  [source.value, target.value] = [a, b];
}

function edgesAt(...variables) {
  return data.edges.flatMap((edge, i) => (variables.every((own) => edge.ends.includes(own)) ? [i] : []));
}

function showVariable(variable) {
  const drawn = edgesAt(variable).filter((i) => !(data.edges[i].undecided && data.edges[i].directed));
  const support = ([a, b]) => data.pairs[a][b]?.[0] ?? -1;
  const pairs = data.variables.flatMap((_, other) => [[variable, other], [other, variable]]);
  const undecided = pairs.filter((ends) => support(ends) >= 0).sort((a, b) => support(b) - support(a));
  const lines = [drawn.length ? "Choose an edge." : "None of its edges is drawn as present."];
  const article = describe({ title: data.variables[variable], lines });
  const list = add(article, "div", "", { class: "choices" });
  for (const i of drawn)
    offer(add(list, "button", data.edges[i].title, { class: data.edges[i].undecided ? "undecided" : "" }), () => showEdges([i]));
  if (undecided.length) {
    const folded = add(article, "details", "", undecided.length <= 24 ? { open: "" } : {});
    add(folded, "summary", `Undecided: ${undecided.length}, the best supported first`);
    const open = add(folded, "div", "", { class: "choices" });
    undecided.forEach((ends) => offer(add(open, "button", pair(...ends).title, { class: "undecided" }), () => showPair(...ends)));
  }
  highlight(edgesAt(variable), [variable]);
  find.value = variable;
}

function lookUp({ target: list }) {
  const [a, b] = [source.value, target.value];
  if (a && b && a !== b) return choose(list, () => showPair(Number(a), Number(b)));
  clear();
  [source.value, target.value] = [a, b];
}

edgeParts.forEach((parts, i) => {
  add(parts[0], "path", "", { d: parts[0].querySelector("path").getAttribute("d"), class: "reach" });
  add(parts[0], "title", data.edges[i].title);
  parts.forEach((part) => offer(part, () => showEdges([i])));
});
boxParts.forEach((parts, i) => parts.forEach((part) => offer(part, () => showVariable(i))));
for (const button of document.querySelectorAll("[data-edge]")) offer(button, () => showEdges([Number(button.dataset.edge)]));
data.loops.forEach((loop, i) => offer(byId("loops").children[i], () => showEdges(loop.edges, loop)));
[source, target].forEach((list) => list.addEventListener("change", lookUp));
find.addEventListener("change", () => {
  const chosen = find.value;
  if (chosen) choose(find, () => showVariable(Number(chosen)));
  else clear();
});
frame.addEventListener("click", (event) => event.target.closest('[id^="edge-"], [id^="box-"]') || clear());
addEventListener("keydown", ({ key }) => key === "Escape" && goBack());

