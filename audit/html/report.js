// @ts-check
"use strict";
{
  const searchBar = /** @type {HTMLElement} */ (document.getElementById("search-bar"));
  const searchInput = /** @type {HTMLInputElement} */ (document.getElementById("search"));
  const countLabel = /** @type {HTMLElement} */ (document.getElementById("count"));
  const items = Array.from(document.getElementsByTagName("details"));
  const itemTexts = items.map((item) => (item.textContent ?? "").toLowerCase());
  const omittedCount = Number(searchBar.dataset.total) - items.length;
  const formatCount = new Intl.NumberFormat("en-US").format;
  /** @type {HTMLDetailsElement[]} */
  let expandedForPrint = [];

  searchBar.hidden = items.length === 0;
  searchInput.addEventListener("input", () => {
    const searchTerms = searchInput.value.toLowerCase().split(/\s+/);
    items.forEach((item, index) => {
      item.hidden = !searchTerms.every((term) => itemTexts[index].includes(term));
    });
    const matchCount = items.filter((item) => !item.hidden).length;
    countLabel.textContent = `${formatCount(matchCount)} of ${formatCount(items.length)} shown`;
    if (omittedCount > 0) {
      countLabel.textContent += `. Not searched: ${formatCount(omittedCount)} omitted from this file.` +
        " To search them, run ardyn-audit list, or open the evidence in the explorer, ardyn-verify.html.";
    }
  });
  addEventListener("beforeprint", () => {
    expandedForPrint = items.filter((item) => !item.open);
    expandedForPrint.forEach((item) => (item.open = true));
  });
  addEventListener("afterprint", () => expandedForPrint.forEach((item) => (item.open = false)));
}
