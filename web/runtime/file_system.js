/** The interface through which a module reaches files, and the error that its methods throw. */

/**
 * @typedef {object} FileStatus
 * @property {bigint} device
 * @property {bigint} inode With `device`, identifies the file.
 * @property {bigint} size
 * @property {number} mode The file type and the permissions, as in POSIX `st_mode`.
 * @property {number} owner
 * @property {number} group
 */

/**
 * @typedef {object} DirectoryEntry
 * @property {string} name
 * @property {number} type One of `FileType`, or 0 if it is unknown.
 */

/**
 * @typedef {object} OpenOptions
 * @property {boolean} read
 * @property {boolean} write
 * @property {boolean} append
 * @property {boolean} create A new file is accessible to its owner only.
 * @property {boolean} exclusive
 * @property {boolean} truncate
 * @property {boolean} followsLink
 * @property {boolean} nonBlocking Whether opening a FIFO returns without waiting for its peer.
 */

/**
 * An open file, directory or stream. An absent method fails with ENOTSUP. A `position` of null
 * stands for the stream's own position. The arrays are views of the module's memory, and are valid
 * only during the call.
 * @typedef {object} OpenFile
 * @property {() => FileStatus} getStatus
 * @property {(destination: Uint8Array, position: number | null) => number} [read] Returns 0 at the end.
 * @property {(source: Uint8Array, position: number | null) => number} [write]
 * @property {() => DirectoryEntry[]} [list] Omits "." and "..".
 * @property {() => boolean} [isTerminal]
 * @property {() => void} [sync]
 * @property {(size: number) => void} [truncate]
 * @property {(mode: number) => void} [setMode]
 * @property {(owner: number, group: number) => void} [setOwner]
 * @property {() => void} [lock] Waits for an exclusive lock on a directory, until `close`.
 * @property {() => void} [close]
 */

/**
 * All methods are synchronous, and fail by throwing an error whose `code` is an errno name such as
 * "ENOENT". An absent method fails with EROFS, unless its description says otherwise.
 * @typedef {object} FileSystem
 * @property {(path: string, options: OpenOptions) => OpenFile} open
 * @property {(path: string, followsLink: boolean) => FileStatus} getStatus
 * @property {(path: string) => string} resolvePath Returns an absolute path without links, separated by "/".
 * @property {(path: string) => string} getParent Like POSIX dirname().
 * @property {(path: string) => string} [normalizeSeparators] If absent, "/" is the only separator.
 * @property {(path: string) => number} [getType] Returns `statfs.f_type`. If absent, 0.
 * @property {(path: string, mode: number) => void} [checkAccess]
 * @property {(path: string) => void} [createDirectory] It is accessible to its owner only.
 * @property {(path: string) => void} [createTemporaryDirectory]
 * @property {(path: string) => void} [removeDirectory]
 * @property {(path: string) => void} [removeFile]
 * @property {(oldPath: string, newPath: string) => void} [rename]
 * @property {number} [userId]
 */

/** The file type bits of `FileStatus.mode`. */
export const FileType = Object.freeze({
  MASK: 0o170000,
  FIFO: 0o010000,
  CHARACTER_DEVICE: 0o020000,
  DIRECTORY: 0o040000,
  BLOCK_DEVICE: 0o060000,
  REGULAR: 0o100000,
  LINK: 0o120000,
  SOCKET: 0o140000,
});

export class SystemError extends Error {
  /** @param {string} code An errno name, such as "ENOENT". */
  constructor(code) {
    super(code);
    this.code = code;
  }
}

/**
 * Returns a write-only stream for standard output or standard error.
 * @param {(bytes: Uint8Array<ArrayBuffer>) => void} onWrite Receives a copy of each write.
 * @returns {OpenFile}
 */
export function createOutputStream(onWrite) {
  return {
    getStatus: () => ({ device: 0n, inode: 0n, size: 0n, mode: FileType.FIFO, owner: 0, group: 0 }),
    write(source) {
      onWrite(source.slice());
      return source.length;
    },
  };
}
