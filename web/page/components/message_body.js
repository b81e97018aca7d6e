/** A request, a reply or a tool definition. Its text is never parsed here, so numbers stay exact. */
import { createButton, createElement } from "../util/dom.js";
import { formatByteCount, formatCount, formatNumber } from "../util/format.js";
import { appendUntrustedBlock, renderUntrustedText } from "../util/untrusted_text.js";

/** @import { Body } from "../worker/types.js" */

// Browsers need seconds to lay out megabytes of wrapped text, so the user requests the remainder.
const INITIAL_TEXT_LENGTH = 100_000;
const EXPANDED_STRINGS_MAX = 10;

/** @type {Record<Exclude<Body["status"], "present">, string>} */
const ABSENCE_MESSAGES = {
  withheld: "Withheld (redacted) from this copy.",
  "not-recorded": "Not recorded in this evidence.",
  unverified: "Not shown, because this receipt is not verified.",
  altered: "Altered: the content does not match its signed digest, so it is not shown.",
};

/** @param {string} text */
function renderTextBlock(text) {
  const block = createElement("pre", { dir: "ltr", translate: "no", tabindex: -1 });
  const endsInSurrogatePair = (text.codePointAt(INITIAL_TEXT_LENGTH - 1) ?? 0) > 0xffff;
  const initialLength = INITIAL_TEXT_LENGTH + Number(endsInSurrogatePair);
  appendUntrustedBlock(block, text.slice(0, initialLength));
  if (text.length <= initialLength) return block;

  const label = `Show the remaining ${formatNumber(text.length - initialLength)} characters`;
  const button = createButton(label, () => {
    appendUntrustedBlock(block, text.slice(initialLength));
    block.focus({ preventScroll: true });
    button.remove();
  });
  return createElement("div", {}, block, button);
}

/**
 * @param {Body["decodedStrings"][number]} decodedString
 * @param {number} index
 */
function renderDecodedString({ pointer, text }, index) {
  const summary = createElement("summary", {}, "Decoded text of ", renderUntrustedText(pointer));
  const details = createElement("details", { class: "decoded", open: index < EXPANDED_STRINGS_MAX }, summary);
  if (details.open) details.append(renderTextBlock(text));
  else details.addEventListener("toggle", () => details.append(renderTextBlock(text)), { once: true });
  return details;
}

/**
 * Returns `body` below a heading with `title`, or the reason why it is absent.
 * @param {string} title
 * @param {Body} body
 */
export function renderMessageBody(title, { status, text, decodedStrings, byteCount, maskedCount }) {
  const element = createElement("div", { class: "message-body" }, createElement("h3", {}, title));
  if (status !== "present") {
    element.append(createElement("p", { class: status === "altered" ? "error" : "muted" }, ABSENCE_MESSAGES[status]));
    return element;
  }
  const maskedNote = maskedCount > 0 ? `, ${formatCount(maskedCount, "value")} masked by the recorder` : "";
  element.append(createElement("small", {}, formatByteCount(byteCount) + maskedNote), renderTextBlock(text ?? ""));
  for (const [index, decodedString] of decodedStrings.entries()) {
    element.append(renderDecodedString(decodedString, index));
  }
  return element;
}
