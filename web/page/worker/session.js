import { formatPeriodOptions, formatTrustOptions } from "./command_arguments.js";
import { CommandWorker } from "./command_worker.js";
import { ExplorerError } from "./explorer_error.js";
import { createInputLayout } from "./input_paths.js";

/** @import { CommandMessage, CommandResult } from "./protocol.js" */
/** @import { ErrorField, InputFile, OpenRequest, Progress, Summary, TaskOptions } from "./types.js" */

/**
 * A search pass, which the table and the chart share.
 * @typedef {object} Search
 * @property {string} text
 * @property {Promise<string>} results
 * @property {boolean} isFinished
 * @property {AbortController} controller
 * @property {Set<TaskOptions>} subscribers
 */

/**
 * Returns `promise`, rejected as soon as `signal` aborts.
 * @template T
 * @param {Promise<T>} promise
 * @param {AbortSignal} signal
 * @returns {Promise<T>}
 */
function rejectOnAbort(promise, signal) {
  return new Promise((resolve, reject) => {
    const onAbort = () => reject(signal.reason);
    if (signal.aborted) onAbort();
    signal.addEventListener("abort", onAbort);
    promise.then(resolve, reject).finally(() => signal.removeEventListener("abort", onAbort));
  });
}

/** One input with its settings. One worker holds its index, and each later pass has its own worker. */
export class Session {
  #createWorker;
  #module;
  #controller = new AbortController();
  /** @type {CommandWorker | undefined} */
  #indexWorker;
  /** @type {string | null} */
  #inputDigest = null;
  /** @type {string | null} The summary reports this file as not checked. */
  #unreadablePath = null;
  /** @type {Search | undefined} */
  #search;

  /**
   * @param {() => Worker} createWorker
   * @param {Promise<WebAssembly.Module>} module
   * @param {OpenRequest} request
   */
  constructor(createWorker, module, request) {
    this.#createWorker = createWorker;
    this.#module = module;
    this.layout = createInputLayout(request);
    this.trustOptions = formatTrustOptions({ ...this.layout, maxDelay: request.maxDelay });
    /** @type {Summary["signers"]} */
    this.signers = [];
  }

