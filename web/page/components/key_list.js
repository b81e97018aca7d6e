/** Key fingerprints, for comparison. There is deliberately no button that trusts a signer. */
import { createElement, createSection } from "../util/dom.js";
import { formatCount, formatNumber } from "../util/format.js";
import { renderUntrustedText } from "../util/untrusted_text.js";

/** @import { Signer, Summary } from "../worker/types.js" */
/** @import { Tone } from "./icon.js" */

/** @type {Record<Signer["status"], {tone: Tone, label: string}>} */
const SIGNER_BADGES = {
  trusted: { tone: "success", label: "Trusted" },
  unknown: { tone: "key", label: "Not trusted" },
  revoked: { tone: "failure", label: "Revoked" },
  "outside-validity": { tone: "failure", label: "Used outside its validity period" },
};

const LISTED_KEYS_MAX = 100;

/**
 * Returns `fingerprint` in groups of 8 digits. The gaps are margins, so a copy has no spaces.
 * @param {string} fingerprint
 */
function renderFingerprint(fingerprint) {
  const groups = (fingerprint.match(/.{1,8}/g) ?? []).map((group) => createElement("span", {}, group));
  return createElement("code", { class: "fingerprint" }, ...groups);
}

/**
 * Returns the trust status, the name and the fingerprint of `signer`.
 * @param {Signer} signer
 */
export function renderSigner({ status, name, fingerprint }) {
  const { tone, label } = SIGNER_BADGES[status];
  return createElement(
    "div",
    {},
    createElement("span", { class: "badge", "data-tone": tone }, label),
    " ",
    name !== null && renderUntrustedText(name),
    renderFingerprint(fingerprint),
  );
}

/**
 * @template Key
 * @param {string} title
 * @param {Key[]} keys
 * @param {(key: Key) => HTMLElement} renderItem
 */
function renderKeyColumn(title, keys, renderItem) {
  const unlistedCount = keys.length - LISTED_KEYS_MAX;
  return createElement(
    "div",
    {},
    createElement("h3", {}, title),
    keys.length > 0
      ? createElement("ul", {}, ...keys.slice(0, LISTED_KEYS_MAX).map(renderItem))
      : createElement("p", { class: "muted" }, "None."),
    unlistedCount > 0 && createElement("p", { class: "muted" }, `${formatNumber(unlistedCount)} more are not listed.`),
  );
}

/**
 * Returns the section for the signers and trusted keys of `summary`, or null if nothing is signed.
 * @param {Summary} summary
 */
export function renderKeyList({ signers, trustedKeys }) {
  if (signers.length === 0) return null;
  return createSection(
    "keys",
    "Key fingerprints",
    createElement(
      "p",
      { class: "muted" },
      "Anyone can create a key, so a key in the evidence is never trusted. Compare its fingerprint with " +
        "the one that the recorder's owner gave you over a separate channel.",
    ),
    createElement(
      "div",
      { class: "columns" },
      renderKeyColumn("Keys that signed the evidence", signers, (signer) =>
        createElement(
          "li",
          {},
          renderSigner(signer),
          createElement("small", {}, formatCount(signer.entryCount, "entry", "entries")),
        ),
      ),
      renderKeyColumn("Keys that you supplied", trustedKeys, ({ name, fingerprint }) =>
        createElement("li", {}, renderUntrustedText(name ?? "Unnamed key"), renderFingerprint(fingerprint)),
      ),
    ),
  );
}
