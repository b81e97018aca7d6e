/** DOM construction. A string child always becomes a text node, and is never parsed as HTML. */

/** @typedef {Node | string | null | false} Child A null or false child is omitted. */

let lastIdNumber = 0;

/**
 * Returns a new element id that starts with `prefix`.
 * @param {string} prefix
 */
export function generateId(prefix) {
  lastIdNumber++;
  return `ardyn-${prefix}-${lastIdNumber}`;
}

/**
 * Replaces the children of `parent` with `children`.
 * @param {Element} parent
 * @param {Child[]} children
 */
export function setChildren(parent, ...children) {
  parent.replaceChildren(...children.filter((child) => child !== null && child !== false));
}

/**
 * Returns a new `tagName` element. In `attributes`, true sets a boolean attribute and false omits it.
 * @template {keyof HTMLElementTagNameMap} TagName
 * @param {TagName} tagName
 * @param {Record<string, string | number | boolean>} attributes
 * @param {Child[]} children
 */
export function createElement(tagName, attributes = {}, ...children) {
  const element = document.createElement(tagName);
  for (const [name, value] of Object.entries(attributes)) {
    if (value !== false) element.setAttribute(name, value === true ? "" : String(value));
  }
  setChildren(element, ...children);
  return element;
}

/**
 * Returns a button that shows `label` and calls `onClick`, unless its ariaDisabled is "true".
 * Unlike `disabled`, ariaDisabled does not remove the keyboard focus.
 * @param {Child} label
 * @param {() => unknown} onClick
 * @param {Record<string, string | number | boolean>} attributes
 */
export function createButton(label, onClick, attributes = {}) {
  const button = createElement("button", { type: "button", ...attributes }, label);
  button.addEventListener("click", () => {
    if (button.ariaDisabled !== "true") onClick();
  });
  return button;
}

/**
 * Returns a form that contains `children` and calls `onSubmit` instead of navigating.
 * @param {Record<string, string | number | boolean>} attributes
 * @param {() => unknown} onSubmit
 * @param {Child[]} children
 */
export function createForm(attributes, onSubmit, ...children) {
  const form = createElement("form", { autocomplete: "off", ...attributes }, ...children);
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    onSubmit();
  });
  return form;
}

/**
 * Returns a single-line text input. Spell checking is off, because some browsers send the text to a
 * server for it.
 * @param {Record<string, string | number | boolean>} attributes
 */
export function createTextInput(attributes) {
  return createElement("input", { type: "text", spellcheck: "false", autocapitalize: "off", ...attributes });
}

/**
 * Returns a container with `control` below a visible `label`.
 * @param {string} label
 * @param {HTMLElement} control
 */
export function createField(label, control) {
  control.id = generateId("field");
  return createElement("div", { class: "field" }, createElement("label", { for: control.id }, label), control);
}

/**
 * Returns a landmark region that contains a level 2 heading with `title`, and then `children`.
 * @param {string} className
 * @param {string} title
 * @param {Child[]} children
 */
export function createSection(className, title, ...children) {
  const heading = createElement("h2", { id: generateId("heading"), tabindex: -1 }, title);
  return createElement("section", { class: className, "aria-labelledby": heading.id }, heading, ...children);
}

/**
 * Returns a description list with one term and one value for each of `entries`.
 * @param {[term: string, value: Child][]} entries
 */
export function createDescriptionList(entries) {
  const items = entries.flatMap(([term, value]) => [createElement("dt", {}, term), createElement("dd", {}, value)]);
  return createElement("dl", {}, ...items);
}

/**
 * Saves `file` through the browser's download manager.
 * @param {{name: string, blob: Blob}} file
 */
export function downloadFile(file) {
  const url = URL.createObjectURL(file.blob);
  createElement("a", { href: url, download: file.name }).click();
  // The download starts asynchronously, and no event reports that it has read the URL.
  setTimeout(() => URL.revokeObjectURL(url), 60_000);
}
