/** Gives each input file its own path in the module's file system. */

/** @import { InputFile, OpenRequest } from "./types.js" */

/**
 * @typedef {object} InputLayout
 * @property {InputFile[]} files The evidence, the keys and the witness policy.
 * @property {string[]} evidencePaths The top-level files and directories of the evidence.
 * @property {string[]} keyPaths
 * @property {string | undefined} policyPath
 */

/**
 * Returns the components of `path`, none of which is empty, "." or "..", or contains a NUL.
 * @param {string} path
 */
function splitPath(path) {
  const components = path
    .toWellFormed()
    .replaceAll("\0", "\uFFFD")
    .split("/")
    .filter((component) => !["", ".", ".."].includes(component));
  return components.length > 0 ? components : ["unnamed"];
}

/** Allocates distinct paths. A renamed file keeps its extensions, which determine its type. */
class PathAllocator {
  /** For each path in use, the last number that was inserted into it. "-" is standard input. */
  #numbers = new Map([["-", 1]]);

  /** @param {string[]} components */
  reserveParents(components) {
    for (let length = 1; length < components.length; length++) {
      this.#numbers.set(components.slice(0, length).join("/"), 1);
    }
  }

  /** @param {string} path */
  allocatePath(path) {
    const dotIndex = path.indexOf(".", path.lastIndexOf("/") + 2);
    const stemLength = dotIndex < 0 ? path.length : dotIndex;
    let candidate = path;
    while (this.#numbers.has(candidate)) {
      const number = (this.#numbers.get(path) ?? 1) + 1;
      this.#numbers.set(path, number);
      candidate = `${path.slice(0, stemLength)} (${number})${path.slice(stemLength)}`;
    }
    this.#numbers.set(candidate, 1);
    return candidate;
  }
}

/**
 * Places the keys and the policy at the top level, so that they are not a part of the evidence.
 * @param {OpenRequest} request
 * @returns {InputLayout}
 */
export function createInputLayout(request) {
  const allocator = new PathAllocator();
  const splitFiles = request.evidence.map(({ path, blob }) => {
    const components = splitPath(path);
    if (components.length > 1 && components[0] === "-") components[0] = "- (directory)";
    allocator.reserveParents(components);
    return { components, blob };
  });
  const evidence = splitFiles.map(({ components, blob }) => ({
    path: allocator.allocatePath(components.join("/")),
    blob,
  }));
  /** @param {InputFile} file */
  const placeAtTopLevel = ({ path, blob }) => ({
    path: allocator.allocatePath(splitPath(path).slice(-1).join("")),
    blob,
  });
  const keys = request.keys.map(placeAtTopLevel);
  const policies = request.witnessPolicy ? [placeAtTopLevel(request.witnessPolicy)] : [];
  return {
    files: [...evidence, ...keys, ...policies],
    evidencePaths: [...new Set(evidence.map(({ path }) => path.replace(/\/.*/s, "")))],
    keyPaths: keys.map(({ path }) => path),
    policyPath: policies[0]?.path,
  };
}
