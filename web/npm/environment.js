import { homedir } from "node:os";

/** @import { PathSyntax } from "./path_syntax.js" */

function findHomeDirectory() {
  try {
    return homedir();
  } catch {
    // A container's user may have no account. The program reports this if it needs the directory.
    return undefined;
  }
}

/**
 * Returns a module's environment, in which HOME is set on Windows too.
 * @param {Record<string, string | undefined>} variables
 * @param {PathSyntax} syntax
 */
export function buildEnvironment(variables, syntax) {
  const home = variables.HOME || findHomeDirectory();
  return {
    ...variables,
    HOME: home && syntax.normalizeSeparators(home),
    XDG_CONFIG_HOME: variables.XDG_CONFIG_HOME && syntax.toRootedPath(variables.XDG_CONFIG_HOME),
  };
}
