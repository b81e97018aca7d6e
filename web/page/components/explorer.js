import { createElement, setChildren } from "../util/dom.js";
import { ExplorerError } from "../worker/client.js";
import { InputForm } from "./input_form.js";
import { renderIssueList } from "./issue_list.js";
import { renderKeyList } from "./key_list.js";
import { renderOverview } from "./overview.js";
import { ReceiptBrowser } from "./receipt_browser.js";
import { ReceiptDialog } from "./receipt_dialog.js";
import { TaskStatus } from "./task_status.js";
import { listenForDrops, listenForPastes } from "./transfer_listener.js";

/** @import { ExplorerClient } from "../worker/client.js" */
/** @import { Summary, TaskOptions } from "../worker/types.js" */

/**
 * The evidence explorer. Its result exists only while it matches the inputs: any change removes the
 * result and aborts its tasks, and nothing is shown until the verification has finished.
 */
export class Explorer {
  #client;
  #form = new InputForm(
    () => this.#clearResult(),
    () => this.#verifyInputs(),
  );
  #status = new TaskStatus();
  #result = createElement("div", { class: "result" });
  element = createElement("div", { class: "ardyn-explorer" }, this.#form.element, this.#status.element, this.#result);

  /** @param {ExplorerClient} client */
  constructor(client) {
    this.#client = client;
  }

  /**
   * Accepts drops and pastes anywhere in `container`, which is `element` or one of its ancestors.
   * @param {HTMLElement} container
   */
  listenForTransfers(container) {
    listenForDrops(container, this.#form);
    listenForPastes(container, this.#form);
  }

  #clearResult() {
    this.#status.reset();
    this.#result.replaceChildren();
    this.#client.close();
  }

  async #verifyInputs() {
    this.#clearResult();
    this.#form.clearErrors();
    const task = this.#status.runTask("Verifying", (options) => this.#openEvidence(options));
    this.#status.focusCancelButton();
    const summary = await task;
    if (summary) this.#showResult(summary);
  }

  /**
   * Returns the summary of the form's inputs, or null if the form shows an error instead.
   * @param {TaskOptions} options
   */
  async #openEvidence(options) {
    const request = await this.#form.buildRequest();
    options.signal?.throwIfAborted();
    if (request.evidence.length === 0) {
      this.#form.showError("evidence", "Choose, drop or paste the evidence to verify.");
      return null;
    }
    try {
      return await this.#client.open(request, options);
    } catch (error) {
      if (error instanceof ExplorerError && this.#form.showError(error.field, error.message)) return null;
      throw error;
    }
  }

  /** @param {Summary} summary */
  #showResult(summary) {
    const dialog = new ReceiptDialog(this.#client);
    const openReceipt = (/** @type {number} */ rowIndex) => dialog.openReceipt(rowIndex);
    const browser = summary.receiptCount > 0 ? new ReceiptBrowser(this.#client, summary, openReceipt) : null;
    const overview = renderOverview(summary, {
      showOperation: (operation) => browser?.showOperation(operation),
      editKeys: () => this.#form.focusKeyField(),
      exportReport: (options) => this.#client.exportReport({}, options),
    });
    const issueList = renderIssueList(summary, openReceipt);
    const keyList = renderKeyList(summary);
    const isKeyProblem = ["wrong-key", "no-key"].includes(summary.authenticity.status);
    const sections = isKeyProblem
      ? [keyList, issueList, browser?.element ?? null]
      : [issueList, browser?.element ?? null, keyList];

    this.#form.collapse();
    setChildren(this.#result, overview, ...sections, dialog.element);
    overview.querySelector("h2")?.focus({ preventScroll: true });
    this.element.scrollIntoView({ block: "start" });
  }
}
