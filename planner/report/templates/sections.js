// The heat map's numbers, tables on a phone, and folded parts in print.
if (byId("responses")) {
  const { cells, texts } = JSON.parse(byId("responses-data").textContent);
  const [reagent, variable] = ["reagent", "variable"].map(byId);
  const show = () => (byId("response").value = texts[cells[reagent.selectedIndex][variable.selectedIndex]]);
  for (const band of document.querySelectorAll(".band")) {
    const [first, columns] = [band.dataset.first, band.dataset.columns].map(Number);
    const point = ({ clientX, clientY }) => {
      const grid = byId(`cells-${first}`).getBoundingClientRect();
      const [across, down] = [(clientX - grid.x) / grid.width, (clientY - grid.y) / grid.height];
      if (Math.min(across, down) < 0 || Math.max(across, down) >= 1) return;
      reagent.selectedIndex = Math.floor(down * cells.length);
      variable.selectedIndex = first + Math.floor(across * columns);
      show();
    };
    ["pointermove", "pointerdown"].forEach((type) => band.addEventListener(type, point));
  }
  byId("cell").addEventListener("change", show);
  show();
}

for (const head of document.querySelectorAll("thead"))
  for (const cell of head.parentNode.querySelectorAll("td")) cell.dataset.heading = head.rows[0].cells[cell.cellIndex].textContent;

addEventListener("beforeprint", () => document.querySelectorAll("section details").forEach((folded) => (folded.open = true)));
