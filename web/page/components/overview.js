/** The first screen: authenticity, completeness, failed calls and the next steps. */
import { createButton, createElement, generateId } from "../util/dom.js";
import { formatCount, formatNumber, formatTime, OPERATION_KEYS, OPERATION_LABELS } from "../util/format.js";
import { renderUntrustedText } from "../util/untrusted_text.js";
import { createIcon } from "./icon.js";
import { renderOccurrence } from "./issue_list.js";
import { TaskStatus } from "./task_status.js";

/** @import { Child } from "../util/dom.js" */
/**
 * @import { AuthenticityStatus, CompletenessStatus, ExportedFile, OperationCounts, Summary, TaskOptions }
 *   from "../worker/types.js"
 */
/** @import { Tone } from "./icon.js" */

/**
 * @typedef {object} OverviewActions
 * @property {(operation: keyof OperationCounts) => void} showOperation Lists the calls with `operation`.
 * @property {() => void} editKeys
 * @property {(options: TaskOptions) => Promise<ExportedFile>} exportReport Exports the unfiltered report.
 */

/** @typedef {{tone: Tone, title: string}} Conclusion */

/** @type {Record<AuthenticityStatus, Conclusion>} */
const AUTHENTICITY_CONCLUSIONS = {
  authentic: { tone: "success", title: "The evidence is authentic" },
  altered: { tone: "failure", title: "Verification failed: the evidence is altered or corrupt" },
  "wrong-key": { tone: "key", title: "Not verified: the signing key is not trusted" },
  "no-key": { tone: "key", title: "Not verified: a trusted key is needed" },
  "not-evidence": { tone: "neutral", title: "Not verified: a file is not Ardyn evidence" },
  "not-checked": { tone: "unchecked", title: "Not verified: part of the input could not be checked" },
};

/** @type {Record<CompletenessStatus, Tone>} */
const COMPLETENESS_TONES = {
  witnessed: "success",
  complete: "neutral",
  incomplete: "warning",
  failed: "failure",
  unknown: "neutral",
};

/**
 * Returns the banner for `summary`. Its tone is "success" only if the verifier found no failure and
 * no gap other than unsuccessful calls.
 * @param {Summary} summary
 * @returns {Conclusion}
 */
function getConclusion({ authenticity, completeness, exitStatus, issues }) {
  if (authenticity.status !== "authentic") return AUTHENTICITY_CONCLUSIONS[authenticity.status];
  if (exitStatus === 1) return { tone: "failure", title: "Verification failed: do not rely on this evidence" };
  if (exitStatus === 2) return AUTHENTICITY_CONCLUSIONS["not-checked"];
  if (completeness.status === "incomplete") {
    return { tone: "warning", title: "The evidence is authentic, but may be incomplete" };
  }
  if (issues.length > 0) return { tone: "warning", title: "The evidence is authentic, but has gaps" };
  if (completeness.status === "witnessed") return { tone: "success", title: "The evidence is authentic and complete" };
  return AUTHENTICITY_CONCLUSIONS.authentic;
}

/**
 * @param {string} question
 * @param {Tone} tone
 * @param {string} headline
 * @param {Child[]} details
 */
function renderAnswer(question, tone, headline, ...details) {
  return createElement(
    "div",
    { class: "answer", "data-tone": tone },
    createElement("h3", {}, question),
    createElement("p", { class: "headline" }, createIcon(tone), renderUntrustedText(headline)),
    ...details,
  );
}

/** @param {string} text */
function renderParagraph(text) {
  return createElement("p", {}, renderUntrustedText(text));
}

/** @param {Summary} summary */
function renderCompleteness({ completeness: { status, headline, detail, from, to } }) {
  const period =
    from !== null &&
    to !== null &&
    createElement(
      "p",
      { class: "covered-period" },
      createElement("span", {}, `From ${formatTime(from)}`),
      " ",
      createElement("span", {}, `to ${formatTime(to)} UTC`),
    );
  return renderAnswer("Is it complete?", COMPLETENESS_TONES[status], headline, period, renderParagraph(detail));
}

