/** A file name, or a `file:` URL. */
export type Path = string | URL;

export type Verdict = "SUPPORTED" | "PARTIALLY SUPPORTED" | "outcome_unknown" | "UNTRUSTED" | "INVALID";

/** A class of gap in authentic evidence, which `allow` can accept. */
export type GapClass =
  | "partial"
  | "unknown"
  | "withheld"
  | "open-log"
  | "interrupted-log"
  | "missing-log"
  | "excerpt"
  | "timing"
  | "unwitnessed";

/** Each option but `signal` is the option of the same name in ardyn-verify(1). */
export interface VerifyOptions {
  /** Files of trusted public keys. The default is ~/.config/ardyn/trust.json. */
  trust?: Path | readonly Path[];
  /** Files that `ardyn-audit heads` saved. */
  heads?: Path | readonly Path[];
  /** A C2SP witness policy. */
  witnesses?: Path;
  /** With `witnesses`, a duration such as "10m". */
  maxDelay?: string;
  /** With `witnesses`, the start of the period that must be complete. */
  since?: Date | string;
  /** With `witnesses`, the end of that period, exclusive. */
  until?: Date | string;
  /** With `witnesses`, the time to use as the current time. */
  now?: Date | string;
  allow?: readonly GapClass[];
  minReceipts?: number;
  everySignature?: boolean;
  /** Stops the verification, and rejects with the signal's reason. */
  signal?: AbortSignal;
}

/** The members of an INVALID or UNTRUSTED receipt are unverified claims. */
export interface Receipt {
  id: string;
  time: string;
  witnessed: string | null;
  verdict: Verdict;
  operation: string;
  reason?: string;
  server: string | null;
  tool: string | null;
  actor?: string;
  gaps: string[];
  problems: string[];
  source: string;
  line: number;
  masked: number;
}

export interface Finding {
  code: string;
  class: string;
  message: string;
  log?: string;
  source?: string;
  line?: number;
  missing_logs?: { store: string; count: number; first: number; last: number };
}

export interface Summary {
  receipts: number;
  verdicts: Record<Verdict, number>;
  logs: number;
  missing_logs: number;
  documents: number;
  refusals: number;
  masked: number;
  findings: number;
  findings_not_listed: { code: string; source?: string; count: number }[];
  signers: { key: string; name?: string; trusted: boolean; entries: number }[];
  period: { from: string; to: string } | null;
  incomplete: GapClass[];
  allowed: GapClass[];
  skipped: string[];
  ledgers: { origin: string; from: string | null; to: string | null; checkpoints: number; witnesses: string[] }[];
  max_delay_seconds: number | null;
  witness_statement: string;
}

/** The report of `ardyn-verify --format json`, and `passed`. */
export interface Report {
  /** Whether `exit` is 0. */
  passed: boolean;
  /** 0: passes. 1: fails. 2: some input could not be verified. 3: authentic but incomplete. */
  exit: 0 | 1 | 2 | 3;
  receipts: Receipt[];
  findings: Finding[];
  errors: Finding[];
  summary: Summary;
}

/**
 * Verifies logs, receipt documents, directories or archives in a worker thread.
 * Evidence that fails or cannot be read also resolves: check `passed`. An invalid option rejects.
 */
export function verify(paths: Path | readonly Path[], options?: VerifyOptions): Promise<Report>;
