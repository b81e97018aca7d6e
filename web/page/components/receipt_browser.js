import { createButton, createElement, createSection, setChildren } from "../util/dom.js";
import { formatCount, formatNumber } from "../util/format.js";
import { renderChart } from "./chart.js";
import { FilterForm } from "./filter_form.js";
import { PAGE_ROW_COUNT, ReceiptTable } from "./receipt_table.js";
import { SamplePanel } from "./sample_panel.js";
import { TaskStatus } from "./task_status.js";

/** @import { ExplorerClient } from "../worker/client.js" */
/** @import { Filter, OperationCounts, RowsPage, Summary } from "../worker/types.js" */

const CHART_BUCKETS_MAX = 100;
const NARROW_CHART_BUCKETS_MAX = 36;
const UNVERIFIED_NOTICE = "The evidence did not pass verification, so this list may be incomplete or wrong.";

/** The filters, and the chart, table, exports and sample of the receipts that match them. */
export class ReceiptBrowser {
  #client;
  #receiptCount;
  /** @type {Filter} */
  #filter = {};
  #filterForm;
  #table;
  #samplePanel;
  #queryStatus = new TaskStatus();
  #exportStatus = new TaskStatus();
  #chart = createElement("div");
  #matchCount = createElement("p", { role: "status", class: "match-count" });
  #contentCheckbox = createElement("input", { type: "checkbox", name: "withContent" });
  #matches;
  #section;
  element;

  /**
   * @param {ExplorerClient} client
   * @param {Summary} summary The result that `client` has open.
   * @param {(rowIndex: number) => unknown} openReceipt
   */
  constructor(client, summary, openReceipt) {
    this.#client = client;
    this.#receiptCount = summary.receiptCount;
    this.#filterForm = new FilterForm(summary, () => this.#applyFilter());
    this.#table = new ReceiptTable({
      label: "Receipts",
      openReceipt,
      loadPage: (offset) => this.#loadPage(offset),
      isSortable: true,
    });
    this.#samplePanel = new SamplePanel(client, () => this.#filter, openReceipt);
    this.#matches = createElement(
      "div",
      { class: "matches" },
      this.#chart,
      createElement(
        "div",
        { class: "table-toolbar" },
        this.#matchCount,
        createElement("label", {}, this.#contentCheckbox, " Include requests and replies"),
        createButton("Save CSV", () => this.#saveMatches("exportCsv")),
        createButton("Save report", () => this.#saveMatches("exportReport")),
      ),
      this.#exportStatus.element,
      this.#table.element,
    );
    this.#section = createSection(
      "receipts",
      "Receipts",
      [1, 2].includes(summary.exitStatus) && createElement("p", { class: "error" }, UNVERIFIED_NOTICE),
      this.#filterForm.element,
      this.#queryStatus.element,
      this.#matches,
    );
    this.element = createElement("div", { class: "stack" }, this.#section, this.#samplePanel.element);
    void this.#applyFilter();
  }

  /**
   * Filters by `operation` alone, and moves the focus to the receipts.
   * @param {keyof OperationCounts} operation
   */
  showOperation(operation) {
    this.#filterForm.selectOperation(operation);
    void this.#applyFilter();
    this.#section.querySelector("h2")?.focus({ preventScroll: true });
    this.#section.scrollIntoView({ block: "start" });
  }

  async #applyFilter() {
    const filter = this.#filterForm.getFilter();
    // Enter in a text input fires both a change and a submit event.
    const isUnchanged = JSON.stringify(filter) === JSON.stringify(this.#filter);
    if (isUnchanged && (this.#queryStatus.isRunning || !this.#matches.hidden)) return;
    this.#filter = filter;
    this.#samplePanel.clearSample();
    this.#exportStatus.reset();
    await this.#loadPage(0, true);
  }

  /**
   * Shows the page of matching rows that starts at `offset`.
   * @param {number} offset
   * @param {boolean} isNewFilter Also redraws the chart.
   */
  async #loadPage(offset, isNewFilter = false) {
    const filter = this.#filter;
    const request = { filter, sort: this.#table.sortOrder, offset, limit: PAGE_ROW_COUNT };
    const maxBuckets = innerWidth < 720 ? NARROW_CHART_BUCKETS_MAX : CHART_BUCKETS_MAX;
    this.#matches.ariaBusy = "true";
    this.#matches.inert = isNewFilter;
    const result = await this.#queryStatus.runTask(filter.search ? "Searching" : "Loading", async (options) => ({
      page: await this.#client.getRows(request, options),
      chart: isNewFilter ? await this.#client.getChart({ filter, maxBuckets }, options) : null,
    }));
    if (this.#queryStatus.isRunning) return;

    // After an error or Cancel, the previous rows would not match the filters that are displayed.
    this.#matches.hidden = !result;
    this.#matches.inert = false;
    this.#matches.ariaBusy = null;
    if (!result) return;
    if (result.chart) setChildren(this.#chart, renderChart(result.chart, this.#showPeriod.bind(this)));
    this.#showMatchCount(result.page);
    this.#table.showPage(result.page.rows, offset, result.page.matchCount);
  }

  /**
   * @param {string} since
   * @param {string} until
   */
  async #showPeriod(since, until) {
    this.#filterForm.selectPeriod(since, until);
    await this.#applyFilter();
    (this.#chart.querySelector("button") ?? this.#section.querySelector("h2"))?.focus();
  }

  /** @param {RowsPage} page */
  #showMatchCount({ matchCount, unsearchedBodyCount, maskedBodyCount }) {
    const total = formatCount(this.#receiptCount, "receipt");
    const countText = matchCount === this.#receiptCount ? total : `${formatNumber(matchCount)} of ${total} match`;
    const unsearched = formatCount(unsearchedBodyCount, "withheld or altered message");
    const masked = formatCount(maskedBodyCount, "message");
    setChildren(
      this.#matchCount,
      createElement("b", {}, countText),
      unsearchedBodyCount > 0 && createElement("small", {}, ` The search could not read ${unsearched}.`),
      maskedBodyCount > 0 && createElement("small", {}, ` The search could not read the masked values in ${masked}.`),
    );
  }

  /** @param {"exportCsv" | "exportReport"} method */
  async #saveMatches(method) {
    const request = { filter: this.#filter, withContent: this.#contentCheckbox.checked };
    await this.#exportStatus.runExport((options) => this.#client[method](request, options));
  }
}