/**
 * @param {Summary} summary
 * @returns {Conclusion}
 */
function getCallsConclusion({ operations, receiptCount, exitStatus, completeness }) {
  const hasFailedVerification = exitStatus === 1 || exitStatus === 2;
  if (operations.succeeded + operations.input_required + operations.unverified !== receiptCount) {
    const counts = `${formatNumber(operations.failed)} failed, ${formatNumber(operations.unknown)} unknown`;
    return { tone: "warning", title: hasFailedVerification ? `At least ${counts}` : counts };
  }
  if (hasFailedVerification) return { tone: "neutral", title: "Not established" };
  if (receiptCount === 0) return { tone: "neutral", title: "No calls are recorded" };
  return { tone: completeness.status === "incomplete" ? "neutral" : "success", title: "No recorded call failed" };
}

/**
 * @param {Summary} summary
 * @param {OverviewActions} actions
 */
function renderCalls(summary, actions) {
  const { tone, title } = getCallsConclusion(summary);
  const items = OPERATION_KEYS.filter((operation) => summary.operations[operation] > 0).map((operation) =>
    createElement(
      "li",
      { "data-series": operation },
      createButton(OPERATION_LABELS[operation], () => actions.showOperation(operation), { class: "link" }),
      createElement("b", {}, formatNumber(summary.operations[operation])),
    ),
  );
  const notes = [
    `${formatCount(summary.receiptCount, "call")} in total.`,
    summary.outsidePeriodCount > 0 ? `${formatNumber(summary.outsidePeriodCount)} more outside the period.` : "",
    summary.refusalCount > 0 ? `The recorder also refused ${formatCount(summary.refusalCount, "request")}.` : "",
  ];
  return renderAnswer(
    "Did any calls fail?",
    tone,
    title,
    items.length > 0 && createElement("ul", { class: "call-counts" }, ...items),
    createElement("p", { class: "muted" }, notes.join(" ")),
  );
}

/**
 * Returns the overview of `summary`, whose buttons call `actions`.
 * @param {Summary} summary
 * @param {OverviewActions} actions
 */
export function renderOverview(summary, actions) {
  const { authenticity, nextSteps } = summary;
  const { tone, title } = getConclusion(summary);
  const heading = createElement("h2", { id: generateId("conclusion"), tabindex: -1 }, title);
  const firstOccurrence = summary.issues[0]?.occurrences[0];
  const hasEvidence = authenticity.status !== "not-evidence" || summary.signers.length > 0;
  const exportStatus = new TaskStatus();
  const authenticityTone = AUTHENTICITY_CONCLUSIONS[authenticity.status].tone;

  return createElement(
    "section",
    { class: "overview", "aria-labelledby": heading.id, "data-exit-status": summary.exitStatus },
    createElement(
      "div",
      { class: "conclusion", "data-tone": tone, "data-status": authenticity.status },
      createIcon(tone),
      createElement(
        "div",
        {},
        heading,
        !hasEvidence && renderParagraph(authenticity.detail),
        firstOccurrence ? createElement("p", {}, ...renderOccurrence(firstOccurrence)) : null,
      ),
    ),
    hasEvidence &&
      createElement(
        "div",
        { class: "answers" },
        renderAnswer("Is it authentic?", authenticityTone, authenticity.headline, renderParagraph(authenticity.detail)),
        renderCompleteness(summary),
        renderCalls(summary, actions),
      ),
    nextSteps.length > 0 &&
      createElement(
        "div",
        { class: "next-steps" },
        createElement("h3", {}, "What to do next"),
        createElement("ol", {}, ...nextSteps.map((step) => createElement("li", {}, renderUntrustedText(step)))),
        tone === "key"
          ? createButton("Add a trusted key", actions.editKeys, { class: "primary" })
          : hasEvidence && createButton("Save the full report", () => exportStatus.runExport(actions.exportReport)),
        exportStatus.element,
      ),
  );
}
