// Finding a gene among the regulators' tables: its own table, and its row in those of its regulators.
if (byId("regulators")) {
  const section = byId("regulators");
  const tables = [...section.querySelectorAll("details")];
  const targetsOf = JSON.parse(byId("regulators-data").textContent).map((names) => names.map((name) => name.toLowerCase()));
  const counted = (number, noun) => `${number} ${noun}${number === 1 ? "" : "s"}`;

  byId("gene").addEventListener("input", ({ target: box }) => {
    const wanted = box.value.trim().toLowerCase();
    let [regulators, targets] = [0, 0];
    targetsOf.forEach(([gene, ...own], i) => {
      const [isOwn, place] = [gene === wanted, own.indexOf(wanted)];
      tables[i].open = isOwn || place >= 0;
      tables[i].hidden = wanted !== "" && !tables[i].open;
      tables[i].querySelectorAll("tbody tr").forEach((row, k) => (row.hidden = place >= 0 && k !== place));
      if (isOwn) targets = own.length;
      if (place >= 0) regulators += 1;
    });
    section.classList.toggle("searched", wanted !== "");
    byId("found").value = !wanted
      ? ""
      : regulators + targets
        ? `It has ${counted(regulators, "regulator")} and ${counted(targets, "target")}.`
        : "No present edge has a gene of exactly this name.";
  });
  byId("further")?.addEventListener("click", ({ target: button }) => {
    tables.forEach((table) => table.classList.remove("further"));
    button.remove();
  });
}
