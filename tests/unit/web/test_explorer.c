/* The explorer's index, queries and receipt reader. tests/web/test_worker.py tests its commands. */
#include "tests/unit/unit.h"

#include "formats/archive/file_source.h"
#include "formats/os/file.h"
#include "formats/os/trust_file_io.h"
#include "web/explorer/body_view.h"
#include "web/explorer/evidence_index.h"
#include "web/explorer/histogram.h"
#include "web/explorer/receipt_reader.h"
#include "web/explorer/receipt_view.h"
#include "web/explorer/search_pass.h"

#define SESSION_CASE "fixtures/cases/session/"

static const char *
get_string(const json_t *object, const char *name)
{
	return json_string_value(json_object_get(object, name));
}

static json_t *
build_body(struct bytes content)
{
	return body_view_build_for_entry(&(struct checked_entry){
	    .entry = {.record.body_digest = BYTES("present"), .content = content}});
}

TEST(test_body_keeps_numbers_and_decodes_printable_escapes)
{
	json_auto_t *body = build_body(BYTES(
	    "{\"n\":[12345678901234567890123,1.10],\"s\":\"\\u00e9\\\"\\u202e\\u0000\\ud800\"}"));

	assert_string_equal(get_string(body, "text"),
	                    "{\n  \"n\": [\n    12345678901234567890123,\n    1.10\n  ],\n"
	                    "  \"s\": \"\xC3\xA9\\\"\\u202e\\u0000\\ud800\"\n}");
}

TEST(test_body_lists_multiline_strings_and_nested_json)
{
	json_auto_t *body = build_body(BYTES(
	    "{\"a/"
	    "b\":[\"plain\",\"x\\r\\n\\ty\\u001b\"],\"j\":\"{\\\"id\\\":9007199254740993}\"}"));
	json_auto_t *expected =
	    json_pack("[{s:s,s:s},{s:s,s:s}]", "pointer", "/a~1b/1", "text", "x\n\ty\\u001b",
	              "pointer", "/j", "text", "{\n  \"id\": 9007199254740993\n}");

	assert_true(json_equal(json_object_get(body, "decodedStrings"), expected));
}

TEST(test_body_escapes_content_that_is_not_json)
{
	json_auto_t *body = build_body(BYTES("bad\xFF\ngateway"));

	assert_string_equal(get_string(body, "text"), "bad\\xff\ngateway");
}

/* Returns a table with several blocks of random rows, whose times are in the years 0 to 9999. */
static struct receipt_table
create_random_table(uint64_t seed)
{
	static const char *const tools[] = {"write", "read", "", nullptr, "read_all"};
	struct receipt_table table = receipt_table_init();

	for (uint64_t seq = 0; seq < 2 * ROWS_PER_BLOCK + 1; seq++) {
		struct checked_entry call = {.line = seq + 1};

		memset(call.hash.hex, '0', sizeof(call.hash.hex));
		call.entry.record.tool =
		    bytes_from_string(tools[random_below(&seed, COUNT_OF(tools))]);
		call.entry.record.time_us =
		    ((int64_t)random_below(&seed, 3600) - 700) * 1000 * DAY_US +
		    random_below(&seed, 2);
		receipt_table_add(&table,
		                  &(struct receipt){.call = &call,
		                                    .location.source = BYTES("log.jsonl"),
		                                    .verdict = VERDICT_UNKNOWN,
		                                    .operation = OPERATION_UNKNOWN,
		                                    .log = BYTES("log"),
		                                    .seq = seq},
		                  NO_BYTES);
	}
	return table;
}

static int
compare_rows(const struct table_row *a, const struct table_row *b, enum sort_column column)
{
	struct bytes a_tool = a->names->values[NAME_TOOL], b_tool = b->names->values[NAME_TOOL];

	if (column == SORT_BY_TIME)
		return COMPARE(a->time_us, b->time_us);
	if (!a_tool.ptr || !b_tool.ptr)
		return COMPARE(a_tool.ptr != nullptr, b_tool.ptr != nullptr);
	return bytes_compare(a_tool, b_tool);
}

TEST(test_sort_is_ordered_and_stable)
{
	[[gnu::cleanup(receipt_table_free)]] struct receipt_table table = create_random_table(1);
	[[gnu::cleanup(row_order_free)]] struct row_order order = {};

	for (unsigned variant = 0; variant < 4; variant++) {
		enum sort_column column = variant < 2 ? SORT_BY_TIME : SORT_BY_TOOL;
		bool is_descending = variant % 2 == 1;
		const uint32_t *indexes = row_order_sort(&order, &table, column, is_descending);

		for (size_t i = 1; i < table.row_count; i++) {
			int comparison =
			    compare_rows(receipt_table_get_row(&table, indexes[i - 1]),
			                 receipt_table_get_row(&table, indexes[i]), column);

			assert_true(comparison == 0 ? indexes[i - 1] < indexes[i]
			                            : (comparison > 0) == is_descending);
		}
	}
}

