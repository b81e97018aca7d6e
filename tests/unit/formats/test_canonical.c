#include "tests/unit/unit.h"

#include <unistd.h>

#include "formats/json/canonical.h"
#include "formats/json/number.h"
#include "formats/mcp/contract.h"
#include "formats/os/file.h"

static void
read_vector(const char *directory, const char *name, struct buffer *out)
{
	const char *root = getenv("ARDYN_VECTORS");
	struct error err;

	if (!root || access(root, F_OK) != 0) {
		print_message(
		    "no RFC 8785 vectors: set VECTORS to a directory that contains jcs-rfc8785\n");
		skip();
	}
	char *path = memory_printf("%s/jcs-rfc8785/%s/%s", root, directory, name);

	assert_true(file_read(path, MIB, out, &err));
	free(path);
}

TEST(test_canonical_matches_rfc8785_documents)
{
	static const char *const names[] = {"arrays.json",  "french.json", "structures.json",
	                                    "unicode.json", "values.json", "weird.json"};

	for (size_t i = 0; i < COUNT_OF(names); i++) {
		struct buffer input = {}, expected = {}, actual = {};

		read_vector("input", names[i], &input);
		read_vector("output", names[i], &expected);
		struct scanner scanner = scanner_create(buffer_get_bytes(&input));

		assert_null(canonical_append_value(&actual, &scanner, NUMBERS_ANY));
		assert_buffer(&actual, buffer_get_string(&expected));
		buffer_free(&input);
		buffer_free(&expected);
	}
}

TEST(test_canonical_matches_rfc8785_numbers)
{
	struct buffer file = {}, actual = {};
	struct bytes line;
	int count = 0;

	read_vector(".", "es6-number-samples.csv", &file);
	for (struct bytes rest = buffer_get_bytes(&file); bytes_split(&rest, '\n', &line);
	     count++) {
		char *comma;
		uint64_t bits = strtoull(line.ptr, &comma, 16);
		double value;

		memcpy(&value, &bits, sizeof(value));
		number_append_double(&actual, value);
		assert_true(
		    bytes_equal(buffer_get_bytes(&actual),
		                bytes_trim(bytes_from_range(comma + 1, line.ptr + line.len))));
		buffer_free(&actual);
	}
	assert_int_equal(count, 7);
	buffer_free(&file);
}

TEST(test_double_format_matches_ecmascript)
{
	static const struct {
		double value;
		const char *text;
	} cases[] = {
	    {-0.0, "0"},
	    {0.1, "0.1"},
	    {1e20, "100000000000000000000"},
	    {1e21, "1e+21"},
	    {1e-6, "0.000001"},
	    {-1.5e-7, "-1.5e-7"},
	    {5e-324, "5e-324"},
	    {1e23, "1e+23"},
	    {0x1p-44, "5.684341886080802e-14"},
	    {0.1 + 0.2, "0.30000000000000004"},
	    {1.7976931348623157e308, "1.7976931348623157e+308"},
	};

	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		struct buffer actual = {};

		number_append_double(&actual, cases[i].value);
		assert_buffer(&actual, cases[i].text);
	}
}

TEST(test_canonical_sorts_keys_by_utf16)
{
	struct scanner scanner =
	    scanner_create(BYTES("{\"\\ufb33\":1,\"😀\":2,\"\\r\":\"\\u001F\\/\",\"1\":[]}"));
	struct buffer actual = {};

	assert_null(canonical_append_value(&actual, &scanner, NUMBERS_ANY));
	assert_buffer(&actual, "{\"\\r\":\"\\u001f/\",\"1\":[],\"😀\":2,\"\xEF\xAC\xB3\":1}");
}

TEST(test_integer_parsing_never_rounds)
{
	static const struct {
		const char *token;
		int64_t value;
	} integers[] = {{"1.0", 1},
	                {"10e-1", 1},
	                {"-1.20E2", -120},
	                {"0e99999999999999999999", 0},
	                {"-0.0", 0},
	                {"0.001e3", 1},
	                {"9007199254740991", 9007199254740991}};
	static const char *const non_integers[] = {
	    "1.5",  "1.0000000000000000001",   "9007199254740992",
	    "1e16", "1e-99999999999999999999", "1e99999999999999999999"};
	int64_t actual;

	for (size_t i = 0; i < COUNT_OF(integers); i++) {
		assert_true(number_to_integer(bytes_from_string(integers[i].token), &actual));
		assert_true(actual == integers[i].value);
	}
	for (size_t i = 0; i < COUNT_OF(non_integers); i++)
		assert_false(number_to_integer(bytes_from_string(non_integers[i]), &actual));
}

static void
assert_contract_digest(const char *descriptor, const char *expected_preimage)
{
	struct digest actual = contract_compute_digest(bytes_from_string(descriptor)),
	              expected = digest_compute(bytes_from_string(expected_preimage));

	assert_memory_equal(actual.hex, expected.hex, DIGEST_HEX_LEN);
}

TEST(test_contract_digest_canonicalizes_only_losslessly)
{
	static const char *const non_canonicalizable[] = {"{\"b\":1, \"b\":2}",
	                                                  "{\"b\": \"\\ud800\"}", "{\"b\": 1e400}",
	                                                  "{\"b\": -9007199254740993}", "not JSON"};

	assert_contract_digest(
	    "{\"name\": \"a\", \"icons\":[], \"_meta\":{}, \"b\":{\"_meta\":1.50}}",
	    "{\"b\":{\"_meta\":1.5},\"name\":\"a\"}");
	assert_contract_digest("{\"b\": 9007199254740992, \"c\": 9007199254740993.0}",
	                       "{\"b\":9007199254740992,\"c\":9007199254740992}");
	for (size_t i = 0; i < COUNT_OF(non_canonicalizable); i++)
		assert_contract_digest(non_canonicalizable[i], non_canonicalizable[i]);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
	    cmocka_unit_test(test_canonical_matches_rfc8785_documents),
	    cmocka_unit_test(test_canonical_matches_rfc8785_numbers),
	    cmocka_unit_test(test_double_format_matches_ecmascript),
	    cmocka_unit_test(test_canonical_sorts_keys_by_utf16),
	    cmocka_unit_test(test_integer_parsing_never_rounds),
	    cmocka_unit_test(test_contract_digest_canonicalizes_only_losslessly),
	};

	program_init("test_canonical");
	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
