import { createButton, createDescriptionList, createElement, generateId, setChildren } from "../util/dom.js";
import { formatDuration, formatLocation } from "../util/format.js";
import { renderUntrustedText } from "../util/untrusted_text.js";
import { renderSigner } from "./key_list.js";
import { renderMessageBody } from "./message_body.js";
import { renderOperation, renderVerdict } from "./receipt_table.js";
import { TaskStatus } from "./task_status.js";

/** @import { Child } from "../util/dom.js" */
/** @import { ExplorerClient } from "../worker/client.js" */
/** @import { Receipt } from "../worker/types.js" */

/**
 * Returns a description list of `entries`, without those whose value is null.
 * @param {[term: string, value: Node | string | null][]} entries A string value is untrusted.
 */
function renderFields(entries) {
  return createDescriptionList(
    entries
      .filter(([, value]) => value !== null)
      .map(([term, value]) => [term, typeof value === "string" ? renderUntrustedText(value) : value]),
  );
}

/**
 * @param {Receipt} receipt
 * @returns {Child[]}
 */
function renderReceipt({ row, isVerified, explanation, advice, signer, fields, request, reply, toolDefinition }) {
  return [
    createElement(
      "div",
      { class: "receipt-verdict" },
      createElement("p", {}, renderVerdict(row), " ", renderUntrustedText(explanation)),
      !isVerified && createElement("p", { class: "error" }, "Everything below is an unverified claim."),
      advice !== null && createElement("p", { class: "muted" }, advice),
    ),
    createElement(
      "div",
      { class: "columns" },
      renderFields([
        ["Server", row.server],
        ["Tool", row.tool],
        ["Actor", row.actor],
        ["Time (UTC)", row.time.replace("T", " ").replace("Z", "")],
      ]),
      renderFields([
        ["Outcome", renderOperation(row)],
        ["Reason", row.reason],
        ["Duration", row.durationUs === null ? null : formatDuration(row.durationUs)],
        ["File", formatLocation(row.source, row.line)],
      ]),
    ),
    createElement(
      "div",
      { class: "columns" },
      renderMessageBody("Request", request),
      renderMessageBody("Reply", reply),
    ),
    renderMessageBody("Tool definition", toolDefinition),
    createElement("h3", {}, "Details"),
    renderFields([
      ["Receipt id", row.id],
      ["Signing key", renderSigner(signer)],
      ...fields.map(({ label, value }) => /** @type {[string, string]} */ ([label, value])),
    ]),
  ];
}

/** A modal dialog that shows one receipt. */
export class ReceiptDialog {
  #client;
  #rowIndex = 0;
  #status = new TaskStatus();
  #content = createElement("div", { class: "receipt" });
  #heading = createElement("h2", { id: generateId("receipt") }, "Receipt");
  #saveButton = createButton("Save receipt", () => this.#saveReceipt());
  #closeButton = createButton("Close", () => this.element.close(), { autofocus: true });
  /** @type {HTMLDialogElement} */
  element = createElement(
    "dialog",
    { "aria-labelledby": this.#heading.id, closedby: "any" },
    createElement("div", { class: "dialog-header" }, this.#heading, this.#saveButton, this.#closeButton),
    this.#status.element,
    this.#content,
  );

  /** @param {ExplorerClient} client */
  constructor(client) {
    this.#client = client;
    this.element.addEventListener("close", () => {
      // The event is asynchronous, so the dialog may already show another receipt.
      if (!this.element.open) this.#status.reset();
    });
  }

  /** @param {number} rowIndex */
  async openReceipt(rowIndex) {
    this.#rowIndex = rowIndex;
    this.#content.replaceChildren();
    this.#saveButton.hidden = true;
    this.element.showModal();
    const receipt = await this.#status.runTask("Reading the receipt", (options) =>
      this.#client.getReceipt(rowIndex, options),
    );
    if (!receipt) return;
    setChildren(this.#content, ...renderReceipt(receipt));
    this.#saveButton.hidden = !receipt.isVerified;
  }

  async #saveReceipt() {
    await this.#status.runExport((options) =>
      this.#client.exportReceipt(this.#rowIndex, options),
    );
  }
}
