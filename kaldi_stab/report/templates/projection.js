// The scatter plot of report/projection.py, for any two components and any table.
function drawProjection({ points, names, explained, centroids, colourings, ringed }) {
  const field = (name) => document.getElementById(`projection-${name}`);
  const [left, right, top, bottom] = [56, 710, 10, 420];

  function draw() {
    const svg = field("plot");
    const axes = [field("x").selectedIndex, field("y").selectedIndex];
    const { levels, colours, codes } = colourings[field("colour").selectedIndex];
    svg.replaceChildren();
    const [px, py] = axes.map((axis, vertical) => {
      const values = points.map((point) => point[axis]);
      const [low, high] = [Math.min(...values), Math.max(...values)];
      const [from, to] = vertical ? [bottom, top] : [left, right];
      const place = (value) => from + (to - from) * (0.04 + (0.92 * (value - low)) / (high - low || 1));
      const step = Number(((high - low || 1) / 6).toPrecision(1));
      for (let tick = Math.ceil(low / step); tick * step <= high; tick++) {
        const [at, text] = [place(tick * step), Number((tick * step).toPrecision(3))];
        const ends = vertical ? { x1: left, x2: right, y1: at, y2: at } : { x1: at, x2: at, y1: top, y2: bottom };
        addShape(svg, "line", { ...ends, stroke: "#e4e4e4" });
        addLabel(svg, vertical ? left - 5 : at, vertical ? at + 4 : bottom + 16, text, vertical ? "end" : "middle");
      }
      return (point) => place(point[axis]);
    });
    addLabel(svg, (left + right) / 2, bottom + 36, field("x").value);
    addLabel(svg, 0, 0, field("y").value, "middle", { transform: `translate(12 ${(top + bottom) / 2}) rotate(-90)` });
    const r = Math.max(2, Math.min(5.5, 70 / Math.sqrt(points.length)));
    const rings = new Set(ringed);
    for (const i of [...[...points.keys()].filter((i) => !rings.has(i)), ...ringed]) {
      const style = rings.has(i) ? { r: r + 1, stroke: "#000", "stroke-width": 1.5 } : { r, opacity: 0.7 };
      const dot = addShape(svg, "circle", { cx: px(points[i]), cy: py(points[i]), fill: colours[codes[i]], ...style });
      addShape(dot, "title", {}, `${names[i]}: ${levels[codes[i]]}`);
    }
    for (const centroid of centroids.filter((centroid) => Math.max(...axes) < centroid.length)) {
      const d = `M${px(centroid) - 8} ${py(centroid)}h16m-8 -8v16`;
      addShape(svg, "path", { d, stroke: "#fff", "stroke-width": 6 });
      addShape(svg, "path", { d, stroke: "#000", "stroke-width": 3 });
    }
    field("legend").replaceChildren(...levels.flatMap((level, i) => {
      const swatch = Object.assign(document.createElement("span"), { textContent: "● " });
      swatch.style.color = colours[i];
      return [swatch, `${level}\u2003 `];
    }));
  }

  for (const name of ["x", "y"]) {
    field(name).append(...explained.map((share, i) => new Option(`PC${i + 1} (${(100 * share).toFixed(1)}%)`)));
  }
  field("y").selectedIndex = Math.min(1, explained.length - 1);
  field("colour").append(...colourings.map((colouring) => new Option(colouring.name)));
  for (const name of ["x", "y", "colour"]) field(name).onchange = draw;
  // After Back or Forward, the browser restores the controls only once the scripts have run.
  addEventListener("pageshow", () => setTimeout(draw));
  draw();
}
