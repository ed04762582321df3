// The searches of stability/design.py. The model's `within` is per minute here.
function calculatePlan({ model, mostSpeakers, minuteStep }) {
  const field = (name) => document.getElementById(`plan-${name}`);

  // The design with the least score. `minutesFor` gives no positive number where a number of speakers will not do.
  function search(costs, limit, minutesFor, score) {
    let best = null;
    for (let speakers = 1; speakers <= Math.min(limit, mostSpeakers); speakers++) {
      const minutes = minutesFor(speakers);
      if (!(minutes > 0 && minutes < Infinity)) continue;
      const distance = model.between / (speakers + model.offset) + model.within / (speakers * minutes);
      const design = { speakers, minutes, distance, cost: speakers * (costs.speaker + costs.minute * minutes) };
      if (!best || design[score] < best[score]) best = design;
    }
    return best && { ...best, x: best.cost, ...forecastBand(model, best.speakers, best.minutes) };
  }

  const cheapest = (costs, target) => search(costs, Infinity, (speakers) => {
    const left = -Math.log(2 * target) - model.between / (speakers + model.offset);
    return Math.ceil(model.within / (speakers * left) / minuteStep) * minuteStep;
  }, "cost");

  const bestFor = (costs, money) => search(costs, money / costs.speaker, (speakers) =>
    Math.floor((money / speakers - costs.speaker) / costs.minute / minuteStep + 1e-9) * minuteStep, "distance");

  function draw() {
    const [speaker, minute, target, money] = ["speaker", "minute", "target", "money"].map((name) => field(name).valueAsNumber);
    const costs = { speaker, minute };
    field("chart").replaceChildren();
    if (!(speaker > 0 && minute > 0 && target > 0 && target < 0.5)) {
      field("answer").textContent = "Give costs above 0, and a target between 0 and 0.5.";
      return;
    }
    const design = Number.isNaN(money) ? cheapest(costs, target) : bestFor(costs, money);
    if (!design) {
      field("answer").textContent = Number.isNaN(money) ? "No design reaches that target." : "That does not pay for one speaker.";
      return;
    }
    field("answer").textContent =
      `Record ${design.speakers} speakers for ${design.minutes.toFixed(1)} minutes each: cost ${design.cost.toLocaleString("en")}, ` +
      `bound ${design.bound.toFixed(4)} (90% interval ${design.low.toFixed(4)} to ${design.high.toFixed(4)}).`;
    const [from, to] = [design.cost / 5, design.cost * 10];
    const curve = logSteps(from, to).map((x) => ({ ...bestFor(costs, x), x })).filter((point) => point.bound);
    drawBoundChart(field("chart"), { from, to, curve, points: [design], target, label: "cost" });
  }

  for (const name of ["speaker", "minute", "target", "money"]) field(name).oninput = draw;
  draw();
}
