/** The file system of the computer that runs Node.js. */
import nodeFs from "node:fs";
import nodePath from "node:path";
import { isatty } from "node:tty";

import { decodeFileName, encodeFileName } from "../runtime/file_names.js";
import { FileType, SystemError } from "../runtime/file_system.js";
import { PathSyntax } from "./path_syntax.js";

/** @import { FileStatus, FileSystem, OpenFile, OpenOptions } from "../runtime/file_system.js" */

const RETRY_INTERVAL_MS = 2;
/** An edit holds the lock for one small write, so a lock that lasts this long was abandoned. */
const LOCK_TIMEOUT_MS = 10_000;
const LOCK_NAME = ".ardyn-lock";
const STANDARD_STREAM_PATHS = ["/dev/stdin", "/dev/stdout", "/dev/stderr"];

/** @param {unknown} error */
function getErrorCode(error) {
  return /** @type {{code?: string}} */ (error).code;
}

/**
 * Calls `operation` until it stops failing with `errorCode`, or throws EBUSY after `timeoutMs`.
 * @template Result
 * @param {string} errorCode
 * @param {() => Result} operation
 * @param {number} timeoutMs
 */
function retryOnError(errorCode, operation, timeoutMs = Infinity) {
  for (let waitedMs = 0; waitedMs < timeoutMs; waitedMs += RETRY_INTERVAL_MS) {
    try {
      return operation();
    } catch (error) {
      if (getErrorCode(error) !== errorCode) throw error;
    }
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, RETRY_INTERVAL_MS);
  }
  throw new SystemError("EBUSY");
}

/**
 * @param {nodeFs.BigIntStats} stats
 * @returns {FileStatus}
 */
function convertStatus({ dev, ino, size, mode, uid, gid }) {
  return { device: dev, inode: ino, size, mode: Number(mode), owner: Number(uid), group: Number(gid) };
}

/** @param {nodeFs.Dirent<Buffer>} entry */
function getEntryType(entry) {
  if (entry.isFile()) return FileType.REGULAR;
  return entry.isDirectory() ? FileType.DIRECTORY : 0;
}

/** @implements {FileSystem} */
export class NodeFileSystem {
  userId = process.geteuid?.() ?? 0;
  #fs;
  #syntax;
  #onTemporaryDirectory;

  /**
   * @param {object} options
   * @param {(path: string) => void} [options.onTemporaryDirectory] Receives each before it is created.
   * @param {typeof nodeFs} [options.fs]
   * @param {import("./path_syntax.js").PlatformPath} [options.path] The syntax of the paths that `fs` takes.
   */
  constructor({ onTemporaryDirectory, fs = nodeFs, path = nodePath } = {}) {
    this.#fs = fs;
    this.#syntax = new PathSyntax(path);
    this.#onTemporaryDirectory = onTemporaryDirectory;
  }

