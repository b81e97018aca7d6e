import { createButton, createElement, downloadFile, setChildren } from "../util/dom.js";
import { formatByteCount, formatCount } from "../util/format.js";
import { renderUntrustedText } from "../util/untrusted_text.js";

/** @import { ExportedFile, Progress, TaskOptions } from "../worker/types.js" */

/**
 * Returns the message of the thrown value `error`.
 * @param {unknown} error
 */
export function getErrorMessage(error) {
  return error instanceof Error ? error.message : String(error);
}

/** Runs one task at a time, and shows its progress, a Cancel button and its error. */
export class TaskStatus {
  #message = createElement("p", { role: "status" });
  #error = createElement("p", { role: "alert", class: "error" });
  #progressBar = createElement("progress");
  #progressText = createElement("span", { class: "muted" });
  #cancelButton = createButton("Cancel", () => this.#cancelTask());
  #progressRow = createElement(
    "div",
    { class: "progress", hidden: true },
    this.#progressBar,
    this.#progressText,
    this.#cancelButton,
  );
  element = createElement("div", { class: "task-status" }, this.#message, this.#progressRow, this.#error);
  /** @type {AbortController | null} */
  #controller = null;
  /** @type {Element | null} */
  #previousFocus = null;

  /**
   * Aborts the current task, and runs `task`. Returns its result, or null if it failed, was
   * cancelled or was superseded by another task.
   * @template Result
   * @param {string} label Describes `task` while it runs.
   * @param {(options: TaskOptions) => Promise<Result>} task
   * @returns {Promise<Result | null>}
   */
  async runTask(label, task) {
    this.reset();
    const controller = new AbortController();
    const { signal } = controller;
    this.#controller = controller;
    this.#previousFocus = document.activeElement;
    this.#message.textContent = `${label}…`;
    this.#progressBar.ariaLabel = label;
    this.#progressRow.hidden = false;
    this.element.classList.add("running");
    try {
      const onProgress = (/** @type {Progress} */ progress) => {
        if (!signal.aborted) this.#showProgress(progress);
      };
      const result = await task({ signal, onProgress });
      if (signal.aborted) return null;
      this.#clearDisplay();
      return result;
    } catch (error) {
      if (!signal.aborted) this.showError(getErrorMessage(error));
      return null;
    }
  }

  /**
   * Runs `task` like runTask(), and downloads the file that it returns.
   * @param {(options: TaskOptions) => Promise<ExportedFile>} task
   */
  async runExport(task) {
    const file = await this.runTask("Exporting", task);
    if (!file) return;
    downloadFile(file);
    this.showMessage(`Exported ${file.name} to the browser's downloads.`);
  }

  get isRunning() {
    return this.#controller !== null;
  }

  /** Aborts the current task, and removes any message. */
  reset() {
    this.#controller?.abort();
    this.#clearDisplay();
  }

  /** @param {string} message */
  showMessage(message) {
    this.reset();
    setChildren(this.#message, renderUntrustedText(message));
  }

  /** @param {string} message */
  showError(message) {
    this.reset();
    setChildren(this.#error, renderUntrustedText(message));
  }

  focusCancelButton() {
    this.#cancelButton.focus();
  }

  #cancelTask() {
    this.showMessage("Cancelled. There is no result.");
  }

  #clearDisplay() {
    if (document.activeElement === this.#cancelButton && this.#previousFocus instanceof HTMLElement) {
      this.#previousFocus.focus();
    }
    this.#controller = null;
    this.element.classList.remove("running");
    this.#progressRow.hidden = true;
    this.#progressBar.removeAttribute("value");
    for (const element of [this.#message, this.#error, this.#progressText]) element.replaceChildren();
  }

  /** @param {Progress} progress */
  #showProgress({ readBytes, totalBytes, receiptCount }) {
    if (totalBytes > 0) this.#progressBar.value = Math.min(readBytes / totalBytes, 1);
    const byteProgress = `${formatByteCount(readBytes)} of ${formatByteCount(totalBytes)}`;
    this.#progressText.textContent = `${byteProgress}, ${formatCount(receiptCount, "receipt")}`;
  }
}
