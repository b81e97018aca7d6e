/* Counts entries, receipts, findings and errors, and forwards them to the sinks. */
#ifndef VERIFY_ENGINE_RESULTS_H
#define VERIFY_ENGINE_RESULTS_H

#include "verify/engine/engine.h"

struct results {
	const struct engine_options *options;
	struct sink *sinks;
	struct summary summary;
	struct arena arena;    /* strings that are needed until results_finish() */
	struct buffer message; /* scratch buffer */
	struct map finding_counts, untrusted_pairs, withheld_logs, receipt_ids;
	uint64_t distinct_receipt_count; /* counted only up to --min-receipts */
	struct signer *last_signer;
	bool has_finding[RULE_COUNT];
};

void results_init(struct results *results, const struct engine_options *options,
                  struct sink *sinks);
/*
 * Reports an untrusted key or withheld content in `checked`. If `is_counted`, also adds the entry
 * to the summary and forwards it to the sinks.
 */
void results_add_entry(struct results *results, struct checked_entry *checked,
                       const struct source_location *location, bool in_document, bool is_counted);
/* Counts and forwards `receipt`, on which receipt_compute_verdict() has been called. */
void results_add_receipt(struct results *results, const struct receipt *receipt);
void results_report_finding(struct results *results, enum rule_id rule,
                            const struct source_location *location, struct bytes log,
                            const char *format, ...) PRINTF_LIKE(5, 6);
/* Reports LOG_MISSING for `missing`, at the `location` of `log`, the first log after the gap. */
void results_report_missing_logs(struct results *results, const struct source_location *location,
                                 struct bytes log, const struct missing_logs *missing);
/*
 * Reports TIME_REVERSED for the entry `seq` of `log`, dated `time_us`. `reference` describes the
 * entry that was recorded earlier but is dated `reference_us`.
 */
void results_report_time_reversal(struct results *results, const struct source_location *location,
                                  struct bytes log, uint64_t seq, int64_t time_us,
                                  const char *reference, int64_t reference_us);
/* Counts `count` findings of `rule` that exceed FINDINGS_REPORTED_MAX for their file. */
void results_count_omitted(struct results *results, enum rule_id rule,
                           const struct source_location *location, uint64_t count);
void results_report_error(struct results *results, enum rule_id rule,
                          const struct source_location *location, const char *format, ...)
    PRINTF_LIKE(4, 5);
void results_add_file_detail(struct results *results, struct file_detail_list *details,
                             const struct source_file *file);
/* Calls each sink's `end`, frees `results`, and returns the exit status. */
enum exit_status results_finish(struct results *results);

#endif
