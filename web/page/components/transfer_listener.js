/** Routes drops and pastes to the input form. */
import { createElement } from "../util/dom.js";
import { readDroppedItems, readPickedItems } from "../util/file_selection.js";

/** @import { InputForm } from "./input_form.js" */

// On file://, Chromium's entries API cannot list a dropped directory, and its File System Access API
// silently omits names such as "09:00.jsonl". A native drop on a directory input lists every file.
const NEEDS_DIRECTORY_INPUT = location.protocol === "file:" && "getAsFileSystemHandle" in DataTransferItem.prototype;

/** @param {DataTransfer} transfer */
function isSingleDirectory(transfer) {
  const items = [...transfer.items].filter((item) => item.kind === "file");
  return items.length === 1 && items[0]?.webkitGetAsEntry()?.isDirectory === true;
}

/**
 * Passes the files that are dropped in `container` to `form`.
 * @param {HTMLElement} container
 * @param {InputForm} form
 */
export function listenForDrops(container, form) {
  // Transparent, and covers the viewport during a drag.
  const overlay = createElement("input", {
    type: "file",
    class: "drop-overlay",
    webkitdirectory: true,
    multiple: true,
    hidden: true,
  });
  const findTarget = (/** @type {DragEvent} */ event) =>
    document.elementsFromPoint(event.clientX, event.clientY).find((element) => element !== overlay) ?? container;
  const endDrag = () => {
    overlay.hidden = true;
    form.highlightDropTarget(null);
  };
  /** @type {ReturnType<InputForm["beginTransfer"]> | undefined} */
  let completeDirectoryDrop;

  form.element.append(overlay);
  overlay.addEventListener("change", () => {
    void completeDirectoryDrop?.(() => readPickedItems(overlay));
    overlay.value = "";
  });
  container.addEventListener("dragover", (event) => {
    if (!event.dataTransfer?.types.includes("Files")) return;
    if (event.target !== overlay) event.preventDefault();
    overlay.hidden = !NEEDS_DIRECTORY_INPUT;
    form.highlightDropTarget(findTarget(event));
  });
  container.addEventListener("dragleave", (event) => {
    if (!event.relatedTarget) endDrag();
  });
  // There are no pointer events during a drag, so this one proves that the drag has ended.
  container.addEventListener("pointermove", () => {
    if (!overlay.hidden) endDrag();
  });
  container.addEventListener("drop", (event) => {
    const transfer = event.dataTransfer;
    if (!transfer?.types.includes("Files")) return;
    const completeTransfer = form.beginTransfer(findTarget(event));
    // The overlay must still be rendered when the default action runs.
    setTimeout(endDrag);
    if (event.target === overlay && isSingleDirectory(transfer)) {
      completeDirectoryDrop = completeTransfer;
      return;
    }
    event.preventDefault();
    void completeTransfer(() => readDroppedItems(transfer));
  });
}

/**
 * Passes the files or the text that are pasted in `container`, outside a text control, to `form`.
 * @param {HTMLElement} container
 * @param {InputForm} form
 */
export function listenForPastes(container, form) {
  container.addEventListener("paste", (event) => {
    const transfer = event.clipboardData;
    if (!transfer || event.target instanceof HTMLInputElement || event.target instanceof HTMLTextAreaElement) return;
    const hasFiles = transfer.types.includes("Files");
    const text = transfer.getData("text/plain");
    if (!hasFiles && text.trim() === "") return;
    event.preventDefault();
    void form.beginTransfer(document.activeElement)(hasFiles ? () => readDroppedItems(transfer) : text);
  });
}
