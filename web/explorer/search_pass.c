#include "web/explorer/search_pass.h"

struct search_pass {
	struct sink sink;
	struct query query;
	struct buffer *results;
};

/* Returns the counts of `query` since the previous call. */
static struct search_result
take_body_counts(struct query *query)
{
	struct search_result result = {.unsearched_body_count =
	                                   (unsigned)query->unsearched_body_count,
	                               .masked_body_count = (unsigned)query->masked_body_count};

	query->unsearched_body_count = query->masked_body_count = 0;
	return result;
}

static void
on_entry(struct sink *sink, struct checked_entry *checked, const struct source_location *, bool)
{
	struct query *query = &((struct search_pass *)sink)->query;
	struct search_result result = take_body_counts(query);

	if (checked->entry.record.kind == KIND_CALL)
		buffer_append_char(query_get_call_buffer(query, checked),
		                   search_result_encode(result));
}

static void
on_receipt(struct sink *sink, const struct receipt *receipt)
{
	struct search_pass *pass = (struct search_pass *)sink;
	struct search_result result = take_body_counts(&pass->query);

	if (receipt->call) {
		struct search_result request = search_result_decode(
		    query_get_call_buffer(&pass->query, receipt->call)->ptr[0]);

		result.unsearched_body_count += request.unsearched_body_count;
		result.masked_body_count += request.masked_body_count;
	}
	result.is_match = pass->query.is_selected;
	buffer_append_char(pass->results, search_result_encode(result));
}

void
search_pass_run(const struct engine_options *options, const struct filter *filter,
                struct buffer *results)
{
	struct search_pass pass = {.sink = {.entry = on_entry, .receipt = on_receipt},
	                           .results = results};

	query_init(&pass.query, filter);
	pass.query.sink.next = &pass.sink;
	engine_run(options, &pass.query.sink);
	query_free(&pass.query);
}
