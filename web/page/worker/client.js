/** The explorer's interface to the verifier, which runs in workers. types.js documents its values. */

import { formatCriteriaOptions, formatOption, formatPeriodOptions } from "./command_arguments.js";
import { ExplorerError } from "./explorer_error.js";
import { Session } from "./session.js";

/**
 * @import { Body, Chart, ExportedFile, Filter, OpenRequest, Receipt, ReceiptLocation, Row, RowsPage, RowsRequest,
 *   Sample, SampleRequest, Summary, TaskOptions } from "./types.js"
 */

export { ExplorerError };

const CSV_MEDIA_TYPE = "text/csv;charset=utf-8";
/** @type {Body} */
const UNVERIFIED_BODY = { status: "unverified", text: null, decodedStrings: [], byteCount: 0, maskedCount: 0 };

/**
 * Returns the options that make a query of the index apply `filter`, after searching if necessary.
 * @param {Session} session
 * @param {Filter} filter
 * @param {TaskOptions} options
 */
async function resolveQueryOptions(session, filter, options) {
  const filterOptions = [...formatPeriodOptions(filter), ...formatCriteriaOptions(filter)];
  if (!filter.search) return filterOptions;
  return [...filterOptions, `--search-results=${await session.getSearchResults(filter.search, options)}`];
}

/**
 * Returns the `ardyn-audit` arguments that run `command` on the receipts that `filter` selects.
 * @param {Session} session
 * @param {string[]} command
 * @param {Filter} filter
 * @param {TaskOptions} options
 */
async function resolveAuditArguments(session, command, filter, options) {
  const period = await session.queryIndex(["period", ...formatPeriodOptions(filter)], options);
  return [
    ...command,
    ...formatPeriodOptions(period),
    ...formatCriteriaOptions(filter),
    ...(filter.search ? [`--grep=${filter.search}`] : []),
    ...session.trustOptions,
    "--",
    ...session.layout.evidencePaths,
  ];
}

/**
 * @param {SampleRequest} request
 * @param {"json" | "csv"} format
 */
function formatSampleCommand({ size, seed, groupBy }, format) {
  if (seed === "") throw new ExplorerError("sample", "the seed is empty");
  return ["sample", `--size=${size}`, `--seed=${seed}`, ...formatOption("by", groupBy), `--format=${format}`];
}

/**
 * Runs the `ardyn-audit` arguments `args`, and returns their output as the file `name`.
 * @param {Session} session
 * @param {{args: string[], name: string, mediaType: string}} file
 * @param {TaskOptions} options
 * @returns {Promise<ExportedFile>}
 */
async function exportOutput(session, { args, name, mediaType }, options) {
  const result = await session.runPass({ args, outputType: mediaType }, options);
  if (result.outputBlob?.size) return { name, blob: result.outputBlob, command: args };
  if (result.exitStatus === 1 || /Nothing was written/.test(result.errorText)) {
    throw new ExplorerError("evidence", "Nothing was saved, because the evidence does not pass verification.");
  }
  throw session.createError(result, "evidence");
}

/**
 * Every method rejects with an `ExplorerError`, or with an AbortError if its signal aborts or another
 * input is opened. Methods that read the input again reject if it has changed.
 */
export class ExplorerClient {
  #createWorker;
  #module;
  /** @type {Session | undefined} */
  #session;

