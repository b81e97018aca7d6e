import { createButton, createElement, setChildren } from "../util/dom.js";
import { formatDuration, formatNumber, formatTime, OPERATION_LABELS } from "../util/format.js";
import { renderUntrustedText } from "../util/untrusted_text.js";

/** @import { Row, SortColumn, Verdict } from "../worker/types.js" */
/** @import { Tone } from "./icon.js" */
/** @typedef {{column: SortColumn, descending: boolean}} SortOrder */

/**
 * @typedef {object} ReceiptTableOptions
 * @property {string} label The accessible name of the table.
 * @property {(rowIndex: number) => unknown} openReceipt
 * @property {(offset: number) => unknown} loadPage Must call showPage() with the rows from `offset`.
 * @property {boolean} [isSortable] A column header changes `sortOrder`, and calls `loadPage`.
 */

export const PAGE_ROW_COUNT = 25;
// The receipt dialog shows a longer name in full.
const CELL_MAX_LENGTH = 100;

/** @type {[SortColumn, string][]} */
const COLUMNS = [
  ["time", "Time (UTC)"],
  ["server", "Server"],
  ["tool", "Tool"],
  ["actor", "Actor"],
  ["operation", "Outcome"],
  ["verdict", "Verdict"],
  ["duration", "Duration"],
];

/** @type {Record<Verdict, Tone>} */
const VERDICT_TONES = {
  SUPPORTED: "success",
  "PARTIALLY SUPPORTED": "warning",
  UNKNOWN: "warning",
  UNTRUSTED: "key",
  INVALID: "failure",
};

/**
 * Returns a badge with the verdict of `row`.
 * @param {Row} row
 */
export function renderVerdict(row) {
  return createElement("span", { class: "badge", "data-tone": VERDICT_TONES[row.verdict] }, row.verdictLabel);
}

/**
 * Returns the outcome of `row`, marked as a claim if the receipt failed verification.
 * @param {Row} row
 */
export function renderOperation({ operation, verdict }) {
  const isClaim = verdict === "INVALID" || verdict === "UNTRUSTED";
  const label = isClaim ? `Claimed: ${OPERATION_LABELS[operation].toLowerCase()}` : OPERATION_LABELS[operation];
  return createElement("span", { class: "operation", "data-series": isClaim ? "unverified" : operation }, label);
}

/** @param {string | null} name */
function renderName(name) {
  if (name === null) return null;
  return renderUntrustedText(name.length > CELL_MAX_LENGTH ? `${name.slice(0, CELL_MAX_LENGTH)}…` : name);
}

/** A paginated table of receipts. */
export class ReceiptTable {
  /** @type {SortOrder} */
  sortOrder = { column: "time", descending: false };
  #options;
  #pageIndex = 0;
  #pageCount = 0;
  #body = createElement("tbody");
  #headers = COLUMNS.map(([column]) => createElement("th", { scope: "col", "data-column": column }));
  #previousButton = createButton("Previous", () => this.#requestPage(this.#pageIndex - 1));
  #nextButton = createButton("Next", () => this.#requestPage(this.#pageIndex + 1));
  #pageInput = createElement("input", { type: "number", min: 1, name: "page" });
  #pageCountText = createElement("span");
  #pagination;
  element;

  /** @param {ReceiptTableOptions} options */
  constructor(options) {
    this.#options = options;
    for (const [index, [column, title]] of COLUMNS.entries()) {
      this.#headers[index]?.append(options.isSortable ? createButton(title, () => this.#sortByColumn(column)) : title);
    }
    this.#pageInput.addEventListener("change", () => this.#requestPage(Math.trunc(this.#pageInput.valueAsNumber) - 1));
    this.#pagination = createElement(
      "nav",
      { class: "pagination", "aria-label": `${options.label}: pages` },
      this.#previousButton,
      createElement("label", {}, "Page ", this.#pageInput, this.#pageCountText),
      this.#nextButton,
    );
    const head = createElement("thead", {}, createElement("tr", {}, ...this.#headers));
    this.element = createElement(
      "div",
      { class: "receipt-table", hidden: true },
      createElement("table", { "aria-label": options.label }, head, this.#body),
      this.#pagination,
    );
  }

  /**
   * Shows `rows`, which start at `offset` among `totalCount` rows. Hides the table if there are none.
   * @param {Row[]} rows
   * @param {number} offset
   * @param {number} totalCount
   */
  showPage(rows, offset, totalCount) {
    this.#pageIndex = Math.floor(offset / PAGE_ROW_COUNT);
    this.#pageCount = Math.ceil(totalCount / PAGE_ROW_COUNT);
    this.element.hidden = rows.length === 0;
    setChildren(this.#body, ...rows.map((row) => this.#renderRow(row)));
    for (const header of this.#headers) {
      const isSorted = this.#options.isSortable && header.dataset["column"] === this.sortOrder.column;
      const direction = this.sortOrder.descending ? "descending" : "ascending";
      header.ariaSort = isSorted ? direction : null;
    }
    this.#pagination.hidden = this.#pageCount < 2;
    this.#previousButton.ariaDisabled = String(this.#pageIndex === 0);
    this.#nextButton.ariaDisabled = String(this.#pageIndex + 1 >= this.#pageCount);
    this.#pageInput.max = String(this.#pageCount);
    this.#pageInput.value = String(this.#pageIndex + 1);
    this.#pageCountText.textContent = ` of ${formatNumber(this.#pageCount)}`;
  }

  /** @param {number} pageIndex Clamped to the existing pages. NaN selects the first page. */
  #requestPage(pageIndex) {
    this.#options.loadPage(Math.max(Math.min(pageIndex || 0, this.#pageCount - 1), 0) * PAGE_ROW_COUNT);
  }

  /** @param {SortColumn} column */
  #sortByColumn(column) {
    this.sortOrder = { column, descending: this.sortOrder.column === column && !this.sortOrder.descending };
    this.#options.loadPage(0);
  }

  /** @param {Row} row */
  #renderRow(row) {
    const time = formatTime(row.time);
    const cells = [
      createElement("button", { type: "button", class: "link", "aria-label": `${time}, open receipt` }, time),
      renderName(row.server),
      renderName(row.tool),
      renderName(row.actor),
      renderOperation(row),
      renderVerdict(row),
      row.durationUs !== null && formatDuration(row.durationUs),
    ];
    const element = createElement(
      "tr",
      { "data-receipt-id": row.id },
      ...COLUMNS.map(([column, title], index) =>
        createElement("td", { "data-column": column, "data-title": title }, cells[index] ?? null),
      ),
    );
    element.addEventListener("click", (event) => {
      // A drag that selects text also ends with a click.
      if (!(event.target instanceof HTMLButtonElement) && getSelection()?.isCollapsed === false) return;
      // The dialog returns the focus to the element that had it.
      element.querySelector("button")?.focus();
      this.#options.openReceipt(row.rowIndex);
    });
    return element;
  }
}
