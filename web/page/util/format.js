/** Formats values for display. The output does not depend on the browser's locale or time zone. */

/** @import { OperationCounts } from "../worker/types.js" */

const NUMBER_FORMAT = new Intl.NumberFormat("en-US", { maximumFractionDigits: 1 });

/** @type {Record<keyof OperationCounts, string>} */
export const OPERATION_LABELS = {
  failed: "Failed",
  unknown: "Unknown outcome",
  input_required: "Input required",
  succeeded: "Succeeded",
  unverified: "Not verified",
};

export const OPERATION_KEYS = /** @type {(keyof OperationCounts)[]} */ (Object.keys(OPERATION_LABELS));

/** @param {number} value */
export function formatNumber(value) {
  return NUMBER_FORMAT.format(value);
}

/**
 * Returns `count` followed by `noun`, or by `pluralNoun` unless `count` is 1.
 * @param {number} count
 * @param {string} noun
 * @param {string} pluralNoun
 */
export function formatCount(count, noun, pluralNoun = `${noun}s`) {
  return `${formatNumber(count)} ${count === 1 ? noun : pluralNoun}`;
}

/** @param {number} byteCount */
export function formatByteCount(byteCount) {
  if (byteCount < 2 ** 10) return formatCount(byteCount, "byte");
  if (byteCount < 2 ** 20) return `${formatNumber(byteCount / 2 ** 10)} KiB`;
  if (byteCount < 2 ** 30) return `${formatNumber(byteCount / 2 ** 20)} MiB`;
  return `${formatNumber(byteCount / 2 ** 30)} GiB`;
}

/** @param {number} durationUs */
export function formatDuration(durationUs) {
  if (Math.abs(durationUs) < 1e3) return `${formatNumber(durationUs)} µs`;
  if (Math.abs(durationUs) < 1e6) return `${formatNumber(durationUs / 1e3)} ms`;
  return `${formatNumber(durationUs / 1e6)} s`;
}

/**
 * Returns the RFC 3339 UTC timestamp `time` as "2026-12-01 09:00:00".
 * @param {string} time
 */
export function formatTime(time) {
  return time.slice(0, 19).replace("T", " ");
}

/**
 * Returns the file name `source`, followed by `line` if there is one.
 * @param {string} source
 * @param {number | null} line
 */
export function formatLocation(source, line) {
  return line ? `${source}, line ${line}` : source;
}
