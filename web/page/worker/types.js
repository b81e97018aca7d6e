/**
 * The values that `ExplorerClient` accepts and returns. Any string in a result may quote evidence,
 * so it must be displayed as text. A time is RFC 3339 in UTC, with microseconds.
 */

/**
 * @typedef {object} InputFile
 * @property {string} path A relative path with "/" separators. Files that share their first
 *   component are verified as one directory.
 * @property {Blob} blob
 */

/**
 * @typedef {object} OpenRequest
 * @property {InputFile[]} evidence Logs, receipt documents, ledgers and archives.
 * @property {InputFile[]} keys Trust files, in any format that `--trust` accepts. May be empty.
 * @property {InputFile} [witnessPolicy]
 * @property {string} [maxDelay] As for `--max-delay`. Ignored without `witnessPolicy`.
 * @property {string} [since] Inclusive start of the period, as for `--since`. UTC by default.
 * @property {string} [until] Exclusive end of the period, as for `--until`.
 */

/**
 * @typedef {object} Progress
 * @property {number} readBytes
 * @property {number} totalBytes
 * @property {number} receiptCount
 */

/**
 * @typedef {object} TaskOptions
 * @property {AbortSignal} [signal] Cancels the task, whose promise rejects with an AbortError.
 * @property {(progress: Progress) => void} [onProgress]
 */

/**
 * The setting that an `ExplorerError` concerns. "input" means that the evidence changed or became
 * unreadable after it was opened.
 * @typedef {"evidence" | "keys" | "witnessPolicy" | "since" | "until" | "search" | "sample"
 *   | "maxDelay" | "input" | "internal"} ErrorField
 */

/** @typedef {"SUPPORTED" | "PARTIALLY SUPPORTED" | "UNKNOWN" | "UNTRUSTED" | "INVALID"} Verdict */
/** @typedef {"succeeded" | "failed" | "input_required" | "unknown"} Operation */

/**
 * Counts of receipts. `unverified` counts the INVALID and UNTRUSTED receipts, whose operation is
 * only a claim; the other members count the rest.
 * @typedef {Record<Operation | "unverified", number>} OperationCounts
 */

/**
 * @typedef {object} Answer
 * @property {string} headline A few words.
 * @property {string} detail One or more complete sentences.
 */

/**
 * "no-key": `keys` was empty. "not-checked": part of the input could not be checked.
 * @typedef {"authentic" | "altered" | "wrong-key" | "no-key" | "not-evidence" | "not-checked"
 *   } AuthenticityStatus
 */

/**
 * "witnessed": complete according to independent witnesses. "complete": complete according to the
 * key's holder only. "failed": verification fails, because a ledger or a witnessed log is missing
 * or the period is not covered. "unknown": the evidence is not authentic.
 * @typedef {"witnessed" | "complete" | "incomplete" | "failed" | "unknown"} CompletenessStatus
 */

/**
 * @typedef {object} IssueOccurrence
 * @property {string} message The cause.
 * @property {string | null} source The file, or "archive/member".
 * @property {number | null} line
 * @property {number | null} rowIndex For `getReceipt()`, if the occurrence is a receipt.
 */

/**
 * All occurrences of one rule.
 * @typedef {object} Issue
 * @property {string} code Such as "CONTENT_MISMATCH".
 * @property {"failure" | "not-checked" | "gap"} severity
 * @property {string} meaning
 * @property {string} advice
 * @property {number} count Exact, even if `occurrences` is truncated.
 * @property {IssueOccurrence[]} occurrences The first 100.
 */

/**
 * @typedef {object} Signer
 * @property {string} fingerprint The public key in hex, as the commands print it.
 * @property {string | null} name From the trusted keys.
 * @property {"trusted" | "unknown" | "revoked" | "outside-validity"} status
 * @property {number} entryCount
 */

/**
 * @typedef {object} Facet
 * @property {string} name
 * @property {number} count
 */

/**
 * The first screen. Counts of receipts and refusals cover the requested period. Everything else
 * covers the entire input.
 * @typedef {object} Summary
 * @property {0 | 1 | 2 | 3} exitStatus That of `ardyn-verify`.
 * @property {Answer & {status: AuthenticityStatus}} authenticity
 * @property {Answer & {status: CompletenessStatus, from: string | null, to: string | null}} completeness
 * @property {string[]} nextSteps Sentences, most important first.
 * @property {number} receiptCount
 * @property {number} outsidePeriodCount Receipts that the period excludes.
 * @property {number} logCount
 * @property {number} refusalCount
 * @property {Record<Verdict, number>} verdicts
 * @property {OperationCounts} operations
 * @property {Issue[]} issues Most severe first. Failed and unknown calls are in `operations`.
 * @property {Signer[]} signers The keys that signed the evidence.
 * @property {{fingerprint: string, name: string | null}[]} trustedKeys The keys that were supplied.
 * @property {{source: string, reason: string}[]} skipped The first 1000 files that were not checked.
 * @property {number} skippedCount
 * @property {Record<"servers" | "tools" | "actors", Facet[]>} facets The 1000 most frequent of each.
 */

