// `formulas` are the command's own: see report/plan_calculator.py.
function calculatePlan({ pilot, mostSpeakers, mostGrowth }, formulas) {
  const field = (name) => document.getElementById(`plan-${name}`);
  const typed = (name) => field(name).valueAsNumber;
  const inputsOf = { money: ["money"], target: ["target"], design: ["speakers", "minutes"] };
  const percent = (share) => `${Math.round(100 * share)}%`;
  const money = (sum) => sum.toLocaleString("en", { maximumFractionDigits: sum >= 100 ? 0 : 2 });

  function search(minutesFor, merit) {
    let best = null;
    for (let speakers = 1; speakers <= mostSpeakers; speakers++) {
      const minutes = minutesFor(speakers);
      if (!(minutes > 0 && minutes < Infinity)) continue;
      const score = merit(speakers, minutes);
      if (!best || score > best.score) best = { speakers, minutes, score };
    }
    return best;
  }

  const bestFor = (prices, sum) => search((speakers) => formulas.minutesWithin(...prices, sum, speakers), formulas.gain);

  // Each gives a design, or a sentence that says why there is none.
  const designBy = {
    money: (prices) => bestFor(prices, typed("money")) ?? "Give a sum that pays for at least one speaker.",
    target(prices) {
      const gain = typed("target") / 100;
      if (!(gain > 0 && gain < 1)) return "Give a fall between 0% and 100%.";
      const design = search((speakers) => formulas.minutesNeeded(speakers, gain), (...size) => -formulas.cost(...prices, ...size));
      const inReach = design && design.speakers * design.minutes <= mostGrowth * pilot.speakers * pilot.minutes;
      return inReach ? design : "That fall lies beyond what this pilot can tell.";
    },
    design() {
      const [speakers, minutes] = [typed("speakers"), typed("minutes")];
      const valid = Number.isInteger(speakers) && speakers > 0 && minutes > 0 && speakers * minutes < 1e12;
      return valid ? { speakers, minutes } : "Give a whole number of speakers, and minutes above 0.";
    },
  };

  function describe({ speakers, minutes }, cost, { error, gain, low, high }) {
    const change = gain < 0
      ? `${percent(-gain)} more phone errors (90% interval ${percent(-high)} to ${percent(-low)})`
      : `${percent(gain)} fewer phone errors (90% interval ${percent(low)} to ${percent(high)})`;
    return `A corpus of ${counted(speakers, "speaker")} × ${counted(minutes, "minute")} costs ${money(cost)}, and gives ${change}. ` +
      `Phone error goes from ${pilot.error.toFixed(1)}% to about ${error.toFixed(1)}%.`;
  }

  function drawCurve(prices, chosen) {
    const pilotCost = formulas.cost(...prices, pilot.speakers, pilot.minutes);
    const x = { from: Math.min(pilotCost, chosen.x / 1.5), to: Math.max(12 * pilotCost, 1.5 * chosen.x), label: "cost" };
    const curve = logSteps(x.from, x.to, 30).flatMap((sum) => {
      const design = bestFor(prices, sum);
      if (!design) return [];
      const { gain, low, high } = formulas.outcome(design.speakers, design.minutes);
      return [{ x: sum, y: gain, low, high }];
    });
    const levels = [0, chosen.y, ...curve.flatMap((point) => [point.y, point.high])];
    const y = { from: Math.min(...levels), to: Math.max(...levels), label: "fall in phone error", format: percent };
    drawChart(field("chart"), { title: "What each sum buys", x, y, curve, points: [], chosen });
  }

  function draw() {
    const mode = document.querySelector("[name=plan-mode]:checked").value;
    for (const [name, inputs] of Object.entries(inputsOf)) {
      for (const input of inputs) field(input).style.opacity = name === mode ? 1 : 0.45;
    }
    const prices = [typed("speaker"), typed("minute")];
    const design = prices.every((price) => price > 0) ? designBy[mode](prices) : "Give both prices, above 0.";
    field("chart").replaceChildren();
    if (typeof design === "string") {
      field("answer").textContent = design;
      return;
    }
    const cost = formulas.cost(...prices, design.speakers, design.minutes);
    const outcome = formulas.outcome(design.speakers, design.minutes);
    field("answer").textContent = describe(design, cost, outcome);
    drawCurve(prices, { x: cost, y: outcome.gain });
  }

  // Typing on a line chooses that line.
  for (const [mode, inputs] of Object.entries(inputsOf)) {
    for (const input of inputs) field(input).addEventListener("input", () => { field(`by-${mode}`).checked = true; });
  }
  follow(field("controls"), draw);
}
