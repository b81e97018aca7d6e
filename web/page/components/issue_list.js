/** The verifier's findings with their locations, and the files that it skipped. */
import { createButton, createElement, createSection } from "../util/dom.js";
import { formatCount, formatLocation, formatNumber } from "../util/format.js";
import { renderUntrustedText } from "../util/untrusted_text.js";

/** @import { Child } from "../util/dom.js" */
/** @import { Issue, IssueOccurrence, Summary } from "../worker/types.js" */
/** @import { Tone } from "./icon.js" */

/** @type {Record<Issue["severity"], {tone: Tone, label: string}>} */
const SEVERITY_BADGES = {
  failure: { tone: "failure", label: "Failure" },
  "not-checked": { tone: "unchecked", label: "Not checked" },
  gap: { tone: "warning", label: "Gap" },
};

// An issue with more occurrences starts collapsed, so that the receipts stay near the first screen.
const EXPANDED_OCCURRENCES_MAX = 5;

/**
 * Returns inline nodes with the file, the line and the cause of `occurrence`.
 * @param {IssueOccurrence} occurrence
 * @returns {Child[]}
 */
export function renderOccurrence({ source, line, message }) {
  return [
    source !== null && createElement("b", {}, renderUntrustedText(formatLocation(source, line)), ": "),
    renderUntrustedText(message),
  ];
}

/**
 * Returns a list of `items`, and a note if there are fewer than `totalCount`.
 * @param {HTMLElement[]} items
 * @param {number} totalCount
 * @returns {Child[]}
 */
function renderTruncatedList(items, totalCount) {
  const note = `Only the first ${formatNumber(items.length)} of ${formatNumber(totalCount)} are listed here.`;
  return [createElement("ul", {}, ...items), totalCount > items.length && createElement("p", { class: "muted" }, note)];
}

/**
 * @param {Issue} issue
 * @param {(rowIndex: number) => unknown} openReceipt
 */
function renderIssue(issue, openReceipt) {
  const { tone, label } = SEVERITY_BADGES[issue.severity];
  const items = issue.occurrences.map((occurrence) => {
    const { rowIndex } = occurrence;
    const button = rowIndex !== null && createButton("Open receipt", () => openReceipt(rowIndex), { class: "link" });
    return createElement("li", {}, ...renderOccurrence(occurrence), " ", button);
  });
  return createElement(
    "details",
    { class: "issue", open: issue.severity !== "gap" && issue.count <= EXPANDED_OCCURRENCES_MAX },
    createElement(
      "summary",
      {},
      createElement("span", { class: "badge", "data-tone": tone }, label),
      ` ${issue.meaning} `,
      createElement("small", {}, `${issue.code}, ${formatCount(issue.count, "occurrence")}`),
    ),
    createElement("p", {}, issue.advice),
    ...renderTruncatedList(items, issue.count),
  );
}

/** @param {Summary} summary */
function renderSkippedFiles({ skipped, skippedCount }) {
  const items = skipped.map(({ source, reason }) =>
    createElement("li", {}, ...renderOccurrence({ source, message: reason, line: null, rowIndex: null })),
  );
  return createElement(
    "details",
    { class: "issue" },
    createElement(
      "summary",
      {},
      createElement("span", { class: "badge", "data-tone": "neutral" }, "Skipped"),
      ` ${formatCount(skippedCount, "file was", "files were")} not verified.`,
    ),
    ...renderTruncatedList(items, skippedCount),
  );
}

/**
 * Returns the section for the issues and skipped files of `summary`, or null if there are none.
 * @param {Summary} summary
 * @param {(rowIndex: number) => unknown} openReceipt
 */
export function renderIssueList(summary, openReceipt) {
  if (summary.issues.length === 0 && summary.skippedCount === 0) return null;
  return createSection(
    "issues",
    "Findings",
    ...summary.issues.map((issue) => renderIssue(issue, openReceipt)),
    summary.skippedCount > 0 && renderSkippedFiles(summary),
  );
}
