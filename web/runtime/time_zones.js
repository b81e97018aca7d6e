/** Offsets from the JavaScript engine's time zone database, which exists on every system. */
import { SystemError } from "./file_system.js";

/** @type {Map<string, Intl.DateTimeFormat>} */
const formats = new Map();

/** @param {string} timeZone */
function createFormat(timeZone) {
  try {
    return new Intl.DateTimeFormat("en-US", { timeZone, timeZoneName: "longOffset" });
  } catch {
    throw new SystemError("ENOENT");
  }
}

/**
 * Returns the offset from UTC in seconds. Throws ENOENT if `zone` is unknown.
 * @param {string | undefined} zone An IANA name, or undefined for the local zone.
 * @param {number} unixSeconds
 */
export function getUtcOffset(zone, unixSeconds) {
  const date = new Date(unixSeconds * 1000);
  if (zone === undefined) return Math.round(-60 * date.getTimezoneOffset());
  const format = formats.get(zone) ?? createFormat(zone);
  formats.set(zone, format);
  const text = format.format(date);
  const match = /GMT(?:([-+\u2212])(\d+):(\d+)(?::(\d+))?)?$/.exec(text);
  if (!match) throw new Error(`expected an offset from GMT in the formatted date "${text}"`);
  const [, sign = "+", hours = 0, minutes = 0, seconds = 0] = match;
  return (sign === "+" ? 1 : -1) * (Number(hours) * 3600 + Number(minutes) * 60 + Number(seconds));
}
