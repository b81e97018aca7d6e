#include "audit/query/timeline.h"

#include "formats/base/composite_key.h"
#include "formats/base/utf8.h"
#include "formats/mcp/contract.h"
#include "formats/mcp/message.h"

/* All events are buffered in memory for sorting, so each stores only a prefix of its content. */
constexpr size_t DETAIL_MAX_BYTES = 100;

struct timeline
timeline_init(struct query *query, bool shows_all)
{
	return (struct timeline){.query = query,
	                         .shows_all = shows_all,
	                         .tool_versions = tool_versions_init(),
	                         .interned_rows = MAP_OF(struct interned_row)};
}

static const struct interned_row *
intern_row(struct timeline *timeline, const struct interned_row *row)
{
	bool is_new;
	struct interned_row *interned =
	    map_put(&timeline->interned_rows,
	            COMPOSITE_KEY(&timeline->key, row->event, row->verdict, row->server, row->tool,
	                          row->actor, row->result),
	            &is_new);
	struct bytes *parts[] = {&interned->event, &interned->verdict, &interned->server,
	                         &interned->tool,  &interned->actor,   &interned->result};
	struct bytes key = map_get_key(&timeline->interned_rows, interned);

	for (size_t i = 0; is_new && i < COUNT_OF(parts); i++)
		*parts[i] = composite_key_next_part(&key);
	interned->fails = row->fails;
	return interned;
}

static struct timeline_event *
add_event(struct timeline *timeline, const struct interned_row *row, int64_t time_us,
          struct bytes log, uint64_t seq, struct bytes detail)
{
	struct timeline_event *event = arena_alloc(&timeline->arena, sizeof(*event) + detail.len);

	if (log.ptr && !bytes_equal(log, timeline->last_log))
		timeline->last_log = arena_copy_bytes(&timeline->arena, log);
	event->log = log.ptr ? timeline->last_log.ptr : nullptr;
	event->time_us = time_us;
	event->end_us = NO_END_TIME;
	event->seq = seq;
	event->row = intern_row(timeline, row);
	event->may_overlap = false;
	event->detail_len = (uint32_t)detail.len;
	if (detail.len > 0)
		memcpy(event->detail, detail.ptr, detail.len);
	*LIST_APPEND(&timeline->events) = event;
	return event;
}

static struct interned_row
build_row(const struct record *record, const char *event, enum verdict verdict, struct bytes result)
{
	return (struct interned_row){bytes_from_string(event),
	                             bytes_from_string(verdict_get_name(verdict)),
	                             record->server,
	                             record->tool,
	                             record->actor,
	                             result,
	                             verdict_is_failure(verdict)};
}

/*
 * Appends a prefix of the most informative part of `checked`: its arguments, else its params, else
 * its result, else the entire content.
 */
static void
append_content_summary(struct buffer *out, const struct checked_entry *checked)
{
	struct bytes content = checked->entry.content;
	struct message message;

	if (!content.ptr) {
		buffer_append_string(out, checked->is_withheld ? "(withheld)" : "");
		return;
	}
	message_read(content, &message);
	if (checked->entry.record.kind == KIND_CALL || message.arguments.type != SPAN_ABSENT)
		content = message.arguments.raw;
	else if (message.params.type != SPAN_ABSENT)
		content = message.params.raw;
	else if (message.result.type != SPAN_ABSENT)
		content = message.result.raw;
	utf8_append_truncated(out, content, DETAIL_MAX_BYTES);
}

/*
 * Returns the event name for `method`, or nullptr for responses and routine protocol messages. An
 * unknown method is never routine.
 */
static const char *
get_message_event_name(struct bytes method)
{
	static const char *const event_names[][2] = {
	    {"resources/read", "resource read"},
	    {"sampling/createMessage", "sampling"},
	    {"elicitation/create", "elicitation"},
	    {"prompts/get", "prompt"},
	    {"notifications/cancelled", "cancellation"},
	    {"notifications/tools/list_changed", "message"},
	    {"notifications/*", nullptr},
	    {"*/list", nullptr},
	    {"initialize", nullptr},
	    {"server/discover", nullptr},
	    {"ping", nullptr},
	    {"tasks/get", nullptr},
	};

	for (size_t i = 0; i < COUNT_OF(event_names); i++)
		if (glob_matches(event_names[i][0], method, false))
			return event_names[i][1];
	return method.ptr ? "message" : nullptr;
}

