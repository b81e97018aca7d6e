/** The imports that operate on files: those of WASI, and those of web/platform/host.h. */
import { encodeFileName, decodeFileName } from "./file_names.js";
import { FileType, SystemError } from "./file_system.js";

/** @import { DirectoryEntry, FileSystem, OpenFile } from "./file_system.js" */
/** @import { ModuleMemory } from "./module_memory.js" */
/**
 * @typedef {object} Descriptor
 * @property {OpenFile} file
 * @property {number} type One of `FileType`.
 * @property {number | null} position An index for a directory, and null if `file` cannot seek.
 * @property {string} [path]
 * @property {DirectoryEntry[]} [entries]
 */

/** HOST_WORKING_DIRECTORY_FD in web/platform/host.h. */
const WORKING_DIRECTORY_FD = 3;
const WasiOpenFlag = { CREATE: 1, DIRECTORY: 2, EXCLUSIVE: 4, TRUNCATE: 8 };
const WasiDescriptorFlag = { APPEND: 1, NON_BLOCKING: 4 };
const WasiRight = { READ: 1n << 1n, SEEK: 1n << 2n, TELL: 1n << 5n, WRITE: 1n << 6n, ALL: (1n << 30n) - 1n };
const WASI_DIRENT_BYTES = 24;
/** @type {Record<number, number>} */
const WASI_FILE_TYPES = {
  [FileType.BLOCK_DEVICE]: 1,
  [FileType.CHARACTER_DEVICE]: 2,
  [FileType.DIRECTORY]: 3,
  [FileType.REGULAR]: 4,
  [FileType.FIFO]: 6,
  [FileType.SOCKET]: 6,
  [FileType.LINK]: 7,
};

/**
 * Returns the method `name` of `target`, or throws `errorCode` if it is absent.
 * @template {object} Target
 * @template {keyof Target} Name
 * @param {Target} target
 * @param {Name} name
 * @param {string} errorCode
 * @returns {NonNullable<Target[Name]>}
 */
function getMethod(target, name, errorCode) {
  const method = target[name];
  if (typeof method !== "function") throw new SystemError(errorCode);
  return method.bind(target);
}

/**
 * Each function throws a `SystemError` on failure.
 * @param {() => ModuleMemory} getMemory
 * @param {FileSystem} fileSystem
 * @param {(OpenFile | undefined)[]} standardStreams
 */