  /**
   * @param {object} options
   * @param {() => Worker} options.createWorker Starts worker.js. It is called once for each pass.
   * @param {Uint8Array<ArrayBuffer>} options.wasm The content of explorer.wasm.
   */
  constructor({ createWorker, wasm }) {
    this.#createWorker = createWorker;
    this.#module = WebAssembly.compile(wasm).catch((error) => {
      throw new ExplorerError("internal", `This browser cannot run the verifier (${String(error)}).`);
    });
  }

  /**
   * Discards the previous input, and verifies `request`.
   * @param {OpenRequest} request
   * @param {TaskOptions} options
   * @returns {Promise<Summary>}
   */
  async open(request, options = {}) {
    this.close();
    const session = new Session(this.#createWorker, this.#module, request);
    this.#session = session;
    try {
      return await session.openIndex(request, options);
    } catch (error) {
      session.close();
      throw error;
    }
  }

  /** Cancels every task, and frees the result. */
  close() {
    this.#session?.close();
    this.#session = undefined;
  }

  /**
   * @param {RowsRequest} request
   * @param {TaskOptions} options
   * @returns {Promise<RowsPage>}
   */
  async getRows({ filter = {}, sort, offset, limit }, options = {}) {
    const session = this.#getSession();
    const sortOptions = [...formatOption("sort", sort?.column), ...(sort?.descending ? ["--descending"] : [])];
    const filterOptions = await resolveQueryOptions(session, filter, options);
    return session.queryIndex(
      ["rows", `--offset=${offset}`, `--limit=${limit}`, ...sortOptions, ...filterOptions],
      options,
    );
  }

  /**
   * @param {{filter?: Filter, maxBuckets: number}} request `maxBuckets` is from 2 to 1000.
   * @param {TaskOptions} options
   * @returns {Promise<Chart>}
   */
  async getChart({ filter = {}, maxBuckets }, options = {}) {
    const session = this.#getSession();
    const filterOptions = await resolveQueryOptions(session, filter, options);
    return session.queryIndex(["chart", `--max-buckets=${maxBuckets}`, ...filterOptions], options);
  }

  /**
   * Reads the receipt from the input again, and checks it against the hashes that were verified.
   * @param {number} rowIndex
   * @param {TaskOptions} options
   * @returns {Promise<Receipt>}
   */
  async getReceipt(rowIndex, options = {}) {
    const session = this.#getSession();
    /** @type {ReceiptLocation} */
    const { row, locator, path, start, labels, toolDefinition } = await session.queryIndex(
      ["locate", `--row=${rowIndex}`],
      options,
    );
    const blob = session.layout.files.find((file) => file.path === path)?.blob ?? new Blob();
    const { offset, skippedLines } = start?.textSize === blob.size ? start : { offset: 0, skippedLines: 0 };
    const args = ["read", `--skipped-lines=${skippedLines}`, "--", locator, path];
    const result = await session.runPass({ args }, options, [{ path, blob: blob.slice(offset) }]);
    /** @type {Omit<Receipt, "row" | "toolDefinition"> & Pick<Row, "verdict" | "verdictLabel">} */
    const { verdict, verdictLabel, ...details } = session.parseResult(result, "input");
    const signer = session.signers.find(({ fingerprint }) => fingerprint === details.signer.fingerprint);
    return {
      ...details,
      row: { ...row, verdict, verdictLabel },
      signer: { ...details.signer, name: signer?.name ?? null, entryCount: signer?.entryCount ?? 0 },
      fields: [
        ...(row.witnessed === null ? [] : [{ label: "Witnessed", value: row.witnessed }]),
        ...details.fields,
        ...(labels === null ? [] : [{ label: "Labels", value: labels }]),
      ],
      // The contract digest of a receipt that fails verification is only a claim.
      toolDefinition: details.isVerified ? toolDefinition : UNVERIFIED_BODY,
    };
  }

  /**
   * Runs `ardyn-audit sample`.
   * @param {SampleRequest} request
   * @param {TaskOptions} options
   * @returns {Promise<Sample>}
   */
  async drawSample(request, options = {}) {
    const session = this.#getSession();
    const command = formatSampleCommand(request, "json");
    const args = await resolveAuditArguments(session, command, request.filter ?? {}, options);
    /**
     * @type {{receipts: {id: string, line: number, source: string, verdict: string}[],
     *   population: {size: number, digest: string}}}
     */
    const { receipts, population } = session.parseResult(await session.runPass({ args }, options), "sample");
    const keys = receipts.map(({ id, line, source }) => `${id}:${line}:${source}`);
    /** @type {Row[]} */
    const rows = await session.queryIndex(["find", "--", ...keys], options);
    return {
      // The command verifies each sampled entry's own signature, which the first pass may not have done.
      rows: rows.map((row, index) =>
        receipts[index]?.verdict === "INVALID" ? { ...row, verdict: "INVALID", verdictLabel: "INVALID" } : row,
      ),
      populationSize: population.size,
      populationDigest: population.digest,
    };
  }

  /**
   * Runs `ardyn-audit sample --format csv`.
   * @param {SampleRequest} request
   * @param {TaskOptions} options
   */
  async exportSampleCsv(request, options = {}) {
    const session = this.#getSession();
    const command = formatSampleCommand(request, "csv");
    const args = await resolveAuditArguments(session, command, request.filter ?? {}, options);
    return exportOutput(session, { args, name: "sample.csv", mediaType: CSV_MEDIA_TYPE }, options);
  }

  /**
   * Runs `ardyn-audit list --format csv`, whose rows are in input order.
   * @param {{filter?: Filter, withContent?: boolean}} request
   * @param {TaskOptions} options
   */
  async exportCsv({ filter = {}, withContent }, options = {}) {
    const session = this.#getSession();
    const command = ["list", "--format=csv", ...(withContent ? ["--content"] : [])];
    const args = await resolveAuditArguments(session, command, filter, options);
    return exportOutput(session, { args, name: "receipts.csv", mediaType: CSV_MEDIA_TYPE }, options);
  }

  /**
   * Runs `ardyn-audit report`.
   * @param {{filter?: Filter, withContent?: boolean}} request
   * @param {TaskOptions} options
   */
  async exportReport({ filter = {}, withContent }, options = {}) {
    const session = this.#getSession();
    const command = ["report", "--output=-", ...(withContent ? ["--content"] : [])];
    const args = await resolveAuditArguments(session, command, filter, options);
    return exportOutput(session, { args, name: "report.html", mediaType: "text/html;charset=utf-8" }, options);
  }

  /**
   * Runs `ardyn-audit export`, which refuses evidence that fails verification.
   * @param {number} rowIndex
   * @param {TaskOptions} options
   */
  async exportReceipt(rowIndex, options = {}) {
    const session = this.#getSession();
    /** @type {ReceiptLocation} */
    const { row } = await session.queryIndex(["locate", `--row=${rowIndex}`], options);
    const args = await resolveAuditArguments(session, ["export", row.id], {}, options);
    return exportOutput(session, { args, name: `receipt-${row.id}.json`, mediaType: "application/json" }, options);
  }

  #getSession() {
    if (!this.#session) throw new ExplorerError("internal", "No evidence is open.");
    return this.#session;
  }
}
