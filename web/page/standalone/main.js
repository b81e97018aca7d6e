/** The entry point of ardyn-verify.html, which embeds the worker's source and the WebAssembly module. */
import { Explorer } from "../components/explorer.js";
import { ExplorerClient } from "../worker/client.js";

/** @param {string} id */
function getElement(id) {
  const element = document.getElementById(id);
  if (!element) throw new Error(`The page has no element with the id ${id}.`);
  return element;
}

// Uint8Array.fromBase64() is missing from browsers that managed laptops still run.
const binary = atob(getElement("wasm-base64").textContent);
const wasm = new Uint8Array(binary.length).map((_, index) => binary.charCodeAt(index));
const workerUrl = URL.createObjectURL(new Blob([getElement("worker-source").textContent], { type: "text/javascript" }));

// A browser policy can remove WebAssembly. The notice then stays in place of the explorer.
if ("WebAssembly" in globalThis) {
  const explorer = new Explorer(new ExplorerClient({ createWorker: () => new Worker(workerUrl), wasm }));
  explorer.listenForTransfers(document.documentElement);
  getElement("unsupported").replaceWith(explorer.element);
}