export function createFileCalls(getMemory, fileSystem, standardStreams) {
  /** @type {(Descriptor | undefined)[]} */
  const descriptors = standardStreams.map(
    (file) => file && { file, type: file.getStatus().mode & FileType.MASK, position: null },
  );
  descriptors[WORKING_DIRECTORY_FD] = {
    file: { getStatus: () => fileSystem.getStatus(".", true) },
    type: FileType.DIRECTORY,
    position: 0,
  };

  /** @param {number} fd */
  function getDescriptor(fd) {
    const descriptor = descriptors[fd];
    if (!descriptor) throw new SystemError("EBADF");
    return descriptor;
  }

  /** @type {<Name extends keyof OpenFile>(fd: number, name: Name) => NonNullable<OpenFile[Name]>} */
  const getFileMethod = (fd, name) => getMethod(getDescriptor(fd).file, name, "ENOTSUP");

  /** @type {<Name extends keyof FileSystem>(name: Name) => NonNullable<FileSystem[Name]>} */
  const getFileSystemMethod = (name) => getMethod(fileSystem, name, "EROFS");

  /** @type {(fd: number, name: string) => string} */
  function joinPath(fd, name) {
    const { path } = getDescriptor(fd);
    if (path === undefined) return name;
    return name === "." ? path : `${path}/${name}`;
  }

  /** @type {(fd: number, address: number, length: number) => string} */
  const readPath = (fd, address, length) => joinPath(fd, decodeFileName(getMemory().getBytes(address, length)));

  /**
   * Reads or writes the buffers of an iovec array, and returns the number of bytes transferred.
   * @param {"read" | "write"} operation
   * @param {Descriptor} descriptor
   * @param {number} vectors
   * @param {number} vectorCount
   * @param {number | null} position
   */
  function transferVectors(operation, { file, type }, vectors, vectorCount, position) {
    if (type === FileType.DIRECTORY) throw new SystemError("EISDIR");
    const memory = getMemory();
    const transfer = getMethod(file, operation, "EBADF");
    let total = 0;
    for (let vector = vectors; vector < vectors + 8 * vectorCount; vector += 8) {
      const buffer = memory.getBytes(memory.readUint32(vector), memory.readUint32(vector + 4));
      if (buffer.length === 0) continue;
      const count = transfer(buffer, position === null ? null : position + total);
      total += count;
      // A second read of a stream could block although data has arrived.
      if (count < buffer.length || (operation === "read" && position === null)) break;
    }
    return total;
  }

  /** @type {(operation: "read" | "write") => (fd: number, vectors: number, count: number, out: number) => void} */
  const createSequentialTransfer = (operation) => (fd, vectors, vectorCount, out) => {
    const descriptor = getDescriptor(fd);
    const count = transferVectors(operation, descriptor, vectors, vectorCount, descriptor.position);
    if (descriptor.position !== null) descriptor.position += count;
    getMemory().writeUint32(out, count);
  };

  /** @type {(fd: number, offset: bigint, whence: number, out: number) => void} */
  function seekDescriptor(fd, offset, whence, out) {
    const descriptor = getDescriptor(fd);
    if (descriptor.position === null) throw new SystemError("ESPIPE");
    const origin = whence === 0 ? 0 : whence === 1 ? descriptor.position : Number(descriptor.file.getStatus().size);
    if (origin + Number(offset) < 0) throw new SystemError("EINVAL");
    descriptor.position = origin + Number(offset);
    getMemory().writeUint64(out, BigInt(descriptor.position));
  }

  const wasi = {
    fd_read: createSequentialTransfer("read"),
    fd_write: createSequentialTransfer("write"),
    fd_seek: seekDescriptor,
    /** @type {(fd: number, out: number) => void} */
    fd_tell: (fd, out) => seekDescriptor(fd, 0n, 1, out),

    /** @type {(fd: number, vectors: number, vectorCount: number, offset: bigint, out: number) => void} */
    fd_pread(fd, vectors, vectorCount, offset, out) {
      getMemory().writeUint32(out, transferVectors("read", getDescriptor(fd), vectors, vectorCount, Number(offset)));
    },

    /** @param {number} fd */
    fd_close(fd) {
      const { file } = getDescriptor(fd);
      descriptors[fd] = undefined;
      file.close?.();
    },

    /** @param {number} fd */
    fd_sync: (fd) => getFileMethod(fd, "sync")(),
    /** @type {(fd: number, size: bigint) => void} */
    fd_filestat_set_size: (fd, size) => getFileMethod(fd, "truncate")(Number(size)),

    /** @type {(fd: number, out: number) => void} */
    fd_fdstat_get(fd, out) {
      const { file, type } = getDescriptor(fd);
      const memory = getMemory();
      // For isatty(), a terminal is a character device that cannot seek.
      const isTerminal = file.isTerminal?.() ?? false;
      memory.writeUint64(out, BigInt(WASI_FILE_TYPES[isTerminal ? FileType.CHARACTER_DEVICE : type] ?? 0));
      memory.writeUint64(out + 8, isTerminal ? WasiRight.ALL & ~(WasiRight.SEEK | WasiRight.TELL) : WasiRight.ALL);
      memory.writeUint64(out + 16, WasiRight.ALL);
    },

    /** @type {(fd: number, buffer: number, capacity: number, cookie: bigint, out: number) => void} */
    fd_readdir(fd, buffer, capacity, cookie, out) {
      const descriptor = getDescriptor(fd);
      const destination = getMemory().getBytes(buffer, capacity);
      descriptor.entries ??= [".", ".."]
        .map((name) => ({ name, type: /** @type {number} */ (FileType.DIRECTORY) }))
        .concat(getMethod(descriptor.file, "list", "ENOTDIR")());
      let length = 0;
      for (let index = Number(cookie); index < descriptor.entries.length && length < capacity; index++) {
        const { name, type } = /** @type {DirectoryEntry} */ (descriptor.entries[index]);
        const nameBytes = encodeFileName(name);
        const record = new Uint8Array(WASI_DIRENT_BYTES + nameBytes.length);
        const header = new DataView(record.buffer);
        header.setBigUint64(0, BigInt(index + 1), true);
        header.setUint32(16, nameBytes.length, true);
        header.setUint8(20, WASI_FILE_TYPES[type] ?? 0);
        record.set(nameBytes, WASI_DIRENT_BYTES);
        // A truncated last record tells libc that the listing continues.
        const part = record.subarray(0, capacity - length);
        destination.set(part, length);
        length += part.length;
      }
      getMemory().writeUint32(out, length);
    },

    /**
     * @type {(fd: number, lookupFlags: number, pathAddress: number, pathLength: number, openFlags: number,
     *   rights: bigint, inheritedRights: bigint, flags: number, out: number) => void}
     */
    path_open(fd, lookupFlags, pathAddress, pathLength, openFlags, rights, _inheritedRights, flags, out) {
      const path = readPath(fd, pathAddress, pathLength);
      const append = (flags & WasiDescriptorFlag.APPEND) !== 0;
      const file = fileSystem.open(path, {
        read: (rights & WasiRight.READ) !== 0n,
        write: (rights & WasiRight.WRITE) !== 0n,
        append,
        create: (openFlags & WasiOpenFlag.CREATE) !== 0,
        exclusive: (openFlags & WasiOpenFlag.EXCLUSIVE) !== 0,
        truncate: (openFlags & WasiOpenFlag.TRUNCATE) !== 0,
        // "." is the directory `fd` itself, which may have been opened through a link.
        followsLink: lookupFlags !== 0 || path === getDescriptor(fd).path,
        nonBlocking: (flags & WasiDescriptorFlag.NON_BLOCKING) !== 0,
      });
      const type = file.getStatus().mode & FileType.MASK;
      if (openFlags & WasiOpenFlag.DIRECTORY && type !== FileType.DIRECTORY) {
        file.close?.();
        throw new SystemError("ENOTDIR");
      }
      const canSeek = !append && (type === FileType.REGULAR || type === FileType.DIRECTORY);
      let newFd = WORKING_DIRECTORY_FD;
      while (descriptors[newFd]) newFd++;
      descriptors[newFd] = { file, type, position: canSeek ? 0 : null, path };
      getMemory().writeUint32(out, newFd);
    },

    /** @type {(fd: number, path: number, length: number) => void} */
    path_create_directory: (fd, path, length) => getFileSystemMethod("createDirectory")(readPath(fd, path, length)),
    /** @type {(fd: number, path: number, length: number) => void} */
    path_remove_directory: (fd, path, length) => getFileSystemMethod("removeDirectory")(readPath(fd, path, length)),
    /** @type {(fd: number, path: number, length: number) => void} */
    path_unlink_file: (fd, path, length) => getFileSystemMethod("removeFile")(readPath(fd, path, length)),

    /** @type {(fd: number, path: number, length: number, newFd: number, newPath: number, newLength: number) => void} */
    path_rename(fd, path, length, newFd, newPath, newLength) {
      getFileSystemMethod("rename")(readPath(fd, path, length), readPath(newFd, newPath, newLength));
    },
  };

  const ardyn = {
    /** @type {(fd: number, path: number, followsLink: number, out: number) => void} */
    get_status(fd, path, followsLink, out) {
      const memory = getMemory();
      const status =
        path === 0
          ? getDescriptor(fd).file.getStatus()
          : fileSystem.getStatus(joinPath(fd, memory.readString(path)), followsLink !== 0);
      // wasi-libc has one type for both, and would take the FIFO bit for a permission.
      const isFifo = (status.mode & FileType.MASK) === FileType.FIFO;
      memory.writeUint64(out, status.device);
      memory.writeUint64(out + 8, status.inode);
      memory.writeUint64(out + 16, status.size);
      memory.writeUint32(out + 24, isFifo ? (status.mode & ~FileType.MASK) | FileType.SOCKET : status.mode);
      memory.writeUint32(out + 28, status.owner);
      memory.writeUint32(out + 32, status.group);
    },

    /** @type {(path: number, mode: number) => void} */
    check_access: (path, mode) => getFileSystemMethod("checkAccess")(getMemory().readString(path), mode),

    /** @type {(path: number, out: number) => void} */
    get_file_system_type(path, out) {
      getMemory().writeUint32(out, fileSystem.getType?.(getMemory().readString(path)) ?? 0);
    },

    /** @type {(path: number, out: number, capacity: number) => void} */
    resolve_path(path, out, capacity) {
      getMemory().writeString(out, fileSystem.resolvePath(getMemory().readString(path)), capacity);
    },

    /** @param {number} path */
    normalize_separators(path) {
      const memory = getMemory();
      if (fileSystem.normalizeSeparators) memory.writeString(path, fileSystem.normalizeSeparators(memory.readString(path)));
    },

    /** @type {(fd: number, mode: number) => void} */
    set_mode: (fd, mode) => getFileMethod(fd, "setMode")(mode),
    /** @type {(fd: number, owner: number, group: number) => void} */
    set_owner: (fd, owner, group) => getFileMethod(fd, "setOwner")(owner >>> 0, group >>> 0),
    /** @param {number} out */
    get_user_id: (out) => getMemory().writeUint32(out, fileSystem.userId ?? 0),
    /** @param {number} fd */
    lock_directory: (fd) => getFileMethod(fd, "lock")(),
    /** @param {number} path */
    create_temporary_directory: (path) => getFileSystemMethod("createTemporaryDirectory")(getMemory().readString(path)),

    /** @type {(path: number, out: number, capacity: number) => void} */
    get_parent(path, out, capacity) {
      getMemory().writeString(out, fileSystem.getParent(getMemory().readString(path)), capacity);
    },
  };

  function closeAll() {
    for (const descriptor of descriptors.splice(WORKING_DIRECTORY_FD + 1)) descriptor?.file.close?.();
  }

  return { wasi, ardyn, closeAll };
}
