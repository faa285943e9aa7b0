const [find, doubtful, outlines, shown] = ["find", "doubtful", "outlines", "shown"].map((id) =>
  document.getElementById(id),
);
const rows = [...document.querySelectorAll("tbody tr")];
const inNaturalOrder = new Intl.Collator(undefined, { numeric: true }).compare;

function sortBy(heading) {
  const table = heading.closest("table");
  const sense = heading.ariaSort === "ascending" ? -1 : 1;
  for (const each of table.tHead.rows[0].cells) each.ariaSort = null;
  heading.ariaSort = sense > 0 ? "ascending" : "descending";
  const compare = "text" in heading.dataset ? inNaturalOrder : (one, other) => one - other;
  const valueIn = (row) => row.cells[heading.cellIndex].dataset.value;
  const [body] = table.tBodies;
  // A case without this value comes last in either sense.
  const having = [...body.rows].filter((row) => valueIn(row) !== undefined);
  body.prepend(...having.sort((one, other) => sense * compare(valueIn(one), valueIn(other))));
}

function filter() {
  const wanted = find.value.trim().toLowerCase();
  for (const row of rows) {
    const isQuiet = row.classList.contains("ok") && !row.querySelector(".outlier, .warning");
    row.hidden = (doubtful.checked && isQuiet) || !row.cells[1].textContent.toLowerCase().includes(wanted);
  }
  const count = rows.filter((row) => !row.hidden).length;
  shown.value = count < rows.length ? `${count} of ${rows.length} shown` : "";
  document.body.classList.toggle("bare", !outlines.checked);
}

document.addEventListener("click", ({ target }) => {
  const button = target.closest("button");
  if (button?.closest("th")) sortBy(button.closest("th"));
  else if (button) button.ariaPressed = String(button.ariaPressed !== "true");
});
document.addEventListener("input", filter);
// A browser puts back what was typed when someone returns from a report.
window.addEventListener("pageshow", filter);
