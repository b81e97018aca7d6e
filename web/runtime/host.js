/**
 * The host of a module, for Node.js and for browsers: the part of WASI preview 1 that the modules
 * use, and the imports of web/platform/host.h. No import reaches the network or starts a program.
 */
import { createFileCalls } from "./file_calls.js";
import { encodeFileName } from "./file_names.js";
import { ModuleMemory } from "./module_memory.js";
import { getUtcOffset } from "./time_zones.js";

/** @import { FileSystem, OpenFile } from "./file_system.js" */
/**
 * @typedef {object} HostOptions
 * @property {FileSystem} fileSystem
 * @property {string[]} [args] The first is the program's name.
 * @property {Record<string, string | undefined>} [environment]
 * @property {OpenFile} [stdin] An absent stream is closed.
 * @property {OpenFile} [stdout]
 * @property {OpenFile} [stderr]
 * @property {(parts: Uint8Array[]) => string} [computeSha256] Returns hex. If absent, the module hashes.
 * @property {WebAssembly.Imports} [imports] Further imports, in modules of other names than "ardyn".
 */

const WASI_CLOCK_REALTIME = 0;
const WASI_EIO = 29;
const WASI_ENOSYS = 52;
/** @type {Record<string, number>} */
const WASI_ERROR_NUMBERS = {
  EACCES: 2,
  EAGAIN: 6,
  EBADF: 8,
  EBUSY: 10,
  EDQUOT: 19,
  EEXIST: 20,
  EFBIG: 22,
  EINVAL: 28,
  EISDIR: 31,
  ELOOP: 32,
  EMFILE: 33,
  EMLINK: 34,
  ENAMETOOLONG: 37,
  ENFILE: 41,
  ENODEV: 43,
  ENOENT: 44,
  ENOMEM: 48,
  ENOSPC: 51,
  ENOSYS: WASI_ENOSYS,
  ENOTDIR: 54,
  ENOTEMPTY: 55,
  ENOTSUP: 58,
  ENXIO: 60,
  EPERM: 63,
  EPIPE: 64,
  EROFS: 69,
  ESPIPE: 70,
  ESTALE: 72,
  ETXTBSY: 74,
  EXDEV: 75,
};

/** Unwinds the stack when the module calls exit(). */
export class ModuleExit extends Error {
  /** @param {number} status */
  constructor(status) {
    super(`the module exited with status ${status}`);
    this.status = status;
  }
}

/**
 * Makes each of `functions` return 0, or the errno value of the system error that it throws.
 * @param {Record<string, (...args: never[]) => void>} functions
 */
function convertErrors(functions) {
  return Object.fromEntries(
    Object.entries(functions).map(([name, implementation]) => [
      name,
      (/** @type {never[]} */ ...args) => {
        try {
          implementation(...args);
          return 0;
        } catch (error) {
          const code = /** @type {{code?: unknown}} */ (error).code;
          // Codes that start with ERR_ are Node.js's for a programming error.
          if (typeof code !== "string" || code.startsWith("ERR_")) throw error;
          return WASI_ERROR_NUMBERS[code] ?? WASI_EIO;
        }
      },
    ]),
  );
}

/**
 * Returns the two functions through which WASI passes the arguments or the environment.
 * @param {() => ModuleMemory} getMemory
 * @param {string[]} strings
 */
function createStringListCalls(getMemory, strings) {
  return {
    /** @type {(countOut: number, sizeOut: number) => void} */
    getSizes(countOut, sizeOut) {
      const size = strings.reduce((sum, text) => sum + encodeFileName(text).length + 1, 0);
      getMemory().writeUint32(countOut, strings.length);
      getMemory().writeUint32(sizeOut, size);
    },
    /** @type {(pointers: number, buffer: number) => void} */
    getStrings(pointers, buffer) {
      let address = buffer;
      for (const [index, text] of strings.entries()) {
        getMemory().writeUint32(pointers + 4 * index, address);
        address += getMemory().writeString(address, text);
      }
    },
  };
}

/**
 * @param {() => ModuleMemory} getMemory
 * @param {HostOptions} options
 */
function createProcessCalls(getMemory, { args = [], environment = {} }) {
  const argumentCalls = createStringListCalls(getMemory, args);
  const variables = Object.entries(environment).flatMap(([name, value]) =>
    value === undefined ? [] : [`${name}=${value}`],
  );
  const environmentCalls = createStringListCalls(getMemory, variables);
  return {
    args_sizes_get: argumentCalls.getSizes,
    args_get: argumentCalls.getStrings,
    environ_sizes_get: environmentCalls.getSizes,
    environ_get: environmentCalls.getStrings,
    /** @type {(clock: number, precision: bigint, out: number) => void} */
    clock_time_get(clock, _precision, out) {
      const milliseconds = clock === WASI_CLOCK_REALTIME ? Date.now() : performance.now();
      getMemory().writeUint64(out, BigInt(Math.round(milliseconds * 1000)) * 1000n);
    },
    /** @type {(buffer: number, length: number) => void} */
    random_get(buffer, length) {
      crypto.getRandomValues(getMemory().getBytes(buffer, length));
    },
    /** @param {number} status */
    proc_exit(status) {
      throw new ModuleExit(status);
    },
    fd_fdstat_set_flags() {},
  };
}

/**
 * Instantiates `module`, and initializes it if it is a reactor. An export that calls exit() throws
 * `ModuleExit`, and one that calls abort() throws `WebAssembly.RuntimeError`; the instance is
 * unusable after either.
 * @param {WebAssembly.Module} module
 * @param {HostOptions} options
 * @returns {Promise<{exports: WebAssembly.Exports, memory: ModuleMemory, closeFiles: () => void}>}
 */
export async function instantiateModule(module, options) {
  const getMemory = () => memory;
  const fileCalls = createFileCalls(getMemory, options.fileSystem, [options.stdin, options.stdout, options.stderr]);
  const { exports } = await WebAssembly.instantiate(module, {
    ...options.imports,
    wasi_snapshot_preview1: convertErrors({ ...fileCalls.wasi, ...createProcessCalls(getMemory, options) }),
    ardyn: {
      ...convertErrors({
        ...fileCalls.ardyn,
        /** @type {(zone: number, unixSeconds: bigint, out: number) => void} */
        get_utc_offset(zone, unixSeconds, out) {
          memory.writeUint32(out, getUtcOffset(zone === 0 ? undefined : memory.readString(zone), Number(unixSeconds)));
        },
      }),
      /** @type {(parts: number, count: number, out: number) => number} */
      compute_sha256(parts, count, out) {
        if (!options.computeSha256) return WASI_ENOSYS;
        const views = [];
        for (let part = parts; part < parts + 8 * count; part += 8)
          views.push(memory.getBytes(memory.readUint32(part), memory.readUint32(part + 4)));
        memory.writeAscii(out, options.computeSha256(views));
        return 0;
      },
    },
  });
  const memory = new ModuleMemory(/** @type {WebAssembly.Memory} */ (exports.memory));
  if (typeof exports._initialize === "function") exports._initialize();
  return { exports, memory, closeFiles: fileCalls.closeAll };
}

/**
 * Runs the main() of `module`, and returns its exit status.
 * @param {WebAssembly.Module} module
 * @param {HostOptions} options
 */
export async function runModule(module, options) {
  const { exports, closeFiles } = await instantiateModule(module, options);
  try {
    /** @type {() => void} */ (exports._start)();
    return 0;
  } catch (error) {
    if (error instanceof ModuleExit) return error.status;
    throw error;
  } finally {
    closeFiles();
  }
}
