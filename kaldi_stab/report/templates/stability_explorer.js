// `entries` holds one phone, class or group each: see report/stability_explorer.py.
function exploreStability({ entries, target }) {
  const field = (name) => document.getElementById(`explore-${name}`);

  function offer(select, values, fallback) {
    const before = select.value;
    select.replaceChildren(...values.map((value) => new Option(value)));
    select.value = values.map(String).includes(before) ? before : fallback;
  }

  function drawSurface(svg, entry, table) {
    svg.replaceChildren();
    const share = (values, i) => Math.log(values[i] / values[0]) / (Math.log(values.at(-1) / values[0]) || 1);
    const place = (s, n, bound) => [215 + 175 * n - 155 * s, 268 - 48 * n - 55 * s - 310 * bound];
    const edge = (a, b, stroke) => addShape(svg, "polyline", { points: [a, b].join(" "), stroke });
    for (let level = 0; level <= 5; level++) {
      const corners = [place(1, 0, level / 10), place(1, 1, level / 10), place(0, 1, level / 10)];
      addShape(svg, "polyline", { points: corners.join(" "), fill: "none", stroke: "#ddd" });
      addLabel(svg, corners[2][0] + 5, corners[2][1] + 4, (level / 10).toFixed(1), "start");
    }
    edge(place(0, 0, 0), place(1, 0, 0), "#888");
    edge(place(0, 0, 0), place(0, 1, 0), "#888");
    const ticks = (values, at, dx) => values.forEach((value, i) => {
      const [x, y] = at(share(values, i));
      if (i % Math.ceil(values.length / 7) === 0) addLabel(svg, x + dx, y + 15, value);
    });
    ticks(entry.speakers, (s) => place(s, 0, 0), -10);
    ticks(entry.tokens, (n) => place(0, n, 0), 10);
    addLabel(svg, 85, 282, "speakers");
    addLabel(svg, 365, 282, "tokens per speaker");
    addLabel(svg, 405, 45, "bound");
    const corner = (s, n) => table[s]?.[n] != null && place(share(entry.speakers, s), share(entry.tokens, n), table[s][n]);
    for (let s = table.length - 1; s >= 0; s--) {
      for (let n = table[s].length - 1; n >= 0; n--) {
        if (!corner(s, n)) continue;
        const corners = [corner(s, n), corner(s + 1, n), corner(s + 1, n + 1), corner(s, n + 1)].filter(Boolean);
        const fill = `hsl(203 70% ${95 - 110 * table[s][n]}% / 0.85)`;
        addShape(svg, "polygon", { points: corners.join(" "), fill, stroke: "#345" });
        const dot = addShape(svg, "circle", { cx: corners[0][0], cy: corners[0][1], r: 3, fill: "#d55e00" });
        addShape(dot, "title", {}, `${entry.speakers[s]} × ${entry.tokens[n]}: ${table[s][n].toFixed(4)}`);
      }
    }
  }

  function drawSection(svg, axis, bounds, label, band) {
    const [from, to] = [axis[0], 10 * axis.at(-1)];
    const points = axis.map((x, i) => ({ x, bound: bounds[i] })).filter((point) => point.bound !== null);
    const curve = band ? logSteps(from, to).map((x) => ({ x, ...band(x) })) : [];
    drawBoundChart(svg, { from, to, curve, points, label, target: band ? target : null });
  }

  function draw(newEntry) {
    const entry = entries[field("unit").selectedIndex];
    offer(field("mixtures"), Object.keys(entry.bounds), Object.keys(entry.bounds)[0]);
    if (newEntry) field("speakers").value = field("tokens").value = "";
    offer(field("speakers"), entry.speakers, entry.section[0]);
    offer(field("tokens"), entry.tokens, entry.section[1]);
    const table = entry.bounds[field("mixtures").value];
    const [s, n] = [field("speakers").selectedIndex, field("tokens").selectedIndex];
    const model = field("mixtures").value === "1" && entry.forecast;
    drawSurface(field("surface"), entry, table);
    drawSection(field("by-tokens"), entry.tokens, table[s], `tokens from each of ${entry.speakers[s]} speakers`,
      model && ((x) => forecastBand(model, entry.speakers[s], x)));
    drawSection(field("by-speakers"), entry.speakers, table.map((row) => row[n]), `speakers with ${entry.tokens[n]} tokens each`,
      model && ((x) => forecastBand(model, x, entry.tokens[n])));
  }

  field("unit").append(...entries.map((entry) => new Option(entry.name)));
  for (const name of ["unit", "mixtures", "speakers", "tokens"]) field(name).onchange = () => draw(name === "unit");
  draw(true);
}
