/*
 * The verification engine. It streams evidence, checks it in work units, and passes the
 * results to sinks in input order, whatever the thread count. It prints nothing.
 */
#ifndef VERIFY_ENGINE_ENGINE_H
#define VERIFY_ENGINE_ENGINE_H

#include "formats/evidence/heads.h"
#include "formats/source/source.h"
#include "verify/engine/sink.h"

constexpr unsigned ENGINE_MAX_THREADS = 256;

struct engine_options;
struct splitter;
struct work_unit;

/* Receives each checked `unit`, one at a time and in input order. */
typedef void deliver_fn(struct work_unit *unit, void *context);
/* Fills work units from `splitter`, checks each, and passes it to `deliver_unit`. */
typedef void executor_fn(const struct engine_options *options, struct splitter *splitter,
                         deliver_fn *deliver_unit, void *context);

/* The engine borrows every pointer for the run. */
struct engine_options {
	struct source_options input;
	const struct trust_store *trust; /* sorted by trust_sort_keys() */
	const struct heads *heads;       /* may be nullptr */
	struct witnessing_options witnessing;
	unsigned allowed_classes; /* bits of enum issue_class */
	uint64_t min_receipts;
	bool every_signature;
	/* Whether copies of a log that withhold different content give LOG_COPIES_DIFFER. */
	bool compares_withheld_content;
	bool delivers_ledger_text; /* see struct sink */
	executor_fn *executor;     /* if nullptr, all work runs on the calling thread */
	unsigned thread_count;     /* for `executor`; 0 for one per processor */
	/* If set, no input is read: the sinks receive this message as an error, then `end`. */
	const char *setup_error;
};

/*
 * Verifies `options->input`. `sinks` is the head of a linked list, or nullptr. Concurrent runs
 * share no state.
 */
enum exit_status engine_run(const struct engine_options *options, struct sink *sinks);

#endif
