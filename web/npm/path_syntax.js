/**
 * The mapping between the host's paths and a module's. The C code splits and joins paths at "/"
 * only, so a Windows path reaches it as "C:/logs/a.jsonl" or "//server/share/a.jsonl".
 */

/** @typedef {Pick<typeof import("node:path"), "sep" | "dirname">} PlatformPath */

export class PathSyntax {
  #path;

  /** @param {PlatformPath} path `posix` or `win32` of node:path. */
  constructor(path) {
    this.#path = path;
    this.isWindows = path.sep === "\\";
  }

  /**
   * Keeps the length of `path`, so that a module can convert it in place.
   * @param {string} path
   */
  normalizeSeparators(path) {
    return this.isWindows ? path.replaceAll("\\", "/") : path;
  }

  /**
   * Converts a canonical path. A Windows root loses its last separator, so that it is a prefix of
   * its descendants up to a "/", like any other directory.
   * @param {string} hostPath
   */
  toModulePath(hostPath) {
    return this.isWindows ? this.normalizeSeparators(hostPath).replace(/\/$/, "") : hostPath;
  }

  /** @param {string} modulePath */
  toHostPath(modulePath) {
    if (!this.isWindows) return modulePath;
    // To Windows, "C:" alone is the drive's current directory. For "/C:/", see toRootedPath().
    return modulePath
      .replace(/^\/(?=[a-z]:)/i, "")
      .replace(/^[a-z]:$/i, "$&/")
      .replaceAll("/", "\\");
  }

  /**
   * Makes an absolute `hostPath` start with "/", for the C code that ignores relative paths.
   * @param {string} hostPath
   */
  toRootedPath(hostPath) {
    if (!this.isWindows) return hostPath;
    return this.normalizeSeparators(hostPath).replace(/^[a-z]:\//i, "/$&");
  }

  /** @param {string} modulePath */
  getParent(modulePath) {
    return this.#path.dirname(modulePath);
  }
}