/* Sets *result and returns the event name of `record`, or nullptr if only --all shows it. */
static const char *
get_event_name(const struct record *record, struct bytes *result)
{
	switch (record->kind) {
	case KIND_OPEN:
		*result = record->host;
		return "log opened";
	case KIND_CLOSE:
		*result = record->reason;
		return "log closed";
	case KIND_REFUSAL:
		*result = record->code;
		return "refusal";
	case KIND_EVENT:
		*result = record->action;
		return "administration";
	case KIND_MESSAGE:
		*result = record->method.ptr ? record->method : BYTES("answer");
		return get_message_event_name(record->method);
	case KIND_CONTRACT:
		*result = (struct bytes){record->contract.ptr, CONTRACT_SHORT_LEN};
		return nullptr;
	default:
		return "other entry";
	}
}

static void
add_entry_event(struct timeline *timeline, const struct checked_entry *checked)
{
	const struct record *record = &checked->entry.record;
	enum verdict verdict = entry_get_verdict(checked);
	struct bytes result = NO_BYTES;
	const char *event = get_event_name(record, &result);

	if (!event && !timeline->shows_all && !verdict_is_failure(verdict))
		return;
	struct interned_row row =
	    build_row(record, event ? event : record_kind_to_string(record->kind), verdict, result);

	if (!row.fails)
		row.verdict = BYTES("authentic");
	timeline->detail.len = 0;
	append_content_summary(&timeline->detail, checked);
	utf8_append_truncated(&timeline->detail,
	                      record->kind == KIND_OPEN ? record->labels : NO_BYTES,
	                      DETAIL_MAX_BYTES);
	utf8_append_truncated(&timeline->detail,
	                      record->kind == KIND_EVENT ? record->capability : NO_BYTES,
	                      DETAIL_MAX_BYTES);
	add_event(timeline, &row, record->time_us, record->log, record->seq,
	          buffer_get_bytes(&timeline->detail));
}

/*
 * Adds an event for a broken hash chain or a reversed timestamp, which sorting by time would hide.
 */
static void
check_entry_order(struct timeline *timeline, const struct checked_entry *checked)
{
	const struct record *record = &checked->entry.record;
	const struct indexed_log *log = timeline->query->log_index.current;
	bool is_first = log->entry_count == 1;
	bool is_chained = is_first
	                      ? record->seq == 0
	                      : bytes_equal(record->prev, digest_get_hex(&timeline->previous_hash));
	int64_t previous_us = is_first ? record->time_us : timeline->previous_us;
	bool is_clock_reversed = record->time_us < previous_us;

	timeline->previous_hash = checked->hash;
	timeline->previous_us = record->time_us;
	if ((is_chained && !is_clock_reversed) || !log->matches_labels ||
	    !filter_overlaps_range(timeline->query->filter,
	                           is_clock_reversed ? record->time_us : previous_us,
	                           is_clock_reversed ? previous_us : record->time_us))
		return;
	if (!is_chained)
		add_event(timeline,
		          &(struct interned_row){.event = BYTES("chain broken"),
		                                 .verdict = BYTES("INVALID"),
		                                 .fails = true},
		          record->time_us, record->log, record->seq,
		          BYTES("entries before this one were removed, moved or changed"));
	else if (checked_entry_is_verified(checked))
		add_event(timeline, &(struct interned_row){.event = BYTES("clock went back")},
		          record->time_us, record->log, record->seq,
		          BYTES("this entry is dated before the one that it follows"));
}

void
timeline_add_entry(struct timeline *timeline, struct checked_entry *checked, bool in_document)
{
	struct query *query = timeline->query;
	enum record_kind kind = checked->entry.record.kind;

	if (!in_document)
		check_entry_order(timeline, checked);
	tool_versions_add_entry(&timeline->tool_versions, checked, query->is_selected);
	if (kind == KIND_CALL && query->matches_filter &&
	    checked->entry.record.time_us < query->filter->until_us)
		append_content_summary(query_get_call_buffer(query, checked), checked);
	else if (kind != KIND_CALL && query->is_selected)
		add_entry_event(timeline, checked);
}

void
timeline_add_receipt(struct timeline *timeline, const struct receipt *receipt,
                     const char *verdict_label)
{
	struct query *query = timeline->query;
	const struct record *record = receipt_get_record(receipt);
	int64_t end_us = receipt->outcome ? receipt->outcome->entry.record.time_us : NO_END_TIME;
	bool is_in_flight = query->matches_filter && record->time_us < query->filter->since_us &&
	                    (end_us == NO_END_TIME || end_us >= query->filter->since_us);

	if (!query->is_selected && !is_in_flight)
		return;
	struct interned_row row = build_row(
	    record, is_in_flight ? "call in flight" : "call", receipt->verdict,
	    !receipt->outcome     ? BYTES("no outcome")
	    : receipt->reason.ptr ? receipt->reason
	                          : bytes_from_string(operation_to_string(receipt->operation)));

	row.verdict = bytes_from_string(verdict_label);
	struct timeline_event *event =
	    add_event(timeline, &row, record->time_us, record->log, receipt->seq,
	              receipt->call ? buffer_get_bytes(query_get_call_buffer(query, receipt->call))
	                            : NO_BYTES);

	event->end_us = end_us;
	event->may_overlap = is_in_flight && end_us == NO_END_TIME;
}

