import { decodeFileName, encodeFileName } from "./file_names.js";
import { SystemError } from "./file_system.js";

/** Access to a module's linear memory. Addresses may be the signed integers that a module passes. */
export class ModuleMemory {
  #memory;
  #bytes = new Uint8Array();
  #buffer = this.#bytes.buffer;
  #view = new DataView(this.#buffer);

  /** @param {WebAssembly.Memory} memory */
  constructor(memory) {
    this.#memory = memory;
  }

  /** Growing the memory detaches its buffer, which gives every view of it the length 0. */
  #refreshViews() {
    if (this.#bytes.length > 0) return;
    this.#buffer = this.#memory.buffer;
    this.#bytes = new Uint8Array(this.#buffer);
    this.#view = new DataView(this.#buffer);
  }

  /** The whole memory, valid until the module next runs. Its offsets must be unsigned. */
  get view() {
    this.#refreshViews();
    return this.#view;
  }

  /**
   * Returns a view that is valid until the module next runs.
   * @param {number} address
   * @param {number} length
   */
  getBytes(address, length) {
    this.#refreshViews();
    return new Uint8Array(this.#buffer, address >>> 0, length >>> 0);
  }

  /** @param {number} address Points to a NUL-terminated string. */
  readString(address) {
    this.#refreshViews();
    return decodeFileName(this.#bytes.subarray(address >>> 0, this.#bytes.indexOf(0, address >>> 0)));
  }

  /**
   * Writes `text` and a NUL, and returns the number of bytes written.
   * @param {number} address
   * @param {string} text
   * @param {number} capacity
   */
  writeString(address, text, capacity = Infinity) {
    const bytes = encodeFileName(text);
    if (bytes.length >= capacity) throw new SystemError("ENAMETOOLONG");
    const destination = this.getBytes(address, bytes.length + 1);
    destination.set(bytes);
    destination[bytes.length] = 0;
    return destination.length;
  }

  /**
   * Writes `text` without a NUL.
   * @param {number} address
   * @param {string} text
   */
  writeAscii(address, text) {
    this.#refreshViews();
    const bytes = this.#bytes;
    for (let index = 0; index < text.length; index++) bytes[(address >>> 0) + index] = text.charCodeAt(index);
  }

  /** @param {number} address */
  readUint32(address) {
    return this.view.getUint32(address >>> 0, true);
  }

  /**
   * @param {number} address
   * @param {number} value
   */
  writeUint32(address, value) {
    this.view.setUint32(address >>> 0, value, true);
  }

  /**
   * @param {number} address
   * @param {bigint} value
   */
  writeUint64(address, value) {
    this.view.setBigUint64(address >>> 0, value, true);
  }
}
