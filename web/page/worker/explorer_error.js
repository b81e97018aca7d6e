/** @import { ErrorField } from "./types.js" */

/** An error whose message is written for the user. It may quote evidence and file names. */
export class ExplorerError extends Error {
  /**
   * @param {ErrorField} field
   * @param {string} message
   */
  constructor(field, message) {
    super(message);
    this.name = "ExplorerError";
    this.field = field;
  }
}
