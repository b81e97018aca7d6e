/* The engine's output interface. Report writers and audit commands are sinks. */
#ifndef VERIFY_ENGINE_SINK_H
#define VERIFY_ENGINE_SINK_H

#include "formats/base/map.h"
#include "verify/rules/receipt.h"

/* Limit per finding code and file. Further findings are only counted. */
constexpr size_t FINDINGS_REPORTED_MAX = 100;

/* Consecutive log numbers of `store` that are absent from the input, both bounds inclusive. */
struct missing_logs {
	struct bytes store;
	uint64_t count, first_number, last_number;
};

/* A finding or an error. `message` may quote untrusted text, so the sink must escape it. */
struct finding {
	const struct rule *rule;
	struct source_location location;
	struct bytes log; /* may be absent */
	const char *message;
	const struct missing_logs *missing_logs; /* nullptr unless the rule is LOG_MISSING */
};

/* The final state of the first copy of a log. */
struct log_end {
	struct bytes log;
	struct source_location location; /* of the log's first entry */
	uint64_t last_seq;
	struct digest last_hash;
	bool is_closed;
	/* Every entry from seq 0 on is verified and linked, and no receipt fails. */
	bool is_verified;
};

/* A key that signed at least one intact entry. */
struct signer {
	const char *name;               /* from the trust files; may be nullptr */
	enum trust_status trust_status; /* KEY_TRUSTED only if so for every entry */
	uint64_t entry_count;
};

struct file_detail {
	struct bytes source, detail;
};

struct file_detail_list {
	struct file_detail *items;
	size_t count, capacity;
};

struct omitted_findings {
	const struct rule *rule;
	struct bytes source;
	uint64_t count;
};

/* A checkpoint of a ledger: its tree size, and the 1-based number of its line. */
struct ledger_position {
	uint64_t size, line;
};

/* The ledger of one origin of the witness policy. docs/ledger.md defines the terms. */
struct ledger_summary {
	const char *origin;
	struct source_location location; /* without a source if it is missing or was not checked */
	uint64_t checkpoint_count;       /* witnessed ones; if 0, the later fields are 0 */
	int64_t from_us, to_us;
	uint64_t witnesses; /* bit i is set if policy->witnesses[i] cosigned */
	bool has_start, has_end;
	/* Without `has_end`, `end` is the last witnessed checkpoint. */
	struct ledger_position start, end;
};

struct witnessing_summary {
	const struct witnessing_options *options;
	const struct ledger_summary *ledgers;
	size_t ledger_count;
	int64_t max_delay_s;
	bool is_period_covered; /* no ledger is missing, invalid, unchecked or short */
	/* It is also so that nothing fails or is unchecked, unwitnessed, late or post-dated. */
	bool is_proved;
};

struct summary {
	uint64_t receipt_count, verdict_counts[VERDICT_COUNT];
	uint64_t partial_counts[PARTIAL_CAUSE_COUNT]; /* PARTIALLY SUPPORTED receipts by cause */
	uint64_t log_count, document_count;           /* duplicates count once */
	uint64_t missing_log_count;                   /* the sum over all LOG_MISSING findings */
	uint64_t refusal_count, masked_count;
	uint64_t finding_count, error_count; /* including omitted ones */
	/* The time range of the verified entries; first_us > last_us if there is none. */
	int64_t first_us, last_us;
	struct map signers;              /* from hex public key to struct signer */
	struct file_detail_list skipped; /* each `detail` is the reason */
	struct file_detail_list hashes;  /* if requested: hex SHA-256 of each input file */
	struct {
		struct omitted_findings *items;
		size_t count, capacity;
	} omitted;
	struct witnessing_summary witnessing;
	unsigned classes, allowed_classes;
	enum exit_status exit_status;
	/* Replaces the report's last sentence; set by a sink with checks of its own, or nullptr. */
	const char *conclusion;
};

/*
 * Any callback may be nullptr. Callbacks run one at a time, on any of the engine's threads, and
 * borrow their arguments for the call. A sink is usually the first member of a larger struct.
 */
struct sink {
	/*
	 * Called for each entry, verified or not, of a log's first copy and of each distinct
	 * document. A call's content is available only here. Content is absent without being
	 * withheld in one rare case: after 64 MiB of consecutive entries with invalid signatures.
	 * An intact entry may be authenticated only by the hash chain; entry_signature_is_valid()
	 * checks its own signature.
	 */
	void (*entry)(struct sink *sink, struct checked_entry *checked,
	              const struct source_location *location, bool in_document);
	/* Called after the outcome's `entry`, or at the end of the log if there is no outcome. */
	void (*receipt)(struct sink *sink, const struct receipt *receipt);
	void (*log_end)(struct sink *sink, const struct log_end *log);
	/*
	 * With `delivers_ledger_text`, receives the bytes of every ledger file, verified or not, in
	 * consecutive chunks. A ledger that is not in a pipe is read before any log.
	 */
	void (*ledger_text)(struct sink *sink, const struct source_location *location,
	                    struct bytes chunk, bool is_first);
	void (*finding)(struct sink *sink, const struct finding *finding);
	/* Called for input that could not be checked, and for too few receipts. */
	void (*error)(struct sink *sink, const struct finding *error);
	/* Called after each work unit, with the number of bytes read from disk so far. */
	void (*progress)(struct sink *sink, uint64_t input_bytes);
	/* Called exactly once, after all other callbacks. */
	void (*end)(struct sink *sink, const struct summary *summary);
	struct sink *next;
};

/* Calls `callback` of each sink in the list `first`. A sink may free itself in `end`. */
#define SINKS_CALL(first, callback, ...)                                                           \
	do {                                                                                       \
		for (struct sink *each_ = (first), *next_; each_; each_ = next_) {                 \
			next_ = each_->next;                                                       \
			if (each_->callback)                                                       \
				each_->callback(each_, __VA_ARGS__);                               \
		}                                                                                  \
	} while (0)

#endif
