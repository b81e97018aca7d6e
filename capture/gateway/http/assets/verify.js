// @ts-check
// Submits files as soon as they are chosen, or dropped anywhere on the page. The form also works without JavaScript.

const form = /** @type {HTMLFormElement} */ (document.querySelector("form[data-max-bytes]"));
const input = /** @type {HTMLInputElement} */ (form.querySelector("input[type=file]"));
const result = /** @type {HTMLElement} */ (document.getElementById("result"));
const maxBytes = Number(form.dataset.maxBytes);

/**
 * @param {string} tagName
 * @param {Record<string, string>} properties
 * @returns {HTMLElement}
 */
function createElement(tagName, properties) {
  return Object.assign(document.createElement(tagName), properties);
}

/**
 * Replaces the previous verdict, which does not apply to `files`.
 * @param {"warning" | "error"} severity
 * @param {string} heading
 * @param {string} message
 * @param {File[]} files
 * @returns {void}
 */
function showStatus(severity, heading, message, files) {
  const section = createElement("section", { className: `verdict ${severity}`, role: "alert" });
  section.append(createElement("h1", { id: "verdict", textContent: heading }), createElement("p", { textContent: message }));
  result.replaceChildren(section);
  if (files.length > 0) {
    result.append(createElement("p", { id: "files", textContent: `Not checked: ${files.map((file) => file.name).join(", ")}` }));
  }
  window.scrollTo(0, 0);
}

/**
 * @param {string} reason
 * @param {File[]} files
 * @returns {void}
 */
function rejectInput(reason, files) {
  showStatus("error", "NOT CHECKED", reason, files);
  form.reset();
}

form.addEventListener("submit", (/** @type {SubmitEvent} */ event) => {
  const files = [...(input.files ?? [])];
  if (files.reduce((totalBytes, file) => totalBytes + file.size, 0) > maxBytes) {
    event.preventDefault();
    rejectInput(`The upload limit is ${maxBytes / 2 ** 20} MiB in total; use ardyn-verify for larger files.`, files);
  } else {
    showStatus("warning", "NO VERDICT YET", "Waiting for the response of the gateway.", files);
  }
});

input.addEventListener("change", () => {
  if (input.files?.length) form.requestSubmit();
});

document.addEventListener("dragover", (/** @type {DragEvent} */ event) => {
  event.preventDefault();
  form.classList.add("dragover");
});

document.addEventListener("dragleave", () => form.classList.remove("dragover"));

document.addEventListener("drop", (/** @type {DragEvent} */ event) => {
  event.preventDefault();
  form.classList.remove("dragover");
  const transfer = event.dataTransfer;
  if (!transfer?.files.length) {
    rejectInput("Only files can be checked. Save the text as a file, and drop that.", []);
  } else if ([...transfer.items].some((item) => item.webkitGetAsEntry()?.isDirectory)) {
    rejectInput("A directory cannot be checked here. Drop the files in it, or use ardyn-verify.", [...transfer.files]);
  } else {
    input.files = transfer.files;
    form.requestSubmit();
  }
});