/**
 * All given members must match. Of an array, one item must match, and an empty array matches all.
 * @typedef {object} Filter
 * @property {Verdict[]} [verdicts]
 * @property {Operation[]} [operations] Without `verdicts`, matches only receipts that pass verification.
 * @property {string[]} [servers] Exact names.
 * @property {string[]} [tools]
 * @property {string[]} [actors]
 * @property {string} [since] Narrows the period.
 * @property {string} [until]
 * @property {string} [search] Text in the request or the reply, as for `--grep`. A new text reads
 *   the input again, with progress, so submit it on Enter and not on each keystroke.
 */

/** @typedef {"input" | "time" | "verdict" | "operation" | "server" | "tool" | "actor" | "duration"} SortColumn */

/**
 * @typedef {object} RowsRequest
 * @property {Filter} [filter]
 * @property {{column: SortColumn, descending?: boolean}} [sort] Input order by default.
 * @property {number} offset
 * @property {number} limit At most 1000.
 */

/**
 * @typedef {object} Row
 * @property {number} rowIndex For `getReceipt()` and `exportReceipt()`.
 * @property {string} id
 * @property {string} time
 * @property {Verdict} verdict
 * @property {string} verdictLabel Such as "PARTIALLY SUPPORTED (call failed)".
 * @property {Operation} operation
 * @property {string | null} server
 * @property {string | null} tool
 * @property {string | null} actor
 * @property {number | null} durationUs
 * @property {string | null} reason
 * @property {string | null} witnessed The witness time.
 * @property {string} source
 * @property {number} line
 */

/**
 * @typedef {object} RowsPage
 * @property {number} matchCount
 * @property {Row[]} rows
 * @property {number} unsearchedBodyCount Withheld or altered bodies that `search` could not read.
 * @property {number} maskedBodyCount Searched bodies that have masked values.
 */

/**
 * Contiguous buckets of equal length, including empty ones. Receipts that fail verification are
 * counted at the time that they claim.
 * @typedef {object} Chart
 * @property {number} bucketSeconds
 * @property {{since: string, until: string, counts: OperationCounts}[]} buckets
 */

/**
 * @typedef {object} Body
 * @property {"present" | "withheld" | "not-recorded" | "altered" | "unverified"} status Only "present" has
 *   a text. "unverified" is the tool definition of a receipt that fails verification.
 * @property {string | null} text The entire content. JSON is indented, with every number exact.
 *   Control, invisible and bidirectional formatting characters are written as escape sequences.
 * @property {{pointer: string, text: string}[]} decodedStrings The first 1000 strings of `text` that
 *   have several lines or contain JSON, unescaped and indented, each with its JSON Pointer.
 * @property {number} byteCount
 * @property {number} maskedCount For a tool definition, 1 if it has any masked value.
 */

/**
 * @typedef {object} Receipt
 * @property {Row} row
 * @property {boolean} isVerified If false, everything else is only a claim.
 * @property {string} explanation The reason for the verdict.
 * @property {string | null} advice
 * @property {Signer} signer
 * @property {{label: string, value: string}[]} fields Session, client, transport and so on.
 * @property {Body} request
 * @property {Body} reply
 * @property {Body} toolDefinition
 */

/**
 * The start of a line in the text of a file.
 * @typedef {object} ReadStart
 * @property {number} offset
 * @property {number} skippedLines The number of lines before `offset`.
 * @property {number} textSize Differs from the size of the file if that is compressed.
 */

/**
 * The output of the module's `locate` command, from which the client builds a `Receipt`.
 * @typedef {object} ReceiptLocation
 * @property {Row} row
 * @property {string} locator The operand of the `read` command.
 * @property {string} path The input file that contains the receipt.
 * @property {ReadStart | null} start Shortly before the receipt, if it is far into `path`.
 * @property {string | null} labels
 * @property {Body} toolDefinition
 */

/**
 * @typedef {object} SampleRequest
 * @property {number} size From 1 to 10000.
 * @property {string} seed
 * @property {"tool" | "server"} [groupBy]
 * @property {Filter} [filter] The population.
 */

/**
 * @typedef {object} Sample
 * @property {Row[]} rows
 * @property {number} populationSize
 * @property {string} populationDigest
 */

/**
 * @typedef {object} ExportedFile
 * @property {string} name A suggested file name.
 * @property {Blob} blob
 * @property {string[]} command The `ardyn-audit` arguments that write the same bytes.
 */

export {};
