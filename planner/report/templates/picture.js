"use strict";
// The picture: what is lit, hidden and in view.
const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const frame = byId("network");
const picture = frame.querySelector("svg");
const edgeParts = data.edges.map((_, i) => [byId(`edge-${i}`), byId(`edge-${i}-mark`)]);
const boxParts = data.variables.map((_, i) => [byId(`box-${i}`), byId(`box-${i}-name`)]);
let zoom = 1;
let followed = null;
let drag = null;

function highlight(edges, variables = []) {
  const lit = new Set([...variables, ...edges.flatMap((i) => data.edges[i].ends)]);
  edgeParts.forEach((parts, i) => {
    parts.forEach((part) => part.classList.toggle("faded", lit.size > 0 && !edges.includes(i)));
    parts[0].classList.toggle("chosen", variables.length !== 1 && edges.includes(i));
  });
  boxParts.forEach((parts, i) => parts.forEach((part) => part.classList.toggle("faded", lit.size > 0 && !lit.has(i))));
  followed = variables.length ? boxParts[variables[0]][0] : edgeParts[edges[0]]?.[0];
  if (followed && !inView(followed)) frame.scrollBy(...offCentre(followed));
}

function offCentre(part) {
  const [own, view] = [part, frame].map((element) => element.getBoundingClientRect());
  return [own.x + own.width / 2 - view.x - view.width / 2, own.y + own.height / 2 - view.y - view.height / 2];
}

function inView(part) {
  const [x, y] = offCentre(part).map(Math.abs);
  return 2 * x < frame.clientWidth && 2 * y < frame.clientHeight;
}

function resize(factor = 1) {
  const { width, height } = picture.viewBox.baseVal;
  const follow = followed && inView(followed);
  const x = (frame.scrollLeft + frame.clientWidth / 2) / frame.scrollWidth;
  const y = (frame.scrollTop + frame.clientHeight / 2) / frame.scrollHeight;
  const fit = Math.min((frame.offsetWidth - 2) / width, (frame.offsetHeight - 2) / height, 1.7);
  zoom = Math.min(Math.max(1, zoom * factor), 3 / fit);
  picture.style.width = `${width * fit * zoom}px`;
  picture.style.height = `${height * fit * zoom}px`;
  if (follow) frame.scrollBy(...offCentre(followed));
  else frame.scrollTo(x * frame.scrollWidth - frame.clientWidth / 2, y * frame.scrollHeight - frame.clientHeight / 2);
}

function filter() {
  const least = Number(byId("confidence").value);
  const below = data.edges.map((edge) => edge.confidence < least);
  edgeParts.forEach((parts, i) => parts.forEach((part) => part.classList.toggle("below", below[i])));
  byId("shown").value = `${least.toFixed(2)}: ${below.filter((hidden) => !hidden).length} of ${below.length} edges`;
  byId("tools").classList.toggle("moved", least > 0);
}

// A finger pans by itself. A mouse pans by dragging, and the click that ends a drag chooses nothing.
frame.addEventListener("pointerdown", ({ pointerType, clientX: x, clientY: y, target }) => {
  const onScrollbar = target === frame && zoom > 1;
  drag = pointerType === "mouse" && !onScrollbar ? { x, y, left: frame.scrollLeft, top: frame.scrollTop } : null;
});
addEventListener("pointermove", ({ buttons, clientX: x, clientY: y }) => {
  if (!drag || buttons !== 1) return;
  drag.moved ||= Math.hypot(x - drag.x, y - drag.y) > 4;
  if (drag.moved) frame.scrollTo(drag.left + drag.x - x, drag.top + drag.y - y);
});
frame.addEventListener("click", (event) => drag?.moved && event.stopPropagation(), { capture: true });
addEventListener("pointerdown", () => (drag = null), { capture: true });
addEventListener("resize", () => resize());
byId("confidence").addEventListener("input", filter);
byId("larger").addEventListener("click", () => resize(1.6));
byId("smaller").addEventListener("click", () => resize(1 / 1.6));
filter();
resize();

