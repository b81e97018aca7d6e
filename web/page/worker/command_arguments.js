/** Converts requests to the options of `ardyn-audit`, which the module parses and applies. */

/** @import { Filter } from "./types.js" */

const VERIFIED_VERDICTS = ["supported", "partial", "unknown"];

/**
 * Returns the option `name` with `value`, or no option if `value` is absent or blank.
 * @param {string} name
 * @param {string | number | null | undefined} value
 */
export function formatOption(name, value) {
  return String(value ?? "").trim() === "" ? [] : [`--${name}=${value}`];
}

/**
 * Returns an option for each of `names`, as a glob. An argument cannot contain a NUL.
 * @param {string} optionName
 * @param {string[]} names
 */
function formatNameOptions(optionName, names = []) {
  return names.map((name) => `--${optionName}=${name.replace(/[*?[\\]/g, "\\$&").replaceAll("\0", "?")}`);
}

/** @param {{since?: string | null, until?: string | null}} period */
export function formatPeriodOptions({ since, until }) {
  return [...formatOption("since", since), ...formatOption("until", until)];
}

/**
 * Returns the options for the criteria of `filter` other than its period and its search.
 * @param {Filter} filter
 */
export function formatCriteriaOptions(filter) {
  const defaultVerdicts = filter.operations?.length ? VERIFIED_VERDICTS : [];
  const verdicts = filter.verdicts?.length ? filter.verdicts : defaultVerdicts;
  return [
    ...formatOption("verdict", verdicts.join(",").toLowerCase()),
    ...formatOption("operation", filter.operations?.join(",")),
    ...formatNameOptions("server", filter.servers),
    ...formatNameOptions("tool", filter.tools),
    ...formatNameOptions("actor", filter.actors),
  ];
}

/** @param {{keyPaths: string[], policyPath?: string | undefined, maxDelay?: string | undefined}} settings */
export function formatTrustOptions({ keyPaths, policyPath, maxDelay }) {
  const trustOptions = keyPaths.map((path) => `--trust=${path}`);
  if (policyPath === undefined) return trustOptions;
  return [...trustOptions, `--witnesses=${policyPath}`, ...formatOption("max-delay", maxDelay)];
}
