/** The thread that runs a program, so that the main thread can still handle signals and events. */
import { readFileSync } from "node:fs";
import path from "node:path";
import { workerData } from "node:worker_threads";

import { createOutputStream } from "../runtime/file_system.js";
import { runModule } from "../runtime/host.js";
import { buildEnvironment } from "./environment.js";
import { NodeFileSystem } from "./node_file_system.js";
import { PathSyntax } from "./path_syntax.js";
import { computeSha256 } from "./sha256.js";

/** @import { WorkerMessage, WorkerRequest } from "./program.js" */

const { name, args, capturesOutput, port } = /** @type {WorkerRequest} */ (workerData);

/** @param {WorkerMessage} message */
function sendMessage(message) {
  port.postMessage(message);
}

const fileSystem = new NodeFileSystem({
  onTemporaryDirectory: (directory) => sendMessage({ type: "temporary-directory", directory }),
});
const streams = capturesOutput
  ? {
      stdout: createOutputStream((bytes) => sendMessage({ type: "stdout", bytes })),
      stderr: createOutputStream((bytes) => sendMessage({ type: "stderr", bytes })),
    }
  : { stdin: fileSystem.wrapDescriptor(0), stdout: fileSystem.wrapDescriptor(1), stderr: fileSystem.wrapDescriptor(2) };
const status = await runModule(new WebAssembly.Module(readFileSync(new URL(`../lib/${name}.wasm`, import.meta.url))), {
  fileSystem,
  args: [name, ...args],
  environment: buildEnvironment(process.env, new PathSyntax(path)),
  computeSha256,
  ...streams,
});
sendMessage({ type: "exit", status });
