import {
  createButton,
  createDescriptionList,
  createElement,
  createField,
  createForm,
  createSection,
  createTextInput,
  setChildren,
} from "../util/dom.js";
import { formatCount } from "../util/format.js";
import { renderUntrustedText } from "../util/untrusted_text.js";
import { PAGE_ROW_COUNT, ReceiptTable } from "./receipt_table.js";
import { TaskStatus } from "./task_status.js";

/** @import { ExplorerClient } from "../worker/client.js" */
/** @import { Filter, Sample, SampleRequest } from "../worker/types.js" */

/** Draws a seeded sample from the receipts that match the filters. */
export class SamplePanel {
  #client;
  #getFilter;
  #openReceipt;
  #size = createElement("input", { type: "number", name: "size", min: 1, max: 10_000, value: 25, required: true });
  // The default is random, so that the audited party cannot predict the sample.
  #seed = createTextInput({ name: "seed", value: String(crypto.getRandomValues(new Uint32Array(1))), required: true });
  #groupBy = createElement(
    "select",
    { name: "groupBy" },
    new Option("In total", ""),
    new Option("For each tool", "tool"),
    new Option("For each server", "server"),
  );
  #status = new TaskStatus();
  #result = createElement("div", { class: "sample-result" });
  element;

  /**
   * @param {ExplorerClient} client
   * @param {() => Filter} getFilter Returns the filter that selects the population.
   * @param {(rowIndex: number) => unknown} openReceipt
   */
  constructor(client, getFilter, openReceipt) {
    this.#client = client;
    this.#getFilter = getFilter;
    this.#openReceipt = openReceipt;
    const form = createForm(
      { class: "sample-form" },
      () => this.#drawSample(),
      createField("Sample size", this.#size),
      createField("Size applies", this.#groupBy),
      createField("Seed", this.#seed),
      createElement("button", { type: "submit", class: "primary" }, "Draw sample"),
    );
    form.addEventListener("input", () => this.clearSample());
    const hint =
      "Selects at random from the receipts that match the filters above. The same seed gives the same " +
      "sample, so record it in your workpapers.";
    this.element = createSection(
      "sample",
      "Sample",
      createElement("p", { class: "muted" }, hint),
      form,
      this.#status.element,
      this.#result,
    );
  }

  clearSample() {
    this.#status.reset();
    this.#result.replaceChildren();
  }

  async #drawSample() {
    const groupBy = this.#groupBy.value;
    /** @type {SampleRequest} */
    const request = { size: this.#size.valueAsNumber, seed: this.#seed.value, filter: this.#getFilter() };
    if (groupBy === "tool" || groupBy === "server") request.groupBy = groupBy;
    this.clearSample();
    const sample = await this.#status.runTask("Drawing the sample", (options) =>
      this.#client.drawSample(request, options),
    );
    if (sample) this.#showSample(request, sample);
  }

  /**
   * @param {SampleRequest} request
   * @param {Sample} sample
   */
  #showSample(request, { rows, populationSize, populationDigest }) {
    const loadPage = (/** @type {number} */ offset) => {
      table.showPage(rows.slice(offset, offset + PAGE_ROW_COUNT), offset, rows.length);
    };
    const table = new ReceiptTable({ label: "Sampled receipts", openReceipt: this.#openReceipt, loadPage });
    loadPage(0);
    this.#status.showMessage(`Selected ${formatCount(rows.length, "receipt")}.`);
    setChildren(
      this.#result,
      createDescriptionList([
        ["Seed", renderUntrustedText(request.seed)],
        ["Population", formatCount(populationSize, "receipt")],
        ["Population digest", createElement("code", {}, populationDigest)],
      ]),
      createButton("Save sample as CSV", () => this.#saveSample(request)),
      table.element,
    );
  }

  /** @param {SampleRequest} request */
  async #saveSample(request) {
    await this.#status.runExport((options) => this.#client.exportSampleCsv(request, options));
  }
}
