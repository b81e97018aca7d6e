// Runs ExplorerClient in Chromium, on a file:// page that forbids network requests.
// Usage: node worker_driver.mjs PEERS ESBUILD WASM OUTPUT_DIRECTORY
// Each input line is {files, script, argument}. `script` is the body of an async function that receives `client`,
// `files` (a File for each path) and `argument`. Each output line is {result} or {error}.
import { execFileSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { pathToFileURL } from "node:url";

const [peers, esbuild, wasmPath, outputDirectory] = process.argv.slice(2);
const { chromium } = createRequire(join(peers, "browser", "package.json"))("playwright-core");

function bundleScript(name, ...options) {
  const path = join(import.meta.dirname, "..", "..", "web", "page", "worker", name);
  return execFileSync(esbuild, [path, "--bundle", "--format=iife", ...options], { encoding: "utf8" });
}

const pagePath = join(outputDirectory, "worker.html");
const policy = "default-src 'none'; script-src 'unsafe-inline' 'wasm-unsafe-eval'; worker-src blob:";
writeFileSync(
  pagePath,
  `<!doctype html><meta charset=utf-8><meta http-equiv=Content-Security-Policy content="${policy}">
<input type=file multiple>
<script>
${bundleScript("client.js", "--global-name=explorer")}
const workerUrl = URL.createObjectURL(new Blob([${JSON.stringify(bundleScript("worker.js"))}]));
const client = new explorer.ExplorerClient({
  createWorker: () => new Worker(workerUrl),
  wasm: Uint8Array.fromBase64("${readFileSync(wasmPath, "base64")}"),
});
</script>`,
);

const browser = await chromium.launch({
  executablePath: "/usr/bin/chromium",
  args: ["--disable-gpu"],
});
const page = await browser.newPage();
await page.goto(pathToFileURL(pagePath).href);

for await (const line of createInterface({ input: process.stdin })) {
  const { files, script, argument } = JSON.parse(line);
  if (files.length > 0) await page.setInputFiles("input", files);
  const response = await page.evaluate(`(async (files, argument) => { ${script} })(
    [...document.querySelector("input").files], ${JSON.stringify(argument)}
  ).then(
    (result) => JSON.stringify({ result: result ?? null }),
    ({ name, field, message }) => JSON.stringify({ error: { name, field, message } }),
  )`);
  console.log(response);
}
await browser.close();
