import { writeSync } from "node:fs";

import { runProgram } from "./program.js";

const MIN_NODE_VERSION = 26;
const EXIT_ERROR = 2;
/** @type {NodeJS.Signals[]} */
const TERMINATION_SIGNALS = ["SIGHUP", "SIGINT", "SIGTERM", process.platform === "win32" ? "SIGBREAK" : "SIGQUIT"];

/**
 * Runs the program `name` with the arguments and streams of this process, and sets its exit status.
 * @param {import("./program.js").ProgramName} name
 */
export async function runCommandLine(name) {
  const controller = new AbortController();
  // This status stands unless the program returns one. Node.js's own, 1, would mean that the evidence fails.
  process.exitCode = EXIT_ERROR;
  for (const signal of TERMINATION_SIGNALS) process.once(signal, () => controller.abort(signal));
  try {
    if (Number.parseInt(process.versions.node) < MIN_NODE_VERSION)
      throw new Error(`Node.js ${MIN_NODE_VERSION} or later is required; found ${process.versions.node}`);
    process.exitCode = await runProgram(name, process.argv.slice(2), { signal: controller.signal });
  } catch (error) {
    if (!controller.signal.aborted) writeSync(2, `${name}: ${String(error)}\n`);
    else process.kill(process.pid, process.platform === "win32" ? "SIGTERM" : controller.signal.reason);
  }
}
