/**
 * Displays text from the evidence so that it cannot hide characters or reorder the text around it.
 * Control and invisible characters are shown as escape sequences, and right-to-left text is isolated.
 */
import { createElement } from "./dom.js";

const INVISIBLE_CLASS = String.raw`[\p{Cc}\p{Cf}\p{Cs}\p{Zl}\p{Zp}\p{Default_Ignorable_Code_Point}]`;
const INVISIBLE_RUN = new RegExp(`(${INVISIBLE_CLASS}+)`, "v");
const INVISIBLE_RUN_IN_BLOCK = new RegExp(String.raw`([${INVISIBLE_CLASS}--[\n\t]]+)`, "v");

// The Unicode blocks of right-to-left scripts. A run ends at a quote or a newline, so that the name
// and the value of a JSON member keep their order.
const RTL_CLASS = String.raw`[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc\u{10800}-\u{10fff}\u{1e800}-\u{1efff}]`;
const RTL_RUN = new RegExp(String.raw`(${RTL_CLASS}(?:[^"\n]*${RTL_CLASS})?)`, "v");

/** @type {Record<string, string | undefined>} */
const SHORT_ESCAPES = { "\n": "\\n", "\r": "\\r", "\t": "\\t" };

/**
 * Returns the escape sequence of each code point of `text`.
 * @param {string} text
 */
function escapeCodePoints(text) {
  return text.replace(/./gsv, (character) => {
    const hex = (character.codePointAt(0) ?? 0).toString(16).padStart(4, "0");
    return SHORT_ESCAPES[character] ?? (hex.length > 4 ? `\\u{${hex}}` : `\\u${hex}`);
  });
}

/**
 * Appends `text` to `parent`, with each match of `invisibleRun` escaped and highlighted.
 * @param {Element} parent
 * @param {string} text
 * @param {RegExp} invisibleRun
 */
function appendText(parent, text, invisibleRun) {
  // split() returns the captured separators at the odd indexes.
  for (const [index, part] of text.split(invisibleRun).entries()) {
    if (index % 2 === 1) {
      parent.append(createElement("span", { class: "escape", title: "Invisible character" }, escapeCodePoints(part)));
      continue;
    }
    for (const [runIndex, run] of part.split(RTL_RUN).entries()) {
      parent.append(runIndex % 2 === 1 ? createElement("bdi", {}, run) : run);
    }
  }
}

/**
 * Returns an inline element that shows `text`, with newlines escaped.
 * @param {string} text
 */
export function renderUntrustedText(text) {
  const element = createElement("bdi", { class: "untrusted", dir: "ltr", translate: "no" });
  appendText(element, text, INVISIBLE_RUN);
  return element;
}

/**
 * Appends `text` to the preformatted element `block`, with its newlines and tabs preserved.
 * @param {Element} block
 * @param {string} text
 */
export function appendUntrustedBlock(block, text) {
  appendText(block, text, INVISIBLE_RUN_IN_BLOCK);
}

/**
 * Returns `text` escaped and between directional isolates, for an option or an attribute.
 * @param {string} text
 */
export function formatUntrustedText(text) {
  const parts = text.split(INVISIBLE_RUN).map((part, index) => (index % 2 === 1 ? escapeCodePoints(part) : part));
  return `\u2066${parts.join("")}\u2069`;
}
