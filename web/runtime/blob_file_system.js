/** A read-only file system over the files that a user gave to a page. It works in a worker only. */
import { FileType, SystemError } from "./file_system.js";

/** @import { FileStatus, FileSystem, OpenFile } from "./file_system.js" */
/** @typedef {{inode: bigint, content: Blob | Map<string, TreeNode>}} TreeNode */

/** Each read of a Blob is a round trip to another process, so small reads share one. */
const READ_AHEAD_BYTES = 4 * 1024 * 1024;

/** @param {string} path */
function splitPath(path) {
  /** @type {string[]} */
  const names = [];
  for (const name of path.split("/")) {
    if (name === "..") names.pop();
    else if (name !== "" && name !== ".") names.push(name);
  }
  return names;
}

/**
 * @param {TreeNode} node
 * @returns {FileStatus}
 */
function getNodeStatus({ inode, content }) {
  const isDirectory = content instanceof Map;
  return {
    device: 1n,
    inode,
    size: isDirectory ? 0n : BigInt(content.size),
    mode: isDirectory ? FileType.DIRECTORY | 0o500 : FileType.REGULAR | 0o400,
    owner: 0,
    group: 0,
  };
}

/**
 * @param {Blob} blob
 * @returns {NonNullable<OpenFile["read"]>}
 */
function createBlobReader(blob) {
  let cache = new Uint8Array();
  let cacheStart = 0;
  let previousEnd = 0;
  return (destination, position) => {
    const start = position ?? previousEnd;
    const end = Math.min(start + destination.length, blob.size);
    if (start >= end) return 0;
    if (start < cacheStart || end > cacheStart + cache.length) {
      const cacheEnd = start === previousEnd ? Math.max(end, start + READ_AHEAD_BYTES) : end;
      try {
        cache = new Uint8Array(new FileReaderSync().readAsArrayBuffer(blob.slice(start, cacheEnd)));
      } catch {
        // The file was changed or removed after the user chose it.
        throw new SystemError("EIO");
      }
      cacheStart = start;
      if (end > start + cache.length) throw new SystemError("EIO");
    }
    destination.set(cache.subarray(start - cacheStart, end - cacheStart));
    previousEnd = end;
    return end - start;
  };
}

/** @implements {FileSystem} */
export class BlobFileSystem {
  /** @type {TreeNode} */
  #root = { inode: 1n, content: new Map() };
  #nextInode = 2n;

  /**
   * Adds a file and its parent directories. Throws EEXIST or ENOTDIR if `path` is taken.
   * @param {string} path Separated by "/". The working directory is the root.
   * @param {Blob} blob
   */
  addFile(path, blob) {
    const names = splitPath(path);
    let node = this.#root;
    if (names.length === 0) throw new SystemError("EEXIST");
    for (const [index, name] of names.entries()) {
      const isLast = index === names.length - 1;
      if (!(node.content instanceof Map)) throw new SystemError("ENOTDIR");
      const existing = node.content.get(name);
      if (existing && isLast) throw new SystemError("EEXIST");
      const child = existing ?? { inode: this.#nextInode++, content: isLast ? blob : new Map() };
      node.content.set(name, child);
      node = child;
    }
  }

  /** @param {string} path */
  #findNode(path) {
    let node = this.#root;
    if (path === "") throw new SystemError("ENOENT");
    for (const name of splitPath(path)) {
      if (!(node.content instanceof Map)) throw new SystemError("ENOTDIR");
      const child = node.content.get(name);
      if (!child) throw new SystemError("ENOENT");
      node = child;
    }
    return node;
  }

  /** @type {FileSystem["open"]} */
  open(path, options) {
    if (options.write || options.create) throw new SystemError("EROFS");
    const node = this.#findNode(path);
    const { content } = node;
    const getStatus = () => getNodeStatus(node);
    if (!(content instanceof Map)) return { getStatus, read: createBlobReader(content) };
    const list = () => [...content].map(([name, child]) => ({ name, type: getNodeStatus(child).mode & FileType.MASK }));
    return { getStatus, list };
  }

  /** @param {string} path */
  getStatus(path) {
    return getNodeStatus(this.#findNode(path));
  }

  /** @param {string} path */
  getParent(path) {
    return splitPath(path).slice(0, -1).join("/") || ".";
  }

  /** @param {string} path */
  resolvePath(path) {
    this.#findNode(path);
    return `/${splitPath(path).join("/")}`;
  }
}
