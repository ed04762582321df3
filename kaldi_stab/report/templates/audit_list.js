// The flagged utterances of report/audit.py. A row is [utterance, score, kind, reason, transcript].
function listFlagged(rows, audio) {
  const field = (name) => document.getElementById(`audit-${name}`);
  const element = (tag, properties) => Object.assign(document.createElement(tag), properties);
  const playableFirst = [...rows.filter(([utt]) => audio.has(utt)), ...rows.filter(([utt]) => !audio.has(utt))];
  const pageSize = 1000;
  let limit = pageSize;

  function player(utt) {
    const [start, wav] = audio.get(utt);
    const control = element("audio", { controls: true, preload: "metadata", src: `data:audio/wav;base64,${wav}` });
    return start ? [control, `from ${start} s`] : [control];
  }

  function tableRow([utt, score, , reason, transcript]) {
    const row = element("tr");
    row.insertCell().textContent = utt;
    row.append(element("td", { className: "number", textContent: score.toFixed(1) }));
    row.insertCell().append(reason, element("div", { className: "caption", textContent: transcript }));
    if (audio.size) row.insertCell().append(...(audio.has(utt) ? player(utt) : []));
    return row;
  }

  function draw() {
    const kind = field("kind").value;
    const sought = field("search").value.toLowerCase();
    const wanted = playableFirst.filter((row) => (!kind || row[2] === kind) && row.join(" ").toLowerCase().includes(sought));
    field("rows").replaceChildren(...wanted.slice(0, limit).map(tableRow));
    field("rows").parentElement.querySelector("[aria-sort]")?.removeAttribute("aria-sort");
    field("count").textContent = `The list shows ${Math.min(limit, wanted.length)} of the ${rows.length} flagged.`;
    field("more").hidden = wanted.length <= limit;
  }

  field("kind").onchange = field("search").oninput = draw;
  field("more").onclick = () => {
    limit += pageSize;
    draw();
  };
  // After Back or Forward, the browser restores the controls only once the scripts have run.
  addEventListener("pageshow", () => setTimeout(draw));
  draw();
}
