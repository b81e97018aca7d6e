#include "verify/engine/ledger_checks.h"

struct origin_state {
	struct ledger_summary *summary;
	struct digest items_digest;
	bool has_skip, reaches_end, is_invalid, is_unchecked;
};

void
ledger_checks_init(struct ledger_checks *checks, struct results *results,
                   struct witnessed_logs *witnessed_logs)
{
	const struct witness_policy *policy = results->options->witnessing.policy;

	*checks = (struct ledger_checks){.results = results,
	                                 .witnessed_logs = witnessed_logs,
	                                 .origins = MAP_OF(struct origin_state)};
	if (!policy)
		return;
	struct ledger_summary *ledgers =
	    arena_alloc(&results->arena, policy->logs.count * sizeof(*ledgers));

	for (size_t i = 0; i < policy->logs.count; i++) {
		const char *name = policy->logs.items[i].name;
		struct origin_state *origin =
		    map_put(&checks->origins, bytes_from_string(name), nullptr);

		if (origin->summary)
			continue;
		origin->summary = &ledgers[checks->origins.count - 1];
		*origin->summary = (struct ledger_summary){.origin = name};
	}
	results->summary.witnessing.ledgers = ledgers;
	results->summary.witnessing.ledger_count = checks->origins.count;
}

static struct source_location
make_location(const struct ledger_checks *checks, uint64_t line)
{
	return (struct source_location){checks->location.source, checks->location.outer_len, line};
}

static void
mark_unchecked(struct ledger_checks *checks)
{
	checks->has_unchecked_ledger = true;
	if (checks->origin)
		checks->origin->is_unchecked = true;
	else
		checks->has_unchecked_unknown_origin = true;
}

static void
begin_ledger(struct ledger_checks *checks, struct bytes origin_name)
{
	struct origin_state *origin = map_find(&checks->origins, origin_name);

	checks->origin = origin;
	if (origin->summary->location.source.ptr)
		return;
	if (checks->results->summary.log_count > 0) {
		mark_unchecked(checks);
		results_report_error(
		    checks->results, RULE_NOT_CHECKED, &checks->location,
		    "the ledger follows a log in a pipe, which cannot be read twice; "
		    "put the ledger first, or save the input to a file");
		return;
	}
	origin->summary->location = checks->location;
	checks->is_primary = true;
}

static void
add_witnessed_checkpoint(struct ledger_checks *checks, const struct ledger_event *event)
{
	const struct witnessing_options *options = &checks->results->options->witnessing;
	const struct signed_checkpoint *checkpoint = &event->checkpoint;
	struct ledger_summary *ledger = checks->origin->summary;
	struct ledger_position position = {checkpoint->checkpoint.size, event->line};
	int64_t existed_at_us = checkpoint->times.existed_at_s * SECOND_US;
	int64_t current_at_us = checkpoint->times.current_at_s * SECOND_US;

	witnessed_logs_commit_heads(checks->witnessed_logs, position.size,
	                            checkpoint->times.existed_at_s, ledger->has_end);
	if (ledger->checkpoint_count == 0)
		ledger->from_us = existed_at_us;
	ledger->to_us = current_at_us;
	ledger->checkpoint_count++;
	ledger->witnesses |= checkpoint->witnesses;
	if (witnessing_covers_start(options, existed_at_us)) {
		ledger->has_start = true;
		ledger->start = position;
	}
	if (!ledger->has_end)
		ledger->end = position;
	if (witnessing_covers_end(options, current_at_us)) {
		checks->origin->reaches_end = true;
		ledger->has_end = options->has_until;
	}
}

static void
report_invalid_line(struct ledger_checks *checks, uint64_t line, const char *message)
{
	struct source_location location = make_location(checks, line);

	checks->is_invalid = true;
	results_report_finding(checks->results, RULE_LEDGER_INVALID, &location, NO_BYTES, "%s",
	                       message);
}

static void
handle_event(struct ledger_checks *checks, const struct ledger_event *event)
{
	if (event->is_head) {
		if (checks->is_primary)
			witnessed_logs_add_head(checks->witnessed_logs, &event->head);
		return;
	}
	const struct signature_line *invalid = event->checkpoint.invalid_signature;

	if (invalid) {
		AUTO_FREE char *message =
		    memory_printf("the signature of %.*s, a key of the policy, does not verify",
		                  BYTES_ARG(invalid->signature.name));

		report_invalid_line(checks, invalid->line, message);
	} else if (event->checkpoint.is_witnessed && checks->is_primary) {
		add_witnessed_checkpoint(checks, event);
	}
}

static void
compare_with_primary(struct ledger_checks *checks, const struct ledger_chunk *chunk)
{
	struct origin_state *origin = checks->origin;

	if (origin->is_unchecked || bytes_equal(digest_get_hex(&origin->items_digest),
	                                        digest_get_hex(&chunk->items_digest)))
		return;
	mark_unchecked(checks);
	results_report_error(
	    checks->results, RULE_NOT_CHECKED, &checks->location,
	    "this ledger of %s differs from the one in %.*s; pass only one of them",
	    origin->summary->origin, BYTES_ARG(origin->summary->location.source));
}