static void
add_contract_changes(struct timeline *timeline)
{
	tool_versions_finish(&timeline->tool_versions);
	for (size_t i = 0; i < timeline->tool_versions.observations.count; i++) {
		const struct contract_observation *observation =
		    &timeline->tool_versions.observations.items[i];

		if (!observation->previous || !observation->is_selected)
			continue;
		timeline->detail.len = 0;
		buffer_printf(&timeline->detail, "%.*s became %.*s", CONTRACT_SHORT_LEN,
		              observation->previous->contract.ptr, CONTRACT_SHORT_LEN,
		              observation->version->contract.ptr);
		add_event(timeline,
		          &(struct interned_row){.event = BYTES("contract change"),
		                                 .verdict = BYTES("authentic"),
		                                 .server = observation->version->server,
		                                 .tool = observation->version->tool},
		          observation->time_us, (struct bytes){observation->log, ID_HEX_LEN},
		          observation->seq, buffer_get_bytes(&timeline->detail));
	}
}

static void
add_coverage_gaps(struct timeline *timeline)
{
	const struct log_index *log_index = &timeline->query->log_index;

	/* In a search without a period, coverage gaps would outnumber the matches. */
	if (filter_has_call_criteria(log_index->filter) && !filter_has_period(log_index->filter)) {
		timeline->omitted_gap_count = log_index->coverage_gaps.count;
		return;
	}
	for (size_t i = 0; i < log_index->coverage_gaps.count; i++) {
		const struct coverage_gap *gap = &log_index->coverage_gaps.items[i];

		timeline->detail.len = 0;
		buffer_printf(&timeline->detail, "%s, in store %.*s", gap->cause,
		              BYTES_ARG(gap->store));
		struct timeline_event *event =
		    add_event(timeline, &(struct interned_row){.event = BYTES("unrecorded")},
		              gap->from_us, NO_BYTES, 0, buffer_get_bytes(&timeline->detail));

		event->end_us = gap->to_us;
	}
}

/* Orders events by time. A coverage gap sorts after the entries that have its start time. */
static int
compare_events(const void *a, const void *b)
{
	const struct timeline_event *left = *(struct timeline_event *const *)a,
	                            *right = *(struct timeline_event *const *)b;

	if (left->time_us != right->time_us)
		return left->time_us < right->time_us ? -1 : 1;
	int order = left->log && right->log ? memcmp(left->log, right->log, ID_HEX_LEN)
	                                    : !left->log - !right->log;

	if (order == 0)
		order = COMPARE(left->seq, right->seq);
	if (order == 0)
		order = bytes_compare(right->row->event, left->row->event);
	return order != 0 ? order
	                  : bytes_compare((struct bytes){left->detail, left->detail_len},
	                                  (struct bytes){right->detail, right->detail_len});
}

/* Returns true if the evidence shows that the recorder of `event` stopped before --since. */
static bool
has_ended_before_period(const struct timeline *timeline, const struct timeline_event *event)
{
	const struct indexed_log *log =
	    map_find(&timeline->query->log_index.logs, (struct bytes){event->log, ID_HEX_LEN});
	int64_t since_us = timeline->query->filter->since_us;

	return log && log->is_valid &&
	       (log->is_closed ? log->last_us < since_us : log->end_confirmed_us < since_us);
}

void
timeline_finish(struct timeline *timeline)
{
	size_t count = 0;

	add_contract_changes(timeline);
	add_coverage_gaps(timeline);
	for (size_t i = 0; i < timeline->events.count; i++) {
		struct timeline_event *event = timeline->events.items[i];

		if (!event->may_overlap || !has_ended_before_period(timeline, event))
			timeline->events.items[count++] = event;
	}
	timeline->events.count = count;
	if (count > 0)
		qsort(timeline->events.items, count, sizeof(struct timeline_event *),
		      compare_events);
}

void
timeline_free(struct timeline *timeline)
{
	tool_versions_free(&timeline->tool_versions);
	map_clear(&timeline->interned_rows);
	arena_free(&timeline->arena);
	buffer_free(&timeline->key);
	buffer_free(&timeline->detail);
	free(timeline->events.items);
}
