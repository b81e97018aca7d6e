#include "verify/engine/results.h"

#include <inttypes.h>

#include "formats/base/timestamp.h"
#include "formats/json/number.h"

/* Receipt ids are stored as bitmaps, with this many bits per map entry. */
constexpr size_t IDS_PER_BLOCK = 512;

struct id_block {
	uint64_t bits[IDS_PER_BLOCK / 64];
};

void
results_init(struct results *results, const struct engine_options *options, struct sink *sinks)
{
	*results = (struct results){
	    .options = options,
	    .sinks = sinks,
	    .summary = {.first_us = INT64_MAX,
	                .last_us = INT64_MIN,
	                .signers = MAP_OF(struct signer),
	                .witnessing.options = &options->witnessing,
	                .allowed_classes = options->allowed_classes},
	    .finding_counts = MAP_OF(uint64_t),
	    .untrusted_pairs = MAP_OF(char),
	    .withheld_logs = MAP_OF(char),
	    .receipt_ids = MAP_OF(struct id_block),
	};
}

/* Returns the value in `map` whose key is the concatenation of `first` and `second`. */
static void *
put_with_pair_key(struct results *results, struct map *map, struct bytes first, struct bytes second,
                  bool *is_new)
{
	results->message.len = 0;
	buffer_append(&results->message, first);
	buffer_append(&results->message, second);
	return map_put(map, buffer_get_bytes(&results->message), is_new);
}

/* Adds `count`, and returns the total number of findings of `rule` in `location->source`. */
static uint64_t
count_findings(struct results *results, enum rule_id rule, const struct source_location *location,
               uint64_t count)
{
	char code = (char)rule;
	uint64_t *total = put_with_pair_key(results, &results->finding_counts,
	                                    (struct bytes){&code, 1}, location->source, nullptr);

	results->summary.finding_count += count;
	results->summary.classes |= rules[rule].issue_class;
	results->has_finding[rule] = true;
	return *total += count;
}

void
results_count_omitted(struct results *results, enum rule_id rule,
                      const struct source_location *location, uint64_t count)
{
	if (count > 0)
		count_findings(results, rule, location, count);
}

static const char *PRINTF_LIKE(2, 0)
    format_message(struct results *results, const char *format, va_list args)
{
	results->message.len = 0;
	buffer_vprintf(&results->message, format, args);
	return buffer_get_string(&results->message);
}

void
results_report_finding(struct results *results, enum rule_id rule,
                       const struct source_location *location, struct bytes log, const char *format,
                       ...)
{
	va_list args;

	if (count_findings(results, rule, location, 1) > FINDINGS_REPORTED_MAX)
		return;
	va_start(args, format);
	struct finding finding = {.rule = &rules[rule],
	                          .location = *location,
	                          .log = log,
	                          .message = format_message(results, format, args)};

	va_end(args);
	SINKS_CALL(results->sinks, finding, &finding);
}

void
results_report_missing_logs(struct results *results, const struct source_location *location,
                            struct bytes log, const struct missing_logs *missing)
{
	uint64_t total = results->summary.missing_log_count + missing->count;

	results->summary.missing_log_count = total < NUMBER_MAX_SAFE ? total : NUMBER_MAX_SAFE;
	if (count_findings(results, RULE_LOG_MISSING, location, 1) > FINDINGS_REPORTED_MAX)
		return;
	results->message.len = 0;
	if (missing->count == 1)
		buffer_printf(&results->message,
		              "1 log is missing before this one: number %" PRIu64,
		              missing->first_number);
	else
		buffer_printf(&results->message,
		              "%" PRIu64 " logs are missing before this one: numbers %" PRIu64
		              " to %" PRIu64,
		              missing->count, missing->first_number, missing->last_number);
	buffer_printf(&results->message, " of store %.*s", BYTES_ARG(missing->store));
	struct finding finding = {.rule = &rules[RULE_LOG_MISSING],
	                          .location = *location,
	                          .log = log,
	                          .message = buffer_get_string(&results->message),
	                          .missing_logs = missing};

	SINKS_CALL(results->sinks, finding, &finding);
}

void
results_report_time_reversal(struct results *results, const struct source_location *location,
                             struct bytes log, uint64_t seq, int64_t time_us, const char *reference,
                             int64_t reference_us)
{
	struct timestamp_text time = timestamp_format(time_us);
	struct timestamp_text reference_time = timestamp_format(reference_us);

	results_report_finding(results, RULE_TIME_REVERSED, location, log,
	                       "entry %" PRIu64 " is dated %s, but %s is dated %s", seq, time.text,
	                       reference, reference_time.text);
}

void
results_report_error(struct results *results, enum rule_id rule,
                     const struct source_location *location, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	struct finding error = {.rule = &rules[rule],
	                        .location = *location,
	                        .message = format_message(results, format, args)};

	va_end(args);
	results->summary.error_count++;
	results->summary.classes |= rules[rule].issue_class;
	SINKS_CALL(results->sinks, error, &error);
}

static struct signer *
get_signer(struct results *results, const struct record *record)
{
	struct map *signers = &results->summary.signers;
	bool is_new;

	if (results->last_signer &&
	    bytes_equal(map_get_key(signers, results->last_signer), record->key))
		return results->last_signer;
	results->last_signer = map_put(signers, record->key, &is_new);
	if (is_new)
		*results->last_signer = (struct signer){
		    key_entries_get_name(trust_find_key(results->options->trust, record->key)),
		    KEY_TRUSTED, 0};
	return results->last_signer;
}

