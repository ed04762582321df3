// What the pages of `plan` and `stability` share: controls that survive Back and Forward, and a forecast's chart.

// A browser restores the controls' values without an input event, and may do so just after pageshow.
function follow(controls, draw) {
  controls.addEventListener("input", draw);
  addEventListener("pageshow", () => setTimeout(draw));
  draw();
}

function counted(number, noun) {
  const written = number.toLocaleString("en", { maximumFractionDigits: 1 });
  return written === "1" ? `1 ${noun}` : `${written} ${noun}s`;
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

function addTitle(svg, text) {
  addLabel(svg, 235, 14, text, "middle", { "font-weight": "bold" });
}

function logSteps(from, to, count = 50) {
  return Array.from({ length: count }, (_, i) => from * (to / from) ** (i / (count - 1)));
}

function logTicks(from, to) {
  const multiples = to / from > 300 ? [1] : [1, 2, 5];
  const ticks = [];
  for (let decade = 10 ** Math.floor(Math.log10(from)); decade <= to; decade *= 10) {
    ticks.push(...multiples.map((multiple) => multiple * decade));
  }
  return ticks.filter((tick) => tick >= from && tick <= to);
}

// Round values from just below `least` to just above `most`.
function linearTicks(least, most) {
  const step = [0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5].find((size) => most - least <= 6 * size) ?? (most - least) / 6;
  const first = Math.floor(least / step + 1e-9);
  const last = Math.max(Math.ceil(most / step - 1e-9), first + 1);
  return Array.from({ length: last - first + 1 }, (_, i) => (first + i) * step);
}

// x is {from, to, label}, on a log scale; y is {from, to, label, format}.
// The curve is [{x, y, low, high}], the points are [{x, y}], and `chosen` is one more point to ring.
function drawChart(svg, { title, x, y, curve, points, chosen, target }) {
  svg.replaceChildren();
  const [left, right, top, bottom] = [56, 416, 26, 258];
  const yTicks = linearTicks(y.from, y.to);
  const across = (value) => left + ((right - left) * Math.log(value / x.from)) / Math.log(x.to / x.from);
  const up = (value) => bottom - (bottom - top) * Math.max(0, (value - yTicks[0]) / (yTicks.at(-1) - yTicks[0]));
  const line = (list, key) => list.map((point) => `${across(point.x)},${up(point[key])}`).join(" ");

  addTitle(svg, title);
  for (const tick of yTicks) {
    addShape(svg, "line", { x1: left, x2: right, y1: up(tick), y2: up(tick), stroke: "#e4e4e4" });
    addLabel(svg, left - 5, up(tick) + 4, y.format(tick), "end");
  }
  for (const tick of logTicks(x.from, x.to)) {
    addShape(svg, "line", { x1: across(tick), x2: across(tick), y1: top, y2: bottom, stroke: "#e4e4e4" });
    addLabel(svg, across(tick), bottom + 16, tick.toLocaleString("en", { notation: tick < 1e5 ? "standard" : "compact" }));
  }
  addLabel(svg, (left + right) / 2, bottom + 36, x.label);
  addLabel(svg, 0, 0, y.label, "middle", { transform: `translate(11 ${(top + bottom) / 2}) rotate(-90)` });

  if (target) {
    addShape(svg, "line", { x1: left, x2: right, y1: up(target), y2: up(target), stroke: "#555", "stroke-dasharray": "2 3" });
    addLabel(svg, left + 4, up(target) + 13, "target", "start");
  }
  const outline = `${line(curve, "low")} ${line([...curve].reverse(), "high")}`;
  addShape(svg, "polygon", { class: "band", points: outline, fill: "#0072b2", opacity: 0.18 });
  addShape(svg, "polyline", { points: line(curve, "y"), fill: "none", stroke: "#0072b2", "stroke-width": 2 });
  for (const point of points) {
    const dot = addShape(svg, "circle", { cx: across(point.x), cy: up(point.y), r: 4.5, fill: "#d55e00" });
    addShape(dot, "title", {}, `${point.x.toLocaleString("en")}: ${y.format(point.y)}`);
  }
  if (chosen) {
    const ring = { cx: across(chosen.x), cy: up(chosen.y), r: 7, fill: "none", stroke: "#000", "stroke-width": 2 };
    addShape(svg, "circle", { class: "chosen", ...ring });
  }
}
