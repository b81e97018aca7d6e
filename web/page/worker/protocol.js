/** The messages between `CommandWorker` and worker.js. Requests are answered in order. */

/** @import { InputFile, Progress } from "./types.js" */

/**
 * The first message to a worker.
 * @typedef {object} StartMessage
 * @property {"start"} type
 * @property {WebAssembly.Module} module
 * @property {InputFile[]} files
 */

/**
 * @typedef {object} CommandMessage
 * @property {"command"} type
 * @property {string[]} args See web/explorer/commands.h.
 * @property {string} [outputType] If set, standard output is returned as a Blob of this media type.
 */

/**
 * @typedef {object} CommandResult
 * @property {number} exitStatus
 * @property {string} outputText Empty if the command has an `outputType`.
 * @property {Blob | null} outputBlob
 * @property {string} errorText
 * @property {string | null} inputDigest Of all receipts, if the command verified the input.
 * @property {string | null} unreadablePath A file that the browser failed to read.
 */

/**
 * After "crash", the worker accepts no further command.
 * @typedef {({type: "progress"} & Omit<Progress, "totalBytes">) | ({type: "result"} & CommandResult)
 *   | {type: "crash", message: string}} WorkerMessage
 */

export {};
