/** Converts a file picker's selection or a drop to input files. */

/** @import { InputFile } from "../worker/types.js" */

/**
 * One file or one directory that the user selected.
 * @typedef {object} SelectedItem
 * @property {string} name
 * @property {boolean} isDirectory
 * @property {InputFile[]} files
 */

// The cause of an EncodingError, which Chromium reports for any directory entry on file://.
const FILE_URL_LIMITATION = 'drop one directory at a time, or use "Choose a directory".';

/**
 * Returns an item for the single file `name`, whose content is `blob`.
 * @param {string} name
 * @param {Blob} blob
 * @returns {SelectedItem}
 */
export function createFileItem(name, blob) {
  return { name, isDirectory: false, files: [{ path: name, blob }] };
}

/**
 * Returns the files, or the one directory, that the file input `picker` has selected.
 * @param {HTMLInputElement} picker
 * @returns {SelectedItem[]}
 */
export function readPickedItems(picker) {
  const files = [...(picker.files ?? [])];
  if (!picker.webkitdirectory) return files.map((file) => createFileItem(file.name, file));
  const name = files[0]?.webkitRelativePath.split("/")[0];
  if (name === undefined) throw new Error("The directory contains no files.");
  return [{ name, isDirectory: true, files: files.map((file) => ({ path: file.webkitRelativePath, blob: file })) }];
}

/**
 * Appends the file `entry`, or every file below the directory `entry`, to `files`.
 * @param {FileSystemEntry} entry
 * @param {InputFile[]} files
 */
async function collectFiles(entry, files) {
  const path = entry.fullPath.slice(1);
  /**
   * @template Result
   * @param {(resolve: (result: Result) => void, reject: (error: DOMException) => void) => void} start
   * @returns {Promise<Result>}
   */
  const awaitCallback = (start) =>
    new Promise((resolve, reject) => {
      start(resolve, (error) => {
        const cause = error.name === "EncodingError" ? FILE_URL_LIMITATION : error.message;
        reject(new Error(`Cannot read ${path}: ${cause}`));
      });
    });

  if (entry.isFile) {
    const fileEntry = /** @type {FileSystemFileEntry} */ (entry);
    /** @type {File} */
    const blob = await awaitCallback((resolve, reject) => fileEntry.file(resolve, reject));
    files.push({ path, blob });
    return;
  }
  const reader = /** @type {FileSystemDirectoryEntry} */ (entry).createReader();
  // Chromium returns at most 100 entries for each call.
  for (;;) {
    /** @type {FileSystemEntry[]} */
    const children = await awaitCallback((resolve, reject) => reader.readEntries(resolve, reject));
    if (children.length === 0) return;
    await Promise.all(children.map((child) => collectFiles(child, files)));
  }
}

/**
 * @param {DataTransferItem} item
 * @returns {Promise<SelectedItem>}
 */
async function readDroppedItem(item) {
  const entry = item.webkitGetAsEntry();
  if (!entry?.isDirectory) {
    const file = item.getAsFile();
    if (!file) throw new Error("A dropped item is not a readable file.");
    return createFileItem(file.name, file);
  }
  /** @type {InputFile[]} */
  const files = [];
  await collectFiles(entry, files);
  if (files.length === 0) throw new Error(`The directory ${entry.name} contains no files.`);
  return { name: entry.name, isDirectory: true, files };
}

/**
 * Returns the files and directories of `transfer`. Rejects if any file cannot be read, so that a
 * selection is never partial. `transfer` is readable only while its event is dispatched.
 * @param {DataTransfer} transfer
 */
export function readDroppedItems(transfer) {
  return Promise.all([...transfer.items].filter((item) => item.kind === "file").map(readDroppedItem));
}
