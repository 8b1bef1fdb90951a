// The fitted curves of a time course: a small chart for each variable and condition that is chosen.
if (byId("courses")) {
  const { size, steps, ticks, wells, across, courses, variables } = JSON.parse(byId("courses-data").textContent);
  const [width, height, font] = size;
  const [left, above, right, below] = [4.2 * font, 4, font, 1.8 * font];
  const lists = ["course-variable", "course-condition"].map(byId);
  const trace = (places) => places.map((down, i) => `${steps[i]},${down / 10}`);

  const chart = (parent, title, variable, number) => {
    const figure = add(parent, "figure");
    add(figure, "figcaption", title);
    const svg = add(figure, "svg", "", {
      viewBox: [-left, -above, left + width + right, above + height + below].join(" "),
      "font-size": font,
      role: "img",
      "aria-label": `${variable.name} under ${courses[number].name}`,
    });
    for (const [down, name] of variable.ticks) {
      add(svg, "line", "", { x2: width, y1: down / 10, y2: down / 10 });
      add(svg, "text", name, { x: -5, y: down / 10, "text-anchor": "end", "dominant-baseline": "central" });
    }
    for (const [x, name] of ticks) {
      add(svg, "line", "", { x1: x, x2: x, y1: height, y2: height + 3, class: "axis" });
      add(svg, "text", name, { x, y: height + 4 + font, "text-anchor": "middle" });
    }
    add(svg, "line", "", { x2: width, y1: height, y2: height, class: "axis" });
    const [middle, low, high] = variable.curves[number].map(trace);
    const { control } = courses[number];
    add(svg, "polygon", "", { points: [...low, ...high.reverse()].join(" ") });
    if (control !== null && control !== number)
      add(svg, "polyline", "", { points: trace(variable.curves[control][0]).join(" "), class: "control" });
    add(svg, "polyline", "", { points: middle.join(" ") });
    for (const well of courses[number].wells.filter((own) => variable.readings[own] !== null))
      add(add(svg, "circle", "", { cx: across[well], cy: variable.readings[well] / 10, r: 2 }), "title", wells[well]);
  };

  const group = (title) => {
    add(byId("curves"), "h4", title);
    return add(byId("curves"), "div");
  };

  const show = ({ target: changed }) => {
    // Too many charts for one view: the other list goes to its first entry.
    if (!byId("course-choice").dataset.atOnce && lists.every((list) => !list.value))
      lists.find((list) => list !== changed).value = 0;
    const [variable, course] = lists.map((list) => list.value);
    const chosen = variable ? [variables[variable]] : variables;
    byId("curves").replaceChildren();
    if (course) {
      const charts = group(courses[course].name);
      for (const own of chosen) chart(charts, own.name, own, Number(course));
      return;
    }
    for (const own of chosen) {
      const charts = group(own.name);
      courses.forEach(({ name }, number) => chart(charts, name, own, number));
    }
  };
  byId("course-choice").addEventListener("change", show);
  show({});
}
