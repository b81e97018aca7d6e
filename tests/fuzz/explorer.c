/* Formats the input as a message body, and checks that its last receipt can be read again. */
#include "tests/fuzz/fuzz.h"

#include "formats/archive/file_source.h"
#include "web/explorer/body_view.h"
#include "web/explorer/evidence_index.h"
#include "web/explorer/receipt_reader.h"
#include "web/explorer/receipt_view.h"

static void
check_body(struct bytes input)
{
	json_auto_t *body = body_view_build_for_entry(&(struct checked_entry){
	    .entry = {.record.body_digest = BYTES("present"), .content = input}});
	struct bytes text = jansson_get_bytes(json_object_get(body, "text"));

	REQUIRE(text.ptr != nullptr);
	for (size_t i = 0; i < text.len; i++)
		REQUIRE((uint8_t)text.ptr[i] >= ' ' || text.ptr[i] == '\n' || text.ptr[i] == '\t');
}

static void
check_receipt(const struct source_options *input, const struct table_row *row)
{
	[[gnu::cleanup(arena_free)]] struct arena arena = {};
	struct owned_receipt owned;
	struct error err;

	REQUIRE(receipt_reader_read(input, row->location->source, 0, &row->reference, nullptr,
	                            &arena, &owned, &err));
	json_auto_t *view = receipt_view_build(&owned.receipt);

	REQUIRE(view != nullptr && owned.receipt.seq == row->seq);
	REQUIRE(owned.receipt.verdict == row->verdict || owned.receipt.verdict == VERDICT_INVALID);
}

static void
fuzz_input(struct bytes input)
{
	char name[] = "input";
	struct engine_options options = {.input = {.open = source_open_files,
	                                           .paths = (char *[]){name},
	                                           .path_count = 1,
	                                           .memory = input},
	                                 .trust = &(struct trust_store){}};
	[[gnu::cleanup(evidence_index_free)]] struct evidence_index index = {};

	if (input.len == 0)
		return;
	check_body(input);
	json_auto_t *summary = evidence_index_build(&index, &options, &FILTER_NONE);
	json_t *status = json_object_get(json_object_get(summary, "authenticity"), "status");

	REQUIRE(status != nullptr && strcmp(json_string_value(status), "authentic") != 0);
	if (index.table.row_count > 0)
		check_receipt(&options.input,
		              receipt_table_get_row(&index.table, index.table.row_count - 1));
}