static void
record_signer(struct results *results, const struct checked_entry *checked,
              const struct source_location *location, bool is_counted)
{
	const struct record *record = &checked->entry.record;
	struct signer *signer = get_signer(results, record);
	bool is_new;

	signer->entry_count += is_counted;
	if (checked->trust_status == KEY_TRUSTED)
		return;
	signer->trust_status = checked->trust_status;
	put_with_pair_key(results, &results->untrusted_pairs, record->log, record->key, &is_new);
	if (is_new)
		results_report_finding(
		    results, RULE_KEY_UNTRUSTED, location, record->log,
		    "signed at %.*s with a key that %s: %.*s", BYTES_ARG(record->time),
		    trust_status_get_description(checked->trust_status), BYTES_ARG(record->key));
}

static void
report_withheld_content(struct results *results, const struct record *record,
                        const struct source_location *location)
{
	bool is_new;

	map_put(&results->withheld_logs, record->log, &is_new);
	if (is_new)
		results_report_finding(
		    results, RULE_CONTENT_WITHHELD, location, record->log,
		    "content is withheld from this %s entry, and possibly from later entries",
		    record_kind_to_string(record->kind));
}

void
results_add_entry(struct results *results, struct checked_entry *checked,
                  const struct source_location *location, bool in_document, bool is_counted)
{
	const struct record *record = &checked->entry.record;
	struct summary *summary = &results->summary;

	if (checked->integrity == INTACT)
		record_signer(results, checked, location, is_counted);
	if (checked->is_withheld)
		report_withheld_content(results, record, location);
	if (!is_counted)
		return;
	if (checked_entry_is_verified(checked)) {
		summary->refusal_count += record->kind == KIND_REFUSAL;
		summary->masked_count += record->body_masked;
		if (record->time_us < summary->first_us)
			summary->first_us = record->time_us;
		if (record->time_us > summary->last_us)
			summary->last_us = record->time_us;
	}
	SINKS_CALL(results->sinks, entry, checked, location, in_document);
}

/* The same receipt may occur both in its log and as a document. */
static void
count_distinct_receipt(struct results *results, const struct receipt *receipt)
{
	uint64_t block_number = receipt->seq / IDS_PER_BLOCK;
	uint64_t bit = UINT64_C(1) << receipt->seq % 64;
	struct id_block *block = put_with_pair_key(
	    results, &results->receipt_ids, receipt->log,
	    (struct bytes){(const char *)&block_number, sizeof(block_number)}, nullptr);
	uint64_t *word = &block->bits[receipt->seq % IDS_PER_BLOCK / 64];

	results->distinct_receipt_count += !(*word & bit);
	*word |= bit;
}

void
results_add_receipt(struct results *results, const struct receipt *receipt)
{
	results->summary.receipt_count++;
	results->summary.verdict_counts[receipt->verdict]++;
	if (receipt->verdict == VERDICT_PARTIAL)
		results->summary.partial_counts[receipt_get_partial_cause(receipt)]++;
	results->summary.classes |= receipt->classes;
	if (results->distinct_receipt_count < results->options->min_receipts)
		count_distinct_receipt(results, receipt);
	SINKS_CALL(results->sinks, receipt, receipt);
}

void
results_add_file_detail(struct results *results, struct file_detail_list *details,
                        const struct source_file *file)
{
	*LIST_APPEND(details) =
	    (struct file_detail){arena_copy_bytes(&results->arena, file->name),
	                         arena_copy_bytes(&results->arena, file->detail)};
}

static void
collect_omitted_findings(struct results *results)
{
	for (uint64_t *count = map_get_first(&results->finding_counts); count;
	     count = map_get_next(count)) {
		struct bytes key = map_get_key(&results->finding_counts, count);

		if (*count > FINDINGS_REPORTED_MAX)
			*LIST_APPEND(&results->summary.omitted) =
			    (struct omitted_findings){&rules[(uint8_t)key.ptr[0]],
			                              key.len > 1 ? bytes_skip(key, 1) : NO_BYTES,
			                              *count - FINDINGS_REPORTED_MAX};
	}
}

static bool
is_period_proved(const struct results *results)
{
	if (results->summary.classes & (CLASS_FAIL | CLASS_NOT_CHECKED | CLASS_UNWITNESSED))
		return false;
	if (results->has_finding[RULE_WITNESSED_LATE] ||
	    results->has_finding[RULE_DATED_AFTER_WITNESS])
		return false;
	return results->summary.witnessing.is_period_covered;
}

enum exit_status
results_finish(struct results *results)
{
	struct summary *summary = &results->summary;

	if (results->distinct_receipt_count < results->options->min_receipts &&
	    !results->options->setup_error)
		results_report_error(results, RULE_TOO_FEW_RECEIPTS, &(struct source_location){},
		                     "--min-receipts requires %" PRIu64
		                     " distinct receipts, but the evidence has %" PRIu64,
		                     results->options->min_receipts,
		                     results->distinct_receipt_count);
	collect_omitted_findings(results);
	summary->witnessing.is_proved = is_period_proved(results);
	summary->exit_status = exit_status_from_classes(summary->classes, summary->allowed_classes);
	SINKS_CALL(results->sinks, end, summary);

	map_clear(&summary->signers);
	free(summary->skipped.items);
	free(summary->hashes.items);
	free(summary->omitted.items);
	map_clear(&results->finding_counts);
	map_clear(&results->untrusted_pairs);
	map_clear(&results->withheld_logs);
	map_clear(&results->receipt_ids);
	buffer_free(&results->message);
	arena_free(&results->arena);
	return summary->exit_status;
}
