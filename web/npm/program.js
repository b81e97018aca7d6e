/** Runs a program in a worker thread. */
import { rmSync } from "node:fs";
import { MessageChannel, Worker, receiveMessageOnPort } from "node:worker_threads";

/** @typedef {"ardyn-verify" | "ardyn-audit"} ProgramName */
/**
 * @typedef {object} WorkerRequest
 * @property {ProgramName} name
 * @property {string[]} args
 * @property {boolean} capturesOutput
 * @property {import("node:worker_threads").MessagePort} port
 */
/**
 * @typedef {{type: "stdout" | "stderr", bytes: Uint8Array} | {type: "temporary-directory", directory: string}
 *   | {type: "exit", status: number}} WorkerMessage
 */

/** Deeply nested JSON and schemas recurse on the engine's stack as well as on the module's. */
const STACK_MEBIBYTES = 64;

/**
 * Resolves to the exit status. Rejects if the module traps, or if `signal` aborts; the program's
 * temporary directories, which may hold content that is not yet redacted, are removed first.
 * @param {ProgramName} name
 * @param {string[]} args
 * @param {object} options
 * @param {AbortSignal} [options.signal]
 * @param {(stream: "stdout" | "stderr", bytes: Uint8Array) => void} [options.onOutput] If it is absent,
 *   the program uses the standard streams of the process.
 * @returns {Promise<number>}
 */
export async function runProgram(name, args, { signal, onOutput }) {
  signal?.throwIfAborted();
  const { promise, resolve, reject } = Promise.withResolvers();
  const { port1: port, port2: workerPort } = new MessageChannel();
  /** @type {string[]} */
  const temporaryDirectories = [];

  /** @param {WorkerMessage} message */
  function handleMessage(message) {
    try {
      if (message.type === "exit") resolve(message.status);
      else if (message.type === "temporary-directory") temporaryDirectories.push(message.directory);
      else onOutput?.(message.type, message.bytes);
    } catch (error) {
      reject(error);
    }
  }

  const worker = new Worker(new URL("worker.js", import.meta.url), {
    workerData: /** @satisfies {WorkerRequest} */ ({ name, args, capturesOutput: Boolean(onOutput), port: workerPort }),
    transferList: [workerPort],
    resourceLimits: { stackSizeMb: STACK_MEBIBYTES },
    execArgv: [],
    // Piping these to the process's streams would make the descriptors non-blocking.
    stdout: true,
    stderr: true,
  });
  const onAbort = () => reject(signal?.reason);
  port.on("message", handleMessage);
  worker.on("error", reject);
  signal?.addEventListener("abort", onAbort);
  try {
    return await promise;
  } catch (error) {
    // Not awaited: a thread that is blocked in a read does not terminate.
    void worker.terminate();
    for (let item = receiveMessageOnPort(port); item; item = receiveMessageOnPort(port)) handleMessage(item.message);
    for (const directory of temporaryDirectories) rmSync(directory, { recursive: true, force: true, maxRetries: 10 });
    throw error;
  } finally {
    signal?.removeEventListener("abort", onAbort);
    port.close();
  }
}