TEST(test_histogram_counts_every_row_within_the_bucket_limit)
{
	[[gnu::cleanup(receipt_table_free)]] struct receipt_table table = create_random_table(2);
	[[gnu::cleanup(row_selection_free)]] struct row_selection selection =
	    row_selection_create(&table, &FILTER_NONE, nullptr);

	for (size_t max_buckets = 2; max_buckets < 1000; max_buckets *= 3) {
		json_auto_t *chart = histogram_build(&selection, &FILTER_NONE, max_buckets);
		const json_t *buckets = json_object_get(chart, "buckets");
		json_int_t total = 0;

		assert_in_range(json_array_size(buckets), 1, max_buckets);
		for (size_t i = 0; i < json_array_size(buckets); i++)
			total += json_integer_value(json_object_get(
			    json_object_get(json_array_get(buckets, i), "counts"), "unknown"));
		assert_int_equal(total, table.row_count);
	}
}

/* The log of SESSION_CASE, in memory. */
struct session_fixture {
	struct buffer log;
	struct trust_store trust;
	char name[sizeof("log.jsonl")], *paths[1];
	struct engine_options options;
};

static void
load_session(struct session_fixture *session)
{
	struct error err;

	*session = (struct session_fixture){.name = "log.jsonl", .paths = {session->name}};
	assert_true(file_read(SESSION_CASE "log.jsonl", MIB, &session->log, &err));
	assert_true(trust_file_load(&session->trust, SESSION_CASE "trust.json", &err));
	session->options =
	    (struct engine_options){.input = {.open = source_open_files,
	                                      .paths = session->paths,
	                                      .path_count = 1,
	                                      .memory = buffer_get_bytes(&session->log)},
	                            .trust = &session->trust};
}

static void
free_session(struct session_fixture *session)
{
	buffer_free(&session->log);
	trust_store_free(&session->trust);
}

/* Returns the view of the receipt that `locator` names in `session`, or nullptr on error. */
static json_t *
read_receipt(const struct session_fixture *session, const char *locator)
{
	[[gnu::cleanup(buffer_free)]] struct buffer source = {};
	[[gnu::cleanup(arena_free)]] struct arena arena = {};
	struct receipt_reference reference;
	struct owned_receipt owned;
	struct error err;

	if (!receipt_reference_decode(bytes_from_string(locator), &reference, &source, &err))
		return nullptr;
	return receipt_reader_read(&session->options.input, buffer_get_bytes(&source), 0,
	                           &reference, nullptr, &arena, &owned, &err)
	           ? receipt_view_build(&owned.receipt)
	           : nullptr;
}

TEST(test_reader_never_returns_a_changed_receipt)
{
	[[gnu::cleanup(free_session)]] struct session_fixture session = {};
	[[gnu::cleanup(evidence_index_free)]] struct evidence_index index = {};
	size_t rejection_count = 0;
	uint64_t seed = 3;

	load_session(&session);
	json_auto_t *summary = evidence_index_build(&index, &session.options, &FILTER_NONE);
	json_auto_t *location = evidence_index_locate_receipt(&index, 1);
	const char *locator = get_string(location, "locator");
	json_auto_t *expected = read_receipt(&session, locator);

	assert_string_equal(get_string(json_object_get(summary, "authenticity"), "status"),
	                    "authentic");
	assert_string_equal(get_string(expected, "verdict"), "SUPPORTED");
	assert_null(read_receipt(&session, locator + 1));
	for (int i = 0; i < 300; i++) {
		char *byte = &session.log.ptr[random_below(&seed, session.log.len)];

		*byte ^= 1;
		json_auto_t *actual = read_receipt(&session, locator);

		*byte ^= 1;
		assert_true(!actual || json_equal(actual, expected));
		rejection_count += !actual;
	}
	assert_in_range(rejection_count, 20, 200);
}

TEST(test_search_pass_has_one_result_for_each_receipt)
{
	[[gnu::cleanup(free_session)]] struct session_fixture session = {};
	[[gnu::cleanup(filter_free)]] struct filter filter = FILTER_NONE;
	[[gnu::cleanup(buffer_free)]] struct buffer results = {};
	struct error err;

	load_session(&session);
	*LIST_APPEND(&filter.searches) = (struct content_search){
	    .pattern = search_pattern_new("NOTE 1", PATTERN_LITERAL_IGNORE_CASE, &err)};
	search_pass_run(&session.options, &filter, &results);
	assert_int_equal(results.len, 3);
	for (size_t i = 0; i < results.len; i++)
		assert_int_equal(search_result_decode(results.ptr[i]).is_match, i == 1);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
	    cmocka_unit_test(test_body_keeps_numbers_and_decodes_printable_escapes),
	    cmocka_unit_test(test_body_lists_multiline_strings_and_nested_json),
	    cmocka_unit_test(test_body_escapes_content_that_is_not_json),
	    cmocka_unit_test(test_sort_is_ordered_and_stable),
	    cmocka_unit_test(test_histogram_counts_every_row_within_the_bucket_limit),
	    cmocka_unit_test(test_reader_never_returns_a_changed_receipt),
	    cmocka_unit_test(test_search_pass_has_one_result_for_each_receipt),
	};

	program_init("test_explorer");
	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
