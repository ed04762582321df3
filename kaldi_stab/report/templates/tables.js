// Every table sorts by a click on a heading. A long one also has a filter, and says how many rows are left.
for (const box of document.querySelectorAll(".table")) {
  const body = box.querySelector("tbody");
  const headings = [...box.querySelectorAll("th")];
  const collator = new Intl.Collator(undefined, { numeric: true });

  headings.forEach((heading, column) => {
    heading.querySelector("button").addEventListener("click", () => {
      const direction = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
      headings.forEach((other) => other.removeAttribute("aria-sort"));
      heading.setAttribute("aria-sort", direction > 0 ? "ascending" : "descending");
      const text = (row) => row.cells[column].textContent;
      const number = (row) => parseFloat(text(row).replaceAll(",", ""));
      const byNumber = (a, b) => isNaN(number(a)) - isNaN(number(b)) || direction * (number(a) - number(b)) || 0;
      const byText = (a, b) => direction * collator.compare(text(a), text(b));
      body.append(...[...body.rows].sort(heading.classList.contains("number") ? byNumber : byText));
    });
  });

  const filter = box.querySelector("input");
  if (!filter) continue;
  const apply = () => {
    const words = filter.value.toLowerCase().split(/\s+/);
    let left = 0;
    for (const row of body.rows) {
      const text = [...row.cells].map((cell) => cell.textContent.toLowerCase()).join(" ");
      row.hidden = !words.every((word) => text.includes(word));
      left += !row.hidden;
    }
    const scrolls = body.parentElement.offsetHeight > box.querySelector(".scroll").offsetHeight;
    box.querySelector("output").textContent = `${left} of ${body.rows.length} rows${scrolls ? "; scroll for more" : ""}`;
  };
  filter.addEventListener("input", apply);
  // After Back or Forward, the browser puts the typed text back without an input event.
  window.addEventListener("pageshow", () => setTimeout(apply));
  apply();
}