  /**
   * @param {OpenRequest} request
   * @param {TaskOptions} options
   * @returns {Promise<Summary>}
   */
  async openIndex(request, options) {
    const { files, evidencePaths } = this.layout;
    if (evidencePaths.length === 0) throw new ExplorerError("evidence", "The input contains no file.");
    const signal = this.#combineSignals(options);
    const args = ["open", ...this.trustOptions, ...formatPeriodOptions(request), "--", ...evidencePaths];
    const module = await rejectOnAbort(this.#module, signal);
    signal.throwIfAborted();
    this.#indexWorker = new CommandWorker(this.#createWorker(), module, files);
    const result = await rejectOnAbort(
      this.#indexWorker.runCommand({ args }, this.#createProgressHandler(files, options)),
      signal,
    );
    /** @type {Summary} */
    const summary = this.parseResult(result, "internal");
    this.#inputDigest = result.inputDigest;
    this.#unreadablePath = result.unreadablePath;
    this.signers = summary.signers;
    return summary;
  }

  /**
   * Runs the command `args` on the index, and returns its JSON output.
   * @param {string[]} args
   * @param {TaskOptions} options
   */
  async queryIndex(args, options) {
    const signal = this.#combineSignals(options);
    signal.throwIfAborted();
    if (!this.#indexWorker) throw new ExplorerError("internal", "No evidence is open.");
    return this.parseResult(await rejectOnAbort(this.#indexWorker.runCommand({ args }), signal), "internal");
  }

  /**
   * Runs `command`, which reads `files` again, in a new worker. Rejects if the input has changed.
   * @param {Omit<CommandMessage, "type">} command
   * @param {TaskOptions} options
   * @param {InputFile[]} files
   */
  async runPass(command, options, files = this.layout.files) {
    const signal = this.#combineSignals(options);
    const module = await this.#module;
    signal.throwIfAborted();
    const worker = new CommandWorker(this.#createWorker(), module, files);
    const result = await rejectOnAbort(
      worker.runCommand(command, this.#createProgressHandler(files, options)),
      signal,
    ).finally(() => worker.terminate());
    if (result.unreadablePath !== null && result.unreadablePath !== this.#unreadablePath) {
      throw new ExplorerError(
        "input",
        `${result.unreadablePath} cannot be read: it may have been changed or removed. Open the evidence again.`,
      );
    }
    if (result.inputDigest !== null && result.inputDigest !== this.#inputDigest) {
      throw new ExplorerError("input", "The evidence has changed since it was verified. Open it again.");
    }
    return result;
  }

  /**
   * Returns the output of the `search` command for `text`. The last search is cached. It is
   * cancelled when every task that waits for it has been cancelled.
   * @param {string} text
   * @param {TaskOptions} options
   */
  async getSearchResults(text, options) {
    const search = this.#search?.text === text ? this.#search : this.#startSearch(text);
    const subscriber = { ...options };
    search.subscribers.add(subscriber);
    try {
      return await rejectOnAbort(search.results, this.#combineSignals(options));
    } finally {
      search.subscribers.delete(subscriber);
      if (search.subscribers.size === 0 && !search.isFinished) {
        search.controller.abort();
        if (this.#search === search) this.#search = undefined;
      }
    }
  }

  /**
   * Returns the JSON output of a command, or throws its error.
   * @param {CommandResult} result
   * @param {ErrorField} defaultField
   */
  parseResult(result, defaultField) {
    if (result.outputText === "") throw this.createError(result, defaultField);
    return JSON.parse(result.outputText);
  }

  /**
   * Returns the first error that a command printed, attributed to the option or file that it names.
   * @param {CommandResult} result
   * @param {ErrorField} defaultField
   */
  createError({ errorText }, defaultField) {
    const message = errorText.replace(/\n.*/s, "").replace(/^ardyn-audit: /, "");
    const { keyPaths, policyPath } = this.layout;
    const [, optionName, cause = ""] = /^--(since|until|size|max-delay): (.*)/.exec(message) ?? [];
    if (optionName === "since" || optionName === "until") return new ExplorerError(optionName, cause);
    if (optionName === "max-delay") return new ExplorerError("maxDelay", cause);
    if (optionName === "size") return new ExplorerError("sample", `sample size: ${cause}`);
    if (message.startsWith("the period is empty")) {
      return new ExplorerError("until", "the period is empty: its end is exclusive, and must be after its start");
    }
    if (policyPath !== undefined && message.startsWith(`${policyPath}:`)) {
      return new ExplorerError("witnessPolicy", message);
    }
    return new ExplorerError(keyPaths.some((path) => message.startsWith(`${path}:`)) ? "keys" : defaultField, message);
  }

  /** Cancels every task, and frees the index. */
  close() {
    this.#controller.abort();
    this.#indexWorker?.terminate(this.#controller.signal.reason);
  }

  /** @param {string} text */
  #startSearch(text) {
    const controller = new AbortController();
    /** @type {Set<TaskOptions>} */
    const subscribers = new Set();
    const { keyPaths, evidencePaths } = this.layout;
    const trustOptions = formatTrustOptions({ keyPaths });
    const pass = this.runPass(
      { args: ["search", `--grep=${text}`, ...trustOptions, "--", ...evidencePaths] },
      {
        signal: controller.signal,
        onProgress: (progress) => subscribers.forEach(({ onProgress }) => onProgress?.(progress)),
      },
    );
    const results = pass.then((result) => {
      /** @type {string} */
      const output = this.parseResult(result, "search");
      search.isFinished = true;
      return output;
    });
    /** @type {Search} */
    const search = { text, results, isFinished: false, controller, subscribers };
    this.#search = search;
    return search;
  }

  /** @param {TaskOptions} options */
  #combineSignals({ signal }) {
    return signal ? AbortSignal.any([signal, this.#controller.signal]) : this.#controller.signal;
  }

  /**
   * @param {InputFile[]} files
   * @param {TaskOptions} options
   */
  #createProgressHandler(files, { onProgress }) {
    const totalBytes = files.reduce((total, { blob }) => total + blob.size, 0);
    /** @param {Omit<Progress, "totalBytes">} progress */
    return ({ readBytes, receiptCount }) =>
      onProgress?.({ readBytes: Math.min(readBytes, totalBytes), totalBytes, receiptCount });
  }
}
