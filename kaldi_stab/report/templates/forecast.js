// The forecast of stability/variability.py, and the line chart that draws it.
function forecastBand(model, speakers, amount) {
  const x = 1 / (speakers + model.offset), y = 1 / (speakers * amount);
  const distance = model.between * x + model.within * y;
  const [[xx, xy], [, yy]] = model.spread;
  const factor = Math.exp(Math.min(Math.sqrt(Math.max(xx * x * x + 2 * xy * x * y + yy * y * y, 0)) / distance, 50));
  const [bound, low, high] = [1, factor, 1 / factor].map((f) => 0.5 * Math.exp(-distance * f));
  return { bound, low, high };
}

function addShape(parent, tag, attributes, text) {
  const shape = parent.appendChild(document.createElementNS(parent.namespaceURI, tag));
  for (const [name, value] of Object.entries(attributes)) shape.setAttribute(name, value);
  if (text !== undefined) shape.textContent = text;
  return shape;
}

function addLabel(svg, x, y, text, anchor = "middle", extra = {}) {
  addShape(svg, "text", { x, y, "text-anchor": anchor, "font-size": 12, fill: "#333", ...extra }, text);
}

function logSteps(from, to, count = 50) {
  return Array.from({ length: count }, (_, i) => from * (to / from) ** (i / (count - 1)));
}

// curve: [{x, bound, low, high}] on a logarithmic x axis. points: [{x, bound}].
function drawBoundChart(svg, { from, to, curve, points, target, label }) {
  svg.replaceChildren();
  const [left, right, top, bottom] = [52, 425, 12, 255];
  const least = Math.min(target ?? 0.49, ...curve.map((p) => p.bound), ...points.map((p) => p.bound));
  const step = [0.005, 0.01, 0.02, 0.05, 0.1].find((size) => 0.5 - least <= 6 * size);
  const steps = Math.ceil((0.5 - least) / step - 1e-9);
  const px = (x) => left + ((right - left) * Math.log(x / from)) / Math.log(to / from);
  const py = (bound) => Math.min(bottom, top + ((bottom - top) * (0.5 - bound)) / (steps * step));
  const line = (list, key) => list.map((p) => `${px(p.x)},${py(p[key])}`).join(" ");
  for (let i = 0; i <= steps; i++) {
    const y = py(0.5 - i * step);
    addShape(svg, "line", { x1: left, x2: right, y1: y, y2: y, stroke: "#e4e4e4" });
    addLabel(svg, left - 5, y + 4, (0.5 - i * step).toFixed(step < 0.01 ? 3 : 2), "end");
  }
  for (let decade = 10 ** Math.floor(Math.log10(from)); decade <= to; decade *= 10) {
    for (const x of (to / from > 1000 ? [1] : [1, 2, 5]).map((m) => m * decade).filter((x) => x >= from && x <= to)) {
      addShape(svg, "line", { x1: px(x), x2: px(x), y1: top, y2: bottom, stroke: "#e4e4e4" });
      addLabel(svg, px(x), bottom + 16, x.toLocaleString("en"));
    }
  }
  addLabel(svg, (left + right) / 2, bottom + 36, label);
  addLabel(svg, 0, 0, "bound", "middle", { transform: `translate(11 ${(top + bottom) / 2}) rotate(-90)` });
  if (target) {
    addShape(svg, "line", { x1: left, x2: right, y1: py(target), y2: py(target), stroke: "#555", "stroke-dasharray": "2 3" });
    addLabel(svg, left + 4, py(target) + 13, "target", "start");
  }
  const outline = `${line(curve, "low")} ${line([...curve].reverse(), "high")}`;
  addShape(svg, "polygon", { class: "band", points: outline, fill: "#0072b2", opacity: 0.18 });
  addShape(svg, "polyline", { points: line(curve, "bound"), fill: "none", stroke: "#0072b2", "stroke-width": 2 });
  for (const point of points) {
    const dot = addShape(svg, "circle", { cx: px(point.x), cy: py(point.bound), r: 4.5, fill: "#d55e00" });
    addShape(dot, "title", {}, `${point.x.toLocaleString("en")}: ${point.bound.toFixed(4)}`);
  }
}
