// `entries` holds one phone, class or group each, and `band` is the forecast: see report/stability_explorer.py.
function exploreStability({ entries, target }, band) {
  const field = (name) => document.getElementById(`explore-${name}`);

  function drawSurface(svg, entry, table) {
    svg.replaceChildren();
    addTitle(svg, `${entry.name}: every measured design`);
    const share = (values, i) => Math.log(values[i] / values[0]) / (Math.log(values.at(-1) / values[0]) || 1);
    const place = (s, n, bound) => [215 + 175 * n - 155 * s, 268 - 48 * n - 55 * s - 270 * bound];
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
    addLabel(svg, 405, 68, "overlap");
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

  // One cut through the surface. `measuredAt` and `forecastAt` take a place on the axis, and may give nothing.
  function drawSection(svg, { title, label, axis, typed, measuredAt, forecastAt }) {
    const x = { from: Math.min(axis[0], typed), to: Math.max(10 * axis.at(-1), 2 * typed), label };
    const points = axis.map((at) => ({ x: at, y: measuredAt(at) })).filter((point) => point.y != null);
    const curve = logSteps(x.from, x.to).map((at) => ({ x: at, ...forecastAt(at) })).filter((point) => "bound" in point);
    for (const point of curve) point.y = point.bound;
    const least = Math.min(target ?? 0.49, ...[...curve, ...points].map((point) => point.y));
    const y = { from: least, to: 0.5, label: "model overlap", format: (value) => value.toFixed(3) };
    const level = measuredAt(typed) ?? forecastAt(typed)?.bound;
    drawChart(svg, { title, x, y, curve, points, target, chosen: level != null && { x: typed, y: level } });
  }

  function describe(entry, design, measured, forecast) {
    const sentences = [
      measured == null
        ? `${entry.name} was not measured with ${design}.`
        : `With ${design}, the measured overlap of ${entry.name} is ${measured.toFixed(4)}.`,
      forecast
        ? `The forecast is ${forecast.bound.toFixed(4)} (90% interval ${forecast.low.toFixed(4)} to ${forecast.high.toFixed(4)}).`
        : "There is no forecast, which needs one diagonal Gaussian and a phone that enough speakers say.",
      entry.note,
    ];
    return sentences.join(" ").trim();
  }

  function draw() {
    const entry = entries[field("unit").selectedIndex];
    const table = entry.bounds[field("mixtures").value];
    const speakers = field("speakers").valueAsNumber;
    const tokens = field("tokens").valueAsNumber;
    drawSurface(field("surface"), entry, table);
    if (![speakers, tokens].every((count) => Number.isInteger(count) && count >= 1 && count <= 1e6)) {
      field("answer").textContent = "Give whole numbers of speakers and tokens, from 1 to 1,000,000.";
      field("by-tokens").replaceChildren();
      field("by-speakers").replaceChildren();
      return;
    }
    const measured = (s, n) => table[entry.speakers.indexOf(s)]?.[entry.tokens.indexOf(n)];
    const forecast = (s, n) => (field("mixtures").value === "1" && entry.curve ? band(s, n, ...entry.curve) : null);
    const design = `${counted(speakers, "speaker")} × ${counted(tokens, "token")}`;
    field("answer").textContent = describe(entry, design, measured(speakers, tokens), forecast(speakers, tokens));
    drawSection(field("by-tokens"), {
      title: `${entry.name}: more tokens from ${counted(speakers, "speaker")}`,
      label: "tokens per speaker",
      axis: entry.tokens,
      typed: tokens,
      measuredAt: (n) => measured(speakers, n),
      forecastAt: (n) => forecast(speakers, n),
    });
    drawSection(field("by-speakers"), {
      title: `${entry.name}: more speakers with ${counted(tokens, "token")} each`,
      label: "speakers",
      axis: entry.speakers,
      typed: speakers,
      measuredAt: (s) => measured(s, tokens),
      forecastAt: (s) => forecast(s, tokens),
    });
  }

  follow(field("controls"), draw);
}
