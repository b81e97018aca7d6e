/*
 * Runs the gateway's JSON Schema validator for the tests.
 *
 *	check_schema 2020-12|draft-07 [URI FILE]... < GROUPS
 *
 * GROUPS has the form of the official test suite: [{"schema":...,"tests":[{"data":...}]}].
 * Prints one line of JSON for each test.
 */
#include <stdio.h>

#include "formats/base/timestamp.h"
#include "formats/json/jansson_util.h"
#include "formats/json/span.h"
#include "formats/os/clock.h"
#include "formats/os/file.h"
#include "formats/os/log.h"
#include "formats/schema/validate.h"

constexpr size_t INPUT_MAX_BYTES = 64 * MIB;

static json_t *
validate_instance(const struct schema *schema, int64_t compile_us, struct bytes data)
{
	struct schema_failure failure = {};
	int64_t start_us = timestamp_get_monotonic();
	bool is_valid = schema_validate(schema, data, &failure);
	json_t *result =
	    json_pack("{sb sI sI so so ss}", "valid", is_valid, "compile_microseconds",
	              (json_int_t)compile_us, "microseconds",
	              (json_int_t)(timestamp_get_monotonic() - start_us), "schema_path",
	              jansson_new_string(buffer_get_bytes(&failure.schema_path)), "instance_path",
	              jansson_new_string(buffer_get_bytes(&failure.instance_path)), "reason",
	              failure.reason.message);

	schema_failure_free(&failure);
	return result;
}

static void
run_group(struct span group, const struct schema_options *options, struct buffer *out)
{
	struct error err;
	struct bytes text = span_get_member(group, "schema").raw;
	int64_t start_us = timestamp_get_monotonic();
	struct schema *schema = schema_compile(text, options, &err);
	int64_t compile_us = timestamp_get_monotonic() - start_us;
	struct scanner tests = span_iterate(span_get_member(group, "tests"));

	for (struct span test; span_next_element(&tests, &test);) {
		jansson_append(out,
		               schema ? validate_instance(schema, compile_us,
		                                          span_get_member(test, "data").raw)
		                      : json_pack("{ss}", "refused", err.message),
		               JSON_COMPACT);
		buffer_append_char(out, '\n');
	}
	schema_free(schema);
}

static struct bytes
read_input_file(const char *path, struct arena *arena)
{
	[[gnu::cleanup(buffer_free)]] struct buffer file = {};
	struct error err;

	if (!file_read(path, INPUT_MAX_BYTES, &file, &err)) {
		log_error("%s", err.message);
		exit(EXIT_ERROR);
	}
	return arena_copy_bytes(arena, buffer_get_bytes(&file));
}

int
main(int argc, char **argv)
{
	[[gnu::cleanup(arena_free)]] struct arena arena = {};
	[[gnu::cleanup(buffer_free)]] struct buffer out = {};
	struct span groups;

	program_init("check_schema");
	if (argc < 2)
		return EXIT_ERROR;
	size_t document_count = (size_t)(argc - 2) / 2;
	struct schema_document *documents =
	    arena_alloc(&arena, document_count * sizeof(*documents));
	struct schema_options options = {strcmp(argv[1], "draft-07") == 0, documents,
	                                 document_count};

	for (size_t i = 0; i < document_count; i++)
		documents[i] = (struct schema_document){argv[2 + 2 * i],
		                                        read_input_file(argv[3 + 2 * i], &arena)};
	bool ok = span_parse(read_input_file("/dev/stdin", &arena), &groups, nullptr);
	struct scanner items = span_iterate(groups);

	for (struct span group; span_next_element(&items, &group);)
		run_group(group, &options, &out);
	ok = file_write_all(1, buffer_get_bytes(&out)) && ok;
	return ok ? 0 : EXIT_ERROR;
}
