#include "audit/copy/redactor.h"

#include <stdio.h>
#include <unistd.h>

/* With the default stdio buffer size, about every second line would cost a system call. */
constexpr size_t REWRITE_BUFFER_BYTES = 128 * KIB;

/* One line of a staged log. In a valid log, line N (from 0) is the entry with seq N. */
struct redacted_line {
	struct staged_line staged;
	uint32_t outcome_index; /* the line of a call's outcome once written, or 0 */
	uint8_t kind;
	bool has_content, is_marked_withheld;
};

static void
withhold_line(struct redactor *redactor, struct written_log *log, struct redacted_line *line)
{
	if (!line->has_content || line->is_marked_withheld)
		return;
	line->is_marked_withheld = log->needs_rewriting = true;
	redactor->readable_counts[line->kind]--;
	redactor->withheld_counts[line->kind]++;
}

static void
withhold_written_entry(struct entry_position position, void *context)
{
	struct redactor *redactor = context;
	struct written_log *log = position.log < redactor->previous_logs.count
	                              ? &redactor->previous_logs.items[position.log]
	                              : &redactor->current;

	if (position.seq >= log->count)
		return;
	struct redacted_line *line = &log->items[position.seq];

	withhold_line(redactor, log, line);
	if (line->outcome_index > 0)
		withhold_line(redactor, log, &log->items[line->outcome_index]);
}

static void
count_body(struct redactor *redactor, const struct checked_entry *checked, bool withhold)
{
	enum record_kind kind = checked->entry.record.kind;

	if (checked->entry.record.body_digest.ptr)
		(checked->is_withheld ? redactor->already_withheld_counts
		 : withhold           ? redactor->withheld_counts
		                      : redactor->readable_counts)[kind]++;
}

static void
add_line(struct redactor *redactor, const struct checked_entry *checked, bool withhold)
{
	const struct entry *entry = &checked->entry;

	if (redactor->current.count == 0) {
		staging_begin_log(&redactor->staging, &entry->record);
		redactor->current.path =
		    staging_build_path(&redactor->staging, redactor->staging.log_name.text);
	}
	*LIST_APPEND(&redactor->current) = (struct redacted_line){
	    .staged = staging_add_entry(&redactor->staging, checked, withhold),
	    .kind = (uint8_t)entry->record.kind,
	    .has_content = entry->content.ptr && !withhold};
	count_body(redactor, checked, withhold);
}

/* An outcome entry is written by redactor_add_receipt(), which is called next. */
void
redactor_add_entry(struct redactor *redactor, const struct checked_entry *checked, bool in_document)
{
	struct query *query = redactor->query;
	enum record_kind kind = checked->entry.record.kind;

	if (!in_document)
		related_messages_add_entry(&redactor->related, &checked->entry.record);
	if (kind == KIND_CALL && in_document)
		buffer_append(query_get_call_buffer(query, checked), checked->entry.content);
	else if (kind == KIND_CALL)
		add_line(redactor, checked, query->is_selected && redactor->is_decided_by_call);
	else if (kind == KIND_MESSAGE)
		add_line(redactor, checked,
		         related_messages_add_message(&redactor->related, &checked->entry,
		                                      query->is_selected));
	else if (kind != KIND_OUTCOME)
		add_line(redactor, checked, query->is_selected);
}

