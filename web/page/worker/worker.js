/** The worker: runs commands in one instance of explorer.wasm. protocol.js defines its messages. */
import { BlobFileSystem } from "../../runtime/blob_file_system.js";
import { createOutputStream } from "../../runtime/file_system.js";
import { instantiateModule } from "../../runtime/host.js";

/** @import { FileSystem } from "../../runtime/file_system.js" */
/** @import { CommandMessage, StartMessage, WorkerMessage } from "./protocol.js" */

const PROGRESS_INTERVAL_MS = 50;
/** Output is moved into a Blob at this size, because the browser can keep a Blob outside the worker. */
const OUTPUT_CHUNK_BYTES = 8 * 1024 * 1024;
const GARBAGE_INTERVAL_BYTES = 4 * 1024 * 1024;
const MEMORY_PRESSURE_BYTES = 8 * GARBAGE_INTERVAL_BYTES;

/** Collects an output stream of the module. */
class OutputCollector {
  /** @type {Blob[]} */
  #blobs = [];
  /** @type {Uint8Array<ArrayBuffer>[]} */
  #chunks = [];
  #chunkBytes = 0;
  isBlob = false;

  stream = createOutputStream((bytes) => {
    this.#chunks.push(bytes);
    this.#chunkBytes += bytes.length;
    if (this.isBlob && this.#chunkBytes >= OUTPUT_CHUNK_BYTES) this.#blobs.push(new Blob(this.#takeChunks()));
  });

  takeText() {
    const decoder = new TextDecoder();
    return this.#takeChunks()
      .map((bytes) => decoder.decode(bytes, { stream: true }))
      .join("");
  }

  /** @param {string} type */
  takeBlob(type) {
    return new Blob([...this.#blobs.splice(0), ...this.#takeChunks()], { type });
  }

  #takeChunks() {
    this.#chunkBytes = 0;
    return this.#chunks.splice(0);
  }
}

/** Remembers a failed read, which the module reports like corrupt evidence, and limits the garbage of reads. */
class MonitoredFileSystem extends BlobFileSystem {
  /** @type {string | null} */
  unreadablePath = null;
  #garbageBytes = 0;
  /** Never accessed, so it occupies no physical memory. */
  memoryPressure = new ArrayBuffer(0);

  /**
   * While the worker does not yield, Chromium frees the buffers of earlier reads only when they total
   * hundreds of MiB. Allocating a larger buffer makes it collect them sooner.
   * @param {number} byteCount
   */
  #countGarbage(byteCount) {
    this.#garbageBytes += byteCount;
    if (this.#garbageBytes < GARBAGE_INTERVAL_BYTES) return;
    this.#garbageBytes = 0;
    this.memoryPressure = new ArrayBuffer(MEMORY_PRESSURE_BYTES);
  }

  /**
   * @override
   * @type {FileSystem["open"]}
   */
  open(path, options) {
    const file = super.open(path, options);
    const { read } = file;
    if (!read) return file;
    return {
      ...file,
      read: (destination, position) => {
        try {
          const byteCount = read(destination, position);
          this.#countGarbage(byteCount);
          return byteCount;
        } catch (error) {
          this.unreadablePath ??= path;
          throw error;
        }
      },
    };
  }
}

/** @param {WorkerMessage} message */
function sendMessage(message) {
  postMessage(message);
}

const stdout = new OutputCollector();
const stderr = new OutputCollector();

/**
 * Instantiates the module, and returns a function that runs one command in it.
 * @param {StartMessage} message
 */
async function startModule({ module, files }) {
  const fileSystem = new MonitoredFileSystem();
  for (const { path, blob } of files) fileSystem.addFile(path, blob);
  let lastProgressMs = -Infinity;
  /** @type {string | null} */
  let inputDigest = null;
  const explorer = {
    /** @type {(readBytes: number, receiptCount: number) => void} */
    reportProgress(readBytes, receiptCount) {
      if (performance.now() - lastProgressMs < PROGRESS_INTERVAL_MS) return;
      lastProgressMs = performance.now();
      sendMessage({ type: "progress", readBytes, receiptCount });
    },
    /** @type {(address: number, length: number) => void} */
    reportInputDigest(address, length) {
      inputDigest = new TextDecoder().decode(memory.getBytes(address, length));
    },
  };
  // The environment is empty: with HOME, the module would look for trusted keys among the evidence.
  const { exports, memory } = await instantiateModule(module, {
    fileSystem,
    stdout: stdout.stream,
    stderr: stderr.stream,
    imports: { explorer },
  });
  const reserveCommandLine = /** @type {(size: number) => number} */ (exports.explorer_reserve_command_line);
  const execute = /** @type {() => number} */ (exports.explorer_execute);

  /** @param {CommandMessage} command */
  return ({ args, outputType }) => {
    const argv = ["ardyn-audit", ...args].map((argument) => argument.toWellFormed());
    const commandLine = new TextEncoder().encode(JSON.stringify(argv));
    memory.getBytes(reserveCommandLine(commandLine.length), commandLine.length).set(commandLine);
    stdout.isBlob = outputType !== undefined;
    inputDigest = null;
    const exitStatus = execute();
    sendMessage({
      type: "result",
      exitStatus,
      outputBlob: outputType === undefined ? null : stdout.takeBlob(outputType),
      outputText: stdout.takeText(),
      errorText: stderr.takeText(),
      inputDigest,
      unreadablePath: fileSystem.unreadablePath,
    });
  };
}

/** @param {unknown} error A trap, a call of exit(), or a failed allocation of the browser. */
function reportCrash(error) {
  const isOutOfMemory = error instanceof RangeError || stderr.takeText().includes("out of memory");
  sendMessage({
    type: "crash",
    message: isOutOfMemory
      ? "The browser has too little memory for this evidence. Open less of it, or use the ardyn-verify command."
      : `The verifier stopped without a result (${String(error)}).`,
  });
  close();
}

/** @type {ReturnType<typeof startModule> | undefined} */
let starting;

addEventListener("message", (/** @type {MessageEvent<StartMessage | CommandMessage>} */ { data }) => {
  if (data.type === "start") starting = startModule(data);
  else starting?.then((runCommand) => runCommand(data)).catch(reportCrash);
});
addEventListener("messageerror", () => reportCrash("the browser did not deliver a message to the worker"));
