"use strict";
const form = document.getElementById("filters");
const chosen = document.getElementById("chosen");
const findings = [...document.querySelectorAll(".finding")].map((element) => ({
  element,
  wasOpen: element.open,
  name: element.querySelector(".name").textContent.toLowerCase(),
  cases: [...element.querySelectorAll(".case")].map((row) => ({ row, text: row.textContent.toLowerCase() })),
}));
// Opening a fold lays out all that is in it, so a broad search leaves it closed.
const MOST_UNFOLDED = 200;

function filter(isWholeName) {
  const severities = new FormData(form).getAll("severity");
  const scope = form.elements.scope.value;
  const search = form.elements.search.value.trim().toLowerCase();
  // A click on node-1 does not mean node-10.
  const pattern = new RegExp(`(^|[\\s,])${search.replace(/[^\w\s]/g, "\\$&")}($|[\\s,;:])`);
  const matches = (text) => (isWholeName ? pattern.test(text) : text.includes(search));
  for (const { element, wasOpen, name, cases } of findings) {
    const isNamed = !isWholeName && name.includes(search);
    let count = 0;
    for (const { row, text } of cases) {
      const isShown = isNamed || matches(text);
      if (row.hidden === isShown) row.hidden = !isShown;
      count += isShown;
    }
    element.hidden = !count || !severities.includes(element.dataset.severity) || ![element.dataset.scope, ""].includes(scope);
    element.open = wasOpen || search !== "";
    const fold = element.querySelector(".more");
    if (fold) {
      fold.open = search !== "" && count <= MOST_UNFOLDED;
      fold.classList.toggle("filtered", fold.open);
    }
  }
  chosen.hidden = !isWholeName;
  document.getElementById("nothing").hidden = findings.some(({ element }) => !element.hidden);
}

function search(text, isWholeName) {
  form.reset();
  form.elements.search.value = text;
  filter(isWholeName);
}

form.hidden = false;
form.addEventListener("input", (event) => filter(!chosen.hidden && event.target !== form.elements.search));
form.addEventListener("submit", (event) => event.preventDefault());
document.getElementById("fleet").addEventListener("click", (event) => {
  const tile = event.target.closest("button");
  if (!tile) return;
  chosen.textContent = tile.title;
  search(tile.value, true);
  document.getElementById("findings").scrollIntoView();
});
document.getElementById("path")?.addEventListener("click", (event) => {
  const link = event.target.closest("a");
  if (link) search(link.dataset.search, false);
});
addEventListener("beforeprint", () => {
  search("", false);
  // A rolled node's own table would take a fifth of a page, and the record has its before and after.
  // The plan, the edits and the record name every node, so only a blocker repeats its own.
  const folded = '.rolled, #fleet .names, .finding:not([data-severity="blocker"]) .names';
  for (const part of document.querySelectorAll(`details:not(${folded})`)) part.open = true;
});
