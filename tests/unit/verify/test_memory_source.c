/* Runs the engine serially on a list of files in memory. */
#include "formats/os/file.h"
#include "formats/os/trust_file_io.h"
#include "formats/source/memory_source.h"
#include "tests/unit/unit.h"
#include "verify/engine/engine.h"

#define CASE_DIRECTORY "fixtures/cases/big-id-and-numbers/"

/* Verifies a directory that has `other_file`, followed by a valid log if `includes_log`. */
static enum exit_status
verify_directory(struct memory_file other_file, bool includes_log)
{
	[[gnu::cleanup(trust_store_free)]] struct trust_store trust = {};
	[[gnu::cleanup(buffer_free)]] struct buffer log = {};
	char directory_name[] = "store", *paths[] = {directory_name};
	struct error err;

	assert_true(trust_file_load(&trust, CASE_DIRECTORY "trust.json", &err));
	assert_true(file_read(CASE_DIRECTORY "log.jsonl", MIB, &log, &err));
	trust_sort_keys(&trust);
	struct memory_file files[] = {other_file,
	                              {BYTES("store/log.jsonl"), buffer_get_bytes(&log)}};
	struct source_options input = {.open = source_open_memory,
	                               .paths = paths,
	                               .path_count = 1,
	                               .memory_files = files,
	                               .memory_file_count = includes_log ? 2 : 1};

	return engine_run(&(struct engine_options){.input = input, .trust = &trust}, nullptr);
}

TEST(test_unrelated_file_is_skipped)
{
	struct memory_file notes = {BYTES("store/notes.txt"), BYTES("notes")};

	assert_int_equal(verify_directory(notes, true), STATUS_PASSED);
	assert_int_equal(verify_directory(notes, false), STATUS_NOT_CHECKED);
}

TEST(test_malformed_log_fails)
{
	struct memory_file malformed = {BYTES("store/other.jsonl"), BYTES("{}\n")};

	assert_int_equal(verify_directory(malformed, true), STATUS_FAILED);
}

TEST(test_archive_is_not_skipped)
{
	static const char tar_header[512] = {[257] = 'u', 's', 't', 'a', 'r'};
	const struct memory_file archives[] = {
	    {BYTES("a.zip"), BYTES("x")},    {BYTES("a.txt.gz"), BYTES("x")},
	    {BYTES("a.7z"), BYTES("x")},     {BYTES("a"), BYTES("PK\3\4")},
	    {BYTES("a"), BYTES("\x1F\x8B")}, {BYTES("a"), {tar_header, sizeof(tar_header)}},
	};

	for (size_t i = 0; i < COUNT_OF(archives); i++)
		assert_int_equal(verify_directory(archives[i], true), STATUS_NOT_CHECKED);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
	    cmocka_unit_test(test_unrelated_file_is_skipped),
	    cmocka_unit_test(test_malformed_log_fails),
	    cmocka_unit_test(test_archive_is_not_skipped),
	};

	program_init("test_memory_source");
	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
