import { ExplorerError } from "./explorer_error.js";

/** @import { CommandMessage, CommandResult, StartMessage, WorkerMessage } from "./protocol.js" */
/** @import { InputFile, Progress } from "./types.js" */

/**
 * @typedef {object} PendingCommand
 * @property {(result: CommandResult) => void} resolve
 * @property {(reason: unknown) => void} reject
 * @property {((progress: Omit<Progress, "totalBytes">) => void) | undefined} onProgress
 */

/** A worker with one instance of the module. Only termination can interrupt a command. */
export class CommandWorker {
  #worker;
  /** @type {PendingCommand[]} */
  #pendingCommands = [];
  /** @type {{reason: unknown} | undefined} */
  #termination;

  /**
   * @param {Worker} worker Runs worker.js.
   * @param {WebAssembly.Module} module
   * @param {InputFile[]} files
   */
  constructor(worker, module, files) {
    this.#worker = worker;
    worker.onmessage = (event) => this.#handleMessage(event.data);
    worker.onerror = worker.onmessageerror = () =>
      this.terminate(new ExplorerError("internal", "The browser could not run the verifier's worker."));
    worker.postMessage(/** @satisfies {StartMessage} */ ({ type: "start", module, files }));
  }

  /**
   * @param {Omit<CommandMessage, "type">} command
   * @param {PendingCommand["onProgress"]} [onProgress]
   * @returns {Promise<CommandResult>}
   */
  async runCommand(command, onProgress) {
    if (this.#termination) throw this.#termination.reason;
    return new Promise((resolve, reject) => {
      this.#worker.postMessage(/** @satisfies {CommandMessage} */ ({ type: "command", ...command }));
      this.#pendingCommands.push({ resolve, reject, onProgress });
    });
  }

  /**
   * Frees the worker, and rejects all pending and later commands with `reason`.
   * @param {unknown} [reason]
   */
  terminate(reason) {
    this.#termination ??= { reason };
    this.#worker.terminate();
    for (const command of this.#pendingCommands.splice(0)) command.reject(reason);
  }

  /** @param {WorkerMessage} message */
  #handleMessage(message) {
    if (message.type === "progress") this.#pendingCommands[0]?.onProgress?.(message);
    else if (message.type === "result") this.#pendingCommands.shift()?.resolve(message);
    else this.terminate(new ExplorerError("internal", message.message));
  }
}
