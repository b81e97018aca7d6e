/**
 * Assembles the explorer into one HTML file. The output depends only on the sources, the module and
 * the version of esbuild. It is not minified, so that a reviewer can read it.
 * Usage: node assemble.js ESBUILD MODULE.wasm LICENSES.txt OUTPUT.html
 */
import { execFileSync } from "node:child_process";
import { hash } from "node:crypto";
import { readFileSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";

const PAGE_MAX_BYTES = 3 * 2 ** 20;
const BROWSER_TARGETS = "chrome123,edge123,firefox128,safari17.5";

/**
 * Returns the file `entryPoint`, which is relative to this directory, bundled with its imports.
 * @param {string} esbuildPath
 * @param {string} entryPoint
 */
function bundleSource(esbuildPath, entryPoint) {
  const options = ["--bundle", "--format=iife", `--target=${BROWSER_TARGETS}`, "--log-level=warning"];
  const source = execFileSync(esbuildPath, [entryPoint, ...options], { cwd: import.meta.dirname, encoding: "utf8" });
  const delimiter = /<\/(script|style)|<!--/i.exec(source);
  if (delimiter) throw new Error(`${entryPoint} cannot be inlined in HTML, because it contains ${delimiter[0]}`);
  return source;
}

/**
 * Returns a content security policy that allows only the inline `script` and `style`. A worker that
 * is created from a blob inherits the policy.
 * @param {string} script
 * @param {string} style
 */
function buildPolicy(script, style) {
  return [
    "default-src 'none'",
    `script-src 'sha256-${hash("sha256", script, "base64")}' 'wasm-unsafe-eval'`,
    `style-src 'sha256-${hash("sha256", style, "base64")}'`,
    "worker-src blob:",
    "base-uri 'none'",
    "form-action 'none'",
  ].join("; ");
}

const [esbuildArgument, wasmPath, licensesPath, outputPath] = process.argv.slice(2);
if (!esbuildArgument || !wasmPath || !licensesPath || !outputPath) {
  throw new Error("Usage: assemble.js ESBUILD MODULE.wasm LICENSES.txt OUTPUT.html");
}

const esbuildPath = resolve(esbuildArgument);
const script = bundleSource(esbuildPath, "standalone/main.js");
const style = bundleSource(esbuildPath, "standalone/page.css");
/** @type {Record<string, string>} */
const substitutions = {
  policy: buildPolicy(script, style),
  script,
  style,
  worker: bundleSource(esbuildPath, "worker/worker.js"),
  wasm: readFileSync(wasmPath, "base64"),
  licenses: readFileSync(licensesPath, "utf8").replaceAll("&", "&amp;").replaceAll("<", "&lt;"),
};
const template = readFileSync(join(import.meta.dirname, "standalone/page.html"), "utf8");
const page = Buffer.from(template.replace(/\{\{(\w+)\}\}/g, (placeholder, name) => substitutions[name] ?? placeholder));
if (page.length > PAGE_MAX_BYTES) {
  throw new Error(`${outputPath} has ${page.length} bytes; the limit is ${PAGE_MAX_BYTES}`);
}
writeFileSync(outputPath, page);