void
redactor_add_receipt(struct redactor *redactor, const struct receipt *receipt)
{
	bool withhold = redactor->query->is_selected;

	if (receipt->is_document) {
		/*
		 * A receipt document has no labels, so it could come from a log that matches
		 * --label.
		 */
		withhold = withhold || redactor->query->filter->labels.count > 0;
		staging_add_document(
		    &redactor->staging, receipt,
		    buffer_get_bytes(query_get_call_buffer(redactor->query, receipt->call)),
		    !withhold);
		count_body(redactor, receipt->call, withhold);
		if (receipt->outcome)
			count_body(redactor, receipt->outcome, withhold);
		return;
	}
	if (receipt->call && receipt->seq < redactor->current.count) {
		struct redacted_line *call = &redactor->current.items[receipt->seq];

		withhold = withhold || call->is_marked_withheld;
		call->outcome_index = receipt->outcome ? (uint32_t)redactor->current.count : 0;
	}
	if (receipt->outcome)
		add_line(redactor, receipt->outcome, withhold);
	if (withhold && receipt->call)
		withhold_written_entry(
		    (struct entry_position){redactor->related.log.index, (uint32_t)receipt->seq},
		    redactor);
	if (receipt->call)
		related_messages_add_receipt(&redactor->related, receipt, withhold);
}

/*
 * Removes the content of the marked lines of `log`. Lines only shrink, so `output` can overwrite
 * the file that `input` reads.
 */
static bool
compact_log(const struct written_log *log, FILE *input, FILE *output)
{
	[[gnu::cleanup(buffer_free)]] struct buffer text = {};
	bool ok = true;

	for (size_t i = 0; ok && i < log->count; i++) {
		struct staged_line line = log->items[i].staged;
		bool is_withheld = log->items[i].is_marked_withheld;

		ok = fread(buffer_reserve(&text, line.len), line.len, 1, input) == 1 &&
		     fwrite(text.ptr, is_withheld ? line.len_before_content : line.len, 1,
		            output) == 1 &&
		     (!is_withheld || fputs("}\n", output) >= 0);
	}
	return ok && fflush(output) == 0 && ftruncate(fileno(output), ftello(output)) == 0;
}

static void
rewrite_log(struct redactor *redactor, const struct written_log *log)
{
	FILE *input = fopen(log->path, "rbe"), *output = fopen(log->path, "r+be");
	AUTO_FREE char *io_buffers = memory_realloc(nullptr, 2, REWRITE_BUFFER_BYTES);

	if (!input || !output || setvbuf(input, io_buffers, _IOFBF, REWRITE_BUFFER_BYTES) != 0 ||
	    setvbuf(output, io_buffers + REWRITE_BUFFER_BYTES, _IOFBF, REWRITE_BUFFER_BYTES) != 0 ||
	    !compact_log(log, input, output))
		staging_record_error(&redactor->staging);
	if (input)
		fclose(input);
	if (output && fclose(output) != 0)
		staging_record_error(&redactor->staging);
}

static void
finish_log(struct redactor *redactor, struct written_log *log, bool will_publish)
{
	if (log->needs_rewriting && will_publish)
		rewrite_log(redactor, log);
	free(log->items);
	free(log->path);
	*log = (struct written_log){};
}

void
redactor_end_log(struct redactor *redactor, const struct log_end *end)
{
	staging_end_log(&redactor->staging);
	if (!related_messages_end_log(&redactor->related) || !end->is_verified)
		finish_log(redactor, &redactor->current, end->is_verified);
	*LIST_APPEND(&redactor->previous_logs) = redactor->current;
	redactor->current = (struct written_log){};
}

void
redactor_finish(struct redactor *redactor, bool will_publish)
{
	related_messages_finish(&redactor->related);
	for (size_t i = 0; i < redactor->previous_logs.count; i++)
		finish_log(redactor, &redactor->previous_logs.items[i], will_publish);
	free(redactor->previous_logs.items);
}

bool
redactor_init(struct redactor *redactor, struct query *query, const struct filter *filter,
              const char *path, struct error *err)
{
	*redactor = (struct redactor){.query = query,
	                              .is_decided_by_call = filter->searches.count == 0 &&
	                                                    filter->verdicts == 0 &&
	                                                    filter->operations == 0};
	if (!staging_init(&redactor->staging, path, err))
		return false;
	redactor->staging.is_write_behind = redactor->is_decided_by_call;
	redactor->related = related_messages_init(withhold_written_entry, redactor);
	return true;
}
