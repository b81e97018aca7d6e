/**
 * Conversion between the bytes of a file name and a string. A name on Linux need not be UTF-8, so
 * each non-ASCII byte of such a name is represented by the lone surrogate U+DC00 plus the byte.
 */
const ESCAPE_BASE = 0xdc00;
const strictDecoder = new TextDecoder("utf-8", { fatal: true, ignoreBOM: true });
const encoder = new TextEncoder();

/** @param {Uint8Array} bytes */
export function decodeFileName(bytes) {
  try {
    return strictDecoder.decode(bytes);
  } catch {
    return Array.from(bytes, (byte) => String.fromCharCode(byte < 0x80 ? byte : ESCAPE_BASE + byte)).join("");
  }
}

/** @param {string} name */
export function encodeFileName(name) {
  if (name.isWellFormed()) return encoder.encode(name);
  return Uint8Array.from(
    [...name].flatMap((character) =>
      /^[\udc80-\udcff]$/u.test(character) ? [character.charCodeAt(0) - ESCAPE_BASE] : [...encoder.encode(character)],
    ),
  );
}