  /** @param {string} modulePath */
  #toHostPath(modulePath) {
    const path = this.#syntax.toHostPath(modulePath);
    return path.isWellFormed() ? path : Buffer.from(encodeFileName(path));
  }

  /**
   * Returns the descriptor `fd` as a file without a `close` method.
   * @param {number} fd
   * @returns {OpenFile}
   */
  wrapDescriptor(fd) {
    const fs = this.#fs;
    return {
      getStatus: () => convertStatus(fs.fstatSync(fd, { bigint: true })),
      // Another process that shares a pipe or a terminal may have made it non-blocking.
      read(destination, position) {
        try {
          return retryOnError("EAGAIN", () => fs.readSync(fd, destination, 0, destination.length, position));
        } catch (error) {
          // Windows reports the end of a pipe as an error.
          if (getErrorCode(error) === "EOF") return 0;
          throw error;
        }
      },
      write: (source, position) => retryOnError("EAGAIN", () => fs.writeSync(fd, source, 0, source.length, position)),
      isTerminal: () => isatty(fd),
      sync: () => fs.fsyncSync(fd),
      truncate: (size) => fs.ftruncateSync(fd, size),
      setMode: (mode) => fs.fchmodSync(fd, mode),
      setOwner: (owner, group) => fs.fchownSync(fd, owner, group),
    };
  }

  /** @param {OpenOptions} options */
  #getOpenFlags(options) {
    const { constants } = this.#fs;
    const writeFlags = options.read ? constants.O_RDWR : constants.O_WRONLY;
    // Windows lacks some of the constants, and `|` treats undefined as 0.
    return (
      (options.write ? writeFlags : constants.O_RDONLY) |
      (options.append ? constants.O_APPEND : 0) |
      (options.create ? constants.O_CREAT : 0) |
      (options.exclusive ? constants.O_EXCL : 0) |
      (options.truncate ? constants.O_TRUNC : 0) |
      (options.followsLink ? 0 : constants.O_NOFOLLOW) |
      (options.nonBlocking ? constants.O_NONBLOCK : 0) |
      constants.O_NOCTTY
    );
  }

  /** @type {FileSystem["open"]} */
  open(path, options) {
    const fs = this.#fs;
    if (this.#syntax.isWindows && STANDARD_STREAM_PATHS.includes(path))
      return this.wrapDescriptor(STANDARD_STREAM_PATHS.indexOf(path));
    const hostPath = this.#toHostPath(path);
    const fd = fs.openSync(hostPath, this.#getOpenFlags(options), 0o600);
    const lockPath = this.#toHostPath(`${path}/${LOCK_NAME}`);
    let isLocked = false;
    return {
      ...this.wrapDescriptor(fd),
      ...(this.#syntax.isWindows && !options.write && { sync: () => this.#syncWithWriteAccess(hostPath) }),
      list: () =>
        fs
          .readdirSync(hostPath, { withFileTypes: true, encoding: "buffer" })
          .map((entry) => ({ name: decodeFileName(entry.name), type: getEntryType(entry) })),
      // Node.js has no flock().
      lock() {
        retryOnError("EEXIST", () => fs.mkdirSync(lockPath), LOCK_TIMEOUT_MS);
        isLocked = true;
      },
      close() {
        fs.closeSync(fd);
        if (isLocked) fs.rmdirSync(lockPath);
      },
    };
  }

  /**
   * Windows flushes a file only through a writable handle, and cannot flush a directory.
   * @param {string | Buffer} hostPath
   */
  #syncWithWriteAccess(hostPath) {
    if (this.#fs.statSync(hostPath).isDirectory()) return;
    const fd = this.#fs.openSync(hostPath, this.#fs.constants.O_RDWR);
    try {
      this.#fs.fsyncSync(fd);
    } finally {
      this.#fs.closeSync(fd);
    }
  }

  /** @type {FileSystem["getStatus"]} */
  getStatus(path, followsLink) {
    const hostPath = this.#toHostPath(path);
    return convertStatus(
      followsLink ? this.#fs.statSync(hostPath, { bigint: true }) : this.#fs.lstatSync(hostPath, { bigint: true }),
    );
  }

  /** @param {string} path */
  resolvePath(path) {
    return this.#syntax.toModulePath(decodeFileName(this.#fs.realpathSync.native(this.#toHostPath(path), "buffer")));
  }

  /** @param {string} path */
  getParent(path) {
    return this.#syntax.getParent(path);
  }

  /** @param {string} path */
  normalizeSeparators(path) {
    return this.#syntax.normalizeSeparators(path);
  }

  /** @param {string} path */
  getType(path) {
    return this.#fs.statfsSync(this.#toHostPath(path)).type;
  }

  /** @type {NonNullable<FileSystem["checkAccess"]>} */
  checkAccess(path, mode) {
    this.#fs.accessSync(this.#toHostPath(path), mode);
  }

  /** @param {string} path */
  createDirectory(path) {
    this.#fs.mkdirSync(this.#toHostPath(path), 0o700);
  }

  /** @param {string} path */
  createTemporaryDirectory(path) {
    const hostPath = this.#syntax.toHostPath(path);
    // A directory that exists must not be reported, because the receiver may remove it.
    if (this.#fs.existsSync(hostPath)) throw new SystemError("EEXIST");
    this.#onTemporaryDirectory?.(hostPath);
    this.createDirectory(path);
  }

  /** @param {string} path */
  removeDirectory(path) {
    this.#fs.rmdirSync(this.#toHostPath(path));
  }

  /** @param {string} path */
  removeFile(path) {
    this.#fs.unlinkSync(this.#toHostPath(path));
  }

  /** @type {NonNullable<FileSystem["rename"]>} */
  rename(oldPath, newPath) {
    const destination = this.#toHostPath(newPath);
    // Unlike POSIX, Windows does not replace an empty directory.
    if (this.#syntax.isWindows && this.#fs.lstatSync(destination, { throwIfNoEntry: false })?.isDirectory())
      this.#fs.rmdirSync(destination);
    this.#fs.renameSync(this.#toHostPath(oldPath), destination);
  }
}
