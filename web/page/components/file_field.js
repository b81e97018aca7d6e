import { createButton, createElement, createField, setChildren } from "../util/dom.js";
import { createFileItem, readPickedItems } from "../util/file_selection.js";
import { formatByteCount, formatCount } from "../util/format.js";
import { formatUntrustedText, renderUntrustedText } from "../util/untrusted_text.js";
import { getErrorMessage } from "./task_status.js";

/** @import { SelectedItem } from "../util/file_selection.js" */
/** @import { InputFile } from "../worker/types.js" */

/** @typedef {() => SelectedItem[] | Promise<SelectedItem[]>} ItemReader */

/**
 * @typedef {object} FileFieldOptions
 * @property {string} name The `name` of the file input, and the prefix of the other controls' names.
 * @property {string} title
 * @property {string} hint
 * @property {string} pickLabel
 * @property {string} pasteLabel
 * @property {string} pastedFileName The path under which pasted text is reported.
 * @property {boolean} [acceptsDirectories]
 * @property {boolean} [isSingleFile] A new file or pasted text replaces the previous one.
 * @property {() => void} onChange Called synchronously whenever the selection starts to change.
 */

const LISTED_ITEMS_MAX = 50;

/** Collects files that the user drops, picks or pastes as text. */
export class FileField {
  #options;
  /** @type {SelectedItem[]} */
  #items = [];
  /** @type {Promise<unknown>} */
  #pendingReads = Promise.resolve();
  #clearCount = 0;
  #itemList = createElement("ul", { class: "file-list" });
  #error = createElement("p", { role: "alert", class: "error" });
  #textArea;
  #pasteDisclosure;
  #pickButton;
  element;

  /** @param {FileFieldOptions} options */
  constructor(options) {
    this.#options = options;
    const filePicker = this.#createPicker({ name: options.name, multiple: !options.isSingleFile });
    const directoryPicker =
      !!options.acceptsDirectories && this.#createPicker({ name: `${options.name}Directory`, webkitdirectory: true });
    this.#pickButton = createButton(options.pickLabel, () => filePicker.click());
    this.#textArea = createElement("textarea", { name: `${options.name}Text`, rows: 4, spellcheck: "false" });
    this.#textArea.addEventListener("input", () => {
      if (options.isSingleFile) this.#items = [];
      this.notifyChange();
    });
    this.#pasteDisclosure = createElement(
      "details",
      {},
      createElement("summary", {}, options.pasteLabel),
      createField(`${options.title} as text`, this.#textArea),
    );
    this.element = createElement(
      "fieldset",
      { class: "file-field", name: `${options.name}Field` },
      createElement("legend", {}, options.title),
      createElement("p", { class: "muted" }, options.hint),
      createElement(
        "div",
        { class: "drop-zone" },
        this.#pickButton,
        directoryPicker && createButton("Choose a directory", () => directoryPicker.click()),
        createElement("span", { class: "muted" }, "or drop here"),
        filePicker,
        directoryPicker,
      ),
      this.#itemList,
      this.#pasteDisclosure,
      this.#error,
    );
  }

  /**
   * Returns the selected files and the pasted text, after any dropped directory has been listed.
   * @returns {Promise<InputFile[]>}
   */
  async getFiles() {
    await this.#pendingReads;
    return this.#getItemsWithText().flatMap((item) => item.files);
  }

  /** Returns the names of the selected items, abbreviated to one line. */
  describeSelection() {
    const names = this.#getItemsWithText().map((item) => item.name);
    return names.length > 3 ? `${names.slice(0, 2).join(", ")} and ${names.length - 2} more` : names.join(", ");
  }

  /**
   * Replaces the pasted text with `text`.
   * @param {string} text
   */
  setText(text) {
    if (this.#options.isSingleFile) this.#items = [];
    this.#textArea.value = text;
    this.#pasteDisclosure.open = true;
    this.notifyChange();
  }

  clear() {
    this.#clearCount++;
    this.#items = [];
    this.#textArea.value = "";
    this.notifyChange();
  }

  /** @param {string} message */
  showError(message) {
    setChildren(this.#error, renderUntrustedText(message));
  }

  clearError() {
    this.#error.replaceChildren();
  }

  focus() {
    this.#pickButton.focus();
  }

  #getItemsWithText() {
    const text = this.#textArea.value;
    if (text.trim() === "") return this.#items;
    return [...this.#items, createFileItem(this.#options.pastedFileName, new Blob([text]))];
  }

  /** @param {Record<string, string | boolean>} attributes */
  #createPicker(attributes) {
    const picker = createElement("input", { type: "file", hidden: true, ...attributes });
    picker.addEventListener("change", () => {
      void this.addItems(() => readPickedItems(picker));
      // Without a reset, picking the same file again would fire no event.
      picker.value = "";
    });
    return picker;
  }

  /**
   * Calls `readItems` synchronously, and adds its result. Returns whether that succeeded.
   * @param {ItemReader} readItems
   */
  addItems(readItems) {
    const clearCount = this.#clearCount;
    const readAndAdd = async () => {
      try {
        const items = await readItems();
        if (clearCount !== this.#clearCount) return false;
        this.#checkItems(items);
        if (this.#options.isSingleFile) this.#textArea.value = "";
        this.#items = this.#options.isSingleFile ? items : [...this.#items, ...items];
        this.#renderItems();
        return true;
      } catch (error) {
        this.showError(`${getErrorMessage(error)} Nothing was added.`);
        throw error;
      }
    };
    this.notifyChange();
    const result = readAndAdd();
    // A getFiles() call that is already waiting rejects on failure; a later call does not.
    const reads = Promise.all([this.#pendingReads, result]);
    this.#pendingReads = reads;
    reads.catch(() => {
      if (this.#pendingReads === reads) this.#pendingReads = Promise.resolve();
    });
    return result.catch(() => false);
  }

  /** @param {SelectedItem[]} items */
  #checkItems(items) {
    const directory = items.find((item) => item.isDirectory);
    if (directory && !this.#options.acceptsDirectories) {
      throw new Error(`Expected a file, but ${directory.name} is a directory.`);
    }
    if (this.#options.isSingleFile && items.length > 1) throw new Error(`Expected 1 file, but got ${items.length}.`);
  }

  notifyChange() {
    this.clearError();
    this.#renderItems();
    this.#options.onChange();
  }

  #renderItems() {
    const unlistedCount = this.#items.length - LISTED_ITEMS_MAX;
    const clearButton = createButton(
      "Remove all",
      () => {
        this.clear();
        this.focus();
      },
      { class: "link" },
    );
    const unlistedText = unlistedCount > 0 ? `and ${formatCount(unlistedCount, "more item")}` : "";
    setChildren(
      this.#itemList,
      ...this.#items.slice(0, LISTED_ITEMS_MAX).map((item) => this.#renderItem(item)),
      this.#items.length > 1 && createElement("li", {}, createElement("span", {}, unlistedText), clearButton),
    );
  }

  /** @param {SelectedItem} item */
  #renderItem(item) {
    const size = formatByteCount(item.files.reduce((total, file) => total + file.blob.size, 0));
    const description = item.isDirectory ? `${formatCount(item.files.length, "file")}, ${size}` : size;
    const removeItem = () => {
      this.#items = this.#items.filter((other) => other !== item);
      this.notifyChange();
      this.focus();
    };
    return createElement(
      "li",
      {},
      createElement("span", {}, renderUntrustedText(item.name), " ", createElement("small", {}, description)),
      createButton("Remove", removeItem, { class: "link", "aria-label": `Remove ${formatUntrustedText(item.name)}` }),
    );
  }
}