static void
end_file(struct ledger_checks *checks, const struct file_chunk *chunk)
{
	const struct ledger_chunk *ledger = chunk->ledger;
	struct source_location error_location = make_location(checks, ledger->error_line);

	if (ledger->end == LEDGER_END_INVALID && !checks->is_invalid) {
		report_invalid_line(checks, ledger->error_line, ledger->message);
	} else if (ledger->end == LEDGER_END_NOT_CHECKED) {
		mark_unchecked(checks);
		results_report_error(checks->results, RULE_NOT_CHECKED, &error_location, "%s",
		                     ledger->message);
	} else if (ledger->use == LEDGER_SKIPPED) {
		struct source_file file = chunk->file;

		file.detail = bytes_from_string(ledger->message);
		results_add_file_detail(checks->results, &checks->results->summary.skipped, &file);
	}
	if (!checks->origin)
		return;
	if (checks->is_invalid)
		checks->origin->is_invalid = true;
	if (checks->is_primary) {
		checks->origin->items_digest = ledger->items_digest;
		checks->origin->has_skip = ledger->has_skip;
		witnessed_logs_end_ledger(checks->witnessed_logs, checks->origin->summary);
	} else {
		compare_with_primary(checks, ledger);
	}
}

void
ledger_checks_add_chunk(struct ledger_checks *checks, const struct file_chunk *chunk)
{
	const struct ledger_chunk *ledger = chunk->ledger;

	if (chunk->is_first) {
		checks->location = (struct source_location){
		    arena_copy_bytes(&checks->results->arena, chunk->file.name),
		    chunk->file.disk_path_len, 0};
		checks->origin = nullptr;
		checks->is_primary = checks->is_invalid = false;
	}
	if (ledger->use == LEDGER_VERIFIED && !checks->origin)
		begin_ledger(checks, ledger->origin);
	for (const struct ledger_event *event = ledger->first_event; event && !checks->is_invalid;
	     event = event->next)
		handle_event(checks, event);
	if (chunk->is_last)
		end_file(checks, chunk);
}

/* Appends each reason why `origin` does not cover the period, followed by "; ". */
static void
append_uncovered_reasons(struct buffer *out, const struct witnessing_options *options,
                         const struct origin_state *origin)
{
	if (options->has_since && !origin->summary->has_start)
		buffer_append_string(out, "no checkpoint was witnessed at or before --since; ");
	if (!options->has_since && origin->has_skip)
		buffer_append_string(out,
		                     "the ledger skips its first heads, so it needs --since; ");
	if (!origin->reaches_end)
		buffer_append_string(out, options->has_until
		                              ? "no checkpoint was witnessed at least --max-delay "
		                                "after --until; "
		                              : "no checkpoint was witnessed within --max-delay of "
		                                "now, so the ledger may be truncated, and a past "
		                                "period needs --until; ");
}

/* Returns true if `origin` covers the period, and otherwise reports PERIOD_NOT_COVERED. */
static bool
check_period(struct results *results, const struct origin_state *origin)
{
	const struct ledger_summary *ledger = origin->summary;
	[[gnu::cleanup(buffer_free)]] struct buffer message = {};

	append_uncovered_reasons(&message, &results->options->witnessing, origin);
	if (message.len == 0)
		return true;
	struct timestamp_text from = timestamp_format(ledger->from_us);
	struct timestamp_text to = timestamp_format(ledger->to_us);

	if (ledger->checkpoint_count == 0)
		results_report_finding(results, RULE_PERIOD_NOT_COVERED, &ledger->location,
		                       NO_BYTES,
		                       "the ledger of %s covers no period: no checkpoint has both "
		                       "the signature of a log key and a quorum of cosignatures",
		                       ledger->origin);
	else
		results_report_finding(results, RULE_PERIOD_NOT_COVERED, &ledger->location,
		                       NO_BYTES, "%sthe ledger of %s covers %s to %s",
		                       buffer_get_string(&message), ledger->origin, from.text,
		                       to.text);
	return false;
}

/* Returns true if `origin` has a valid ledger that covers the period. */
static bool
check_origin(struct ledger_checks *checks, const struct origin_state *origin)
{
	struct ledger_summary *ledger = origin->summary;

	if (origin->is_unchecked) {
		*ledger = (struct ledger_summary){.origin = ledger->origin};
		return false;
	}
	if (ledger->location.source.ptr)
		return check_period(checks->results, origin) && !origin->is_invalid;
	if (!checks->has_unchecked_unknown_origin)
		results_report_finding(checks->results, RULE_LEDGER_MISSING, &ledger->location,
		                       NO_BYTES, "the input has no ledger of the origin %s",
		                       ledger->origin);
	return false;
}

void
ledger_checks_report(struct ledger_checks *checks, const struct map *input_logs)
{
	bool is_covered = !checks->has_unchecked_ledger;

	if (!checks->results->options->witnessing.policy)
		return;
	for (const struct origin_state *origin = map_get_first(&checks->origins); origin;
	     origin = map_get_next(origin))
		if (!check_origin(checks, origin))
			is_covered = false;
	checks->results->summary.witnessing.is_period_covered = is_covered;
	/* Otherwise the findings would depend on which of two ledgers came first. */
	if (!checks->has_unchecked_ledger)
		witnessed_logs_report(checks->witnessed_logs, input_logs);
}

void
ledger_checks_free(struct ledger_checks *checks)
{
	map_clear(&checks->origins);
}
