// A click on a heading sorts its table. Figures sort largest first, unless the heading has
// data-first="ascending"; a cell's data-value stands in for its text.
const collator = new Intl.Collator("en", { numeric: true });

function sortKey(cell) {
  const text = cell.dataset.value ?? cell.textContent.trim();
  const figure = /^([-+]?\d[\d,]*(\.\d+)?(e[-+]?\d+)?)(%| .*)?$/.exec(text);
  return { text, value: figure && Number(figure[1].replaceAll(",", "")), blank: text === "-" || text === "" };
}

document.addEventListener("click", event => {
  const heading = event.target.closest("th");
  if (!heading) return;
  const body = heading.closest("table").tBodies[0];
  const rows = [...body.rows].map(row => ({ row, ...sortKey(row.cells[heading.cellIndex]) }));
  const numeric = rows.every(row => row.blank || row.value !== null);
  const order = { ascending: "descending", descending: "ascending" }[heading.getAttribute("aria-sort")]
    ?? heading.dataset.first ?? (numeric ? "descending" : "ascending");
  for (const other of heading.parentNode.cells) other.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", order);
  const sign = order === "ascending" ? 1 : -1;
  rows.sort((a, b) => a.blank - b.blank || sign * (numeric ? a.value - b.value : collator.compare(a.text, b.text)));
  body.replaceChildren();
  for (const { row } of rows) body.append(row);
});
