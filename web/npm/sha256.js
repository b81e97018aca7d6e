import { createHash, hash } from "node:crypto";

/**
 * Returns the SHA-256 digest, in hex, of the concatenation of `parts`.
 * @param {Uint8Array[]} parts
 */
export function computeSha256(parts) {
  if (parts.length === 1 && parts[0]) return hash("sha256", parts[0]);
  return parts.reduce((state, part) => state.update(part), createHash("sha256")).digest("hex");
}
