/** A stacked bar chart of calls over time. Each bar is a button, and the arrow keys move between them. */
import { createButton, createElement } from "../util/dom.js";
import { formatCount, formatNumber, formatTime, OPERATION_KEYS, OPERATION_LABELS } from "../util/format.js";

/** @import { Chart } from "../worker/types.js" */
/** @typedef {Chart["buckets"][number]} Bucket */

const SECONDS_PER_DAY = 86_400;
/** @type {[name: string, seconds: number][]} */
const TIME_UNITS = [
  ["day", SECONDS_PER_DAY],
  ["hour", 3600],
  ["minute", 60],
];

/** @param {number} bucketSeconds */
function formatBucketLength(bucketSeconds) {
  const [name, seconds] = TIME_UNITS.find((unit) => bucketSeconds % unit[1] === 0) ?? ["second", 1];
  return bucketSeconds === seconds ? name : formatCount(bucketSeconds / seconds, name);
}

/**
 * Returns `time` without the fields that are zero at every multiple of `bucketSeconds`.
 * @param {string} time
 * @param {number} bucketSeconds
 */
function formatBucketTime(time, bucketSeconds) {
  const text = formatTime(time);
  if (bucketSeconds % SECONDS_PER_DAY === 0) return text.replace(/ 00:00:00$/, "");
  return bucketSeconds % 60 === 0 ? text.replace(/:00$/, "") : text;
}

/** @param {Bucket} bucket */
function countCalls(bucket) {
  return OPERATION_KEYS.reduce((total, operation) => total + bucket.counts[operation], 0);
}

/**
 * @param {Bucket} bucket
 * @param {number} bucketSeconds
 */
function describeBucket(bucket, bucketSeconds) {
  const counts = OPERATION_KEYS.filter((operation) => bucket.counts[operation] > 0).map(
    (operation) => `${formatNumber(bucket.counts[operation])} ${OPERATION_LABELS[operation].toLowerCase()}`,
  );
  return `${formatBucketTime(bucket.since, bucketSeconds)}: ${counts.join(", ") || "no calls"}`;
}

/**
 * Returns the smallest even number with at most two significant digits that is at least `count`.
 * @param {number} count
 */
function getAxisMaximum(count) {
  const step = 2 * 10 ** Math.max(String(count).length - 2, 0);
  return Math.max(Math.ceil(count / step), 1) * step;
}

/**
 * Makes `bars` a single tab stop, within which the arrow keys, Home and End move the focus.
 * @param {HTMLButtonElement[]} bars
 */
function addArrowKeyNavigation(bars) {
  for (const [index, bar] of bars.entries()) {
    bar.tabIndex = index === 0 ? 0 : -1;
    bar.addEventListener("keydown", (event) => {
      /** @type {Record<string, number | undefined>} */
      const targetIndexes = { ArrowLeft: index - 1, ArrowRight: index + 1, Home: 0, End: bars.length - 1 };
      const target = bars[targetIndexes[event.key] ?? -1];
      if (!target) return;
      event.preventDefault();
      target.focus();
    });
    bar.addEventListener("focus", () => {
      for (const other of bars) other.tabIndex = other === bar ? 0 : -1;
    });
  }
}

/**
 * Returns a figure for `chart`, or null if it has no bucket. Activating a bar calls `selectPeriod`.
 * @param {Chart} chart
 * @param {(since: string, until: string) => void} selectPeriod
 */
export function renderChart({ buckets, bucketSeconds }, selectPeriod) {
  const firstBucket = buckets[0];
  const lastBucket = buckets.at(-1);
  if (!firstBucket || !lastBucket) return null;
  const axisMaximum = getAxisMaximum(Math.max(...buckets.map(countCalls)));
  const hint = "Select a bar to filter by its period.";
  const readout = createElement("p", { class: "muted readout" }, hint);

  const bars = buckets.map((bucket) => {
    const description = describeBucket(bucket, bucketSeconds);
    const bar = createButton(null, () => selectPeriod(bucket.since, bucket.until), { "aria-label": description });
    for (const operation of OPERATION_KEYS.filter((key) => bucket.counts[key] > 0)) {
      const segment = createElement("span", { "data-series": operation });
      segment.style.height = `${(100 * bucket.counts[operation]) / axisMaximum}%`;
      bar.append(segment);
    }
    bar.onpointerenter = bar.onfocus = () => readout.replaceChildren(description);
    bar.onpointerleave = bar.onblur = () => readout.replaceChildren(hint);
    return bar;
  });
  addArrowKeyNavigation(bars);

  const renderAxis = (/** @type {string} */ className, /** @type {string[]} */ labels) =>
    createElement("div", { class: className }, ...labels.map((label) => createElement("span", {}, label)));
  const legendItems = OPERATION_KEYS.filter((key) => buckets.some((bucket) => bucket.counts[key] > 0)).map((key) =>
    createElement("li", { "data-series": key }, OPERATION_LABELS[key]),
  );
  return createElement(
    "figure",
    { class: "chart" },
    createElement(
      "figcaption",
      {},
      createElement("b", {}, `Calls per ${formatBucketLength(bucketSeconds)} (UTC)`),
      createElement("ul", { class: "legend" }, ...legendItems),
    ),
    renderAxis("y-axis", [axisMaximum, axisMaximum / 2, 0].map(formatNumber)),
    createElement("div", { class: "bars", role: "toolbar", "aria-label": "Calls over time" }, ...bars),
    renderAxis(
      "x-axis",
      [firstBucket.since, lastBucket.until].map((time) => formatBucketTime(time, bucketSeconds)),
    ),
    readout,
  );
}
