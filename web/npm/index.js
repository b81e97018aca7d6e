/** The package's interface. api.d.ts describes it. */
import { fileURLToPath } from "node:url";

import { runProgram } from "./program.js";

/** @import { Report, VerifyOptions } from "./api.d.ts" */

/** @type {Record<Exclude<keyof VerifyOptions, "signal">, string>} */
const OPTION_NAMES = {
  trust: "trust",
  heads: "heads",
  witnesses: "witnesses",
  maxDelay: "max-delay",
  since: "since",
  until: "until",
  now: "now",
  allow: "allow",
  minReceipts: "min-receipts",
  everySignature: "every-signature",
};

/**
 * @param {string} name Names `value` in an error.
 * @param {unknown} value
 */
function formatValue(name, value) {
  if (value instanceof URL) return fileURLToPath(value);
  if (value instanceof Date) return value.toISOString();
  if (typeof value === "number" || (typeof value === "string" && !value.includes("\0"))) return String(value);
  throw new TypeError(`${name}: expected a string without NUL, a number, a Date or a file URL`);
}

/**
 * @param {string} name
 * @param {unknown} value
 */
function formatOption(name, value) {
  // An ignored option could turn a failure into a pass.
  if (!Object.hasOwn(OPTION_NAMES, name)) throw new TypeError(`unknown option ${name}`);
  const option = `--${OPTION_NAMES[/** @type {keyof typeof OPTION_NAMES} */ (name)]}`;
  if (value === undefined) return [];
  if (name === "everySignature" && typeof value === "boolean") return value ? [option] : [];
  const values = [value].flat();
  if (name === "trust" && values.length === 0) throw new TypeError("trust: expected at least one file");
  return values.map((item) => `${option}=${formatValue(name, item)}`);
}

/** @type {typeof import("./api.d.ts").verify} */
export async function verify(paths, { signal, ...options } = {}) {
  const args = [
    "--format=jsonl",
    ...Object.entries(options).flatMap(([name, value]) => formatOption(name, value)),
    "--",
    ...[paths].flat().map((path) => formatValue("paths", path)),
  ];
  /** @type {Partial<Report> & Pick<Report, "receipts" | "findings" | "errors">} */
  const report = { receipts: [], findings: [], errors: [] };
  const decoders = { stdout: new TextDecoder(), stderr: new TextDecoder() };
  const pendingText = { stdout: "", stderr: "" };

  // The report is parsed by line, because a million receipts approach the maximum length of a string.
  /** @param {string} line */
  function addLine(line) {
    const { type, ...members } = JSON.parse(line);
    if (type === "receipt") report.receipts.push(members);
    else if (type === "finding") report.findings.push(members);
    else if (type === "error") report.errors.push(members);
    else if (type === "summary") Object.assign(report, members);
  }

  const status = await runProgram("ardyn-verify", args, {
    signal,
    onOutput(stream, bytes) {
      pendingText[stream] += decoders[stream].decode(bytes, { stream: true });
      if (stream === "stderr") return;
      const lines = pendingText.stdout.split("\n");
      pendingText.stdout = lines.pop() ?? "";
      for (const line of lines) addLine(line);
    },
  });
  if (!report.summary || report.exit !== status) throw new Error(pendingText.stderr.trim());
  return { ...report, summary: report.summary, exit: report.exit, passed: status === 0 };
}
