#include "tests/unit/unit.h"

#include "tests/fuzz/jansson_differential.h"

static enum scan_error
get_scan_error(struct bytes text)
{
	struct scanner scanner = scanner_create(text);
	struct span value;

	return scanner_read_value(&scanner, &value) && scanner_finish(&scanner) ? SCAN_OK
	                                                                        : scanner.error;
}

static struct span
parse_span(const char *text)
{
	struct span value;

	assert_true(span_parse(bytes_from_string(text), &value, nullptr));
	return value;
}

TEST(test_scanner_reports_specific_error)
{
	static const struct {
		const char *text;
		enum scan_error expected;
	} cases[] = {
	    {"[1e400,-0,100000000000000000000,\"\\ud800\",{\"\\u0000\":1,\"\\u0000\":2}]", SCAN_OK},
	    {"", SCAN_TRUNCATED},
	    {"{\"a\":", SCAN_TRUNCATED},
	    {"\"\\u12", SCAN_TRUNCATED},
	    {"\"\xE2\x82", SCAN_TRUNCATED},
	    {"[1,]", SCAN_SYNTAX},
	    {"[,1]", SCAN_SYNTAX},
	    {"{\"a\":1,}", SCAN_SYNTAX},
	    {"[01]", SCAN_SYNTAX},
	    {"[1.]", SCAN_SYNTAX},
	    {"[+1]", SCAN_SYNTAX},
	    {"[1}", SCAN_SYNTAX},
	    {"[/**/]", SCAN_SYNTAX},
	    {"\xEF\xBB\xBF{}", SCAN_SYNTAX},
	    {"\"a\nb\"", SCAN_CONTROL_CHARACTER},
	    {"\"\\x41\"", SCAN_BAD_ESCAPE},
	    {"\"\\u12g4\"", SCAN_BAD_ESCAPE},
	    {"\"\xC0\x80\"", SCAN_BAD_UTF8},
	    {"\"\xED\xA0\x80\"", SCAN_BAD_UTF8},
	    {"\"\xF4\x90\x80\x80\"", SCAN_BAD_UTF8},
	    {"{} {}", SCAN_TRAILING_TEXT},
	};

	for (size_t i = 0; i < COUNT_OF(cases); i++)
		if (get_scan_error(bytes_from_string(cases[i].text)) != cases[i].expected)
			fail_msg("%s", cases[i].text);
	assert_int_equal(get_scan_error(BYTES("[1\0]")), SCAN_SYNTAX);
}

TEST(test_scanner_enforces_depth_limit)
{
	char text[2 * (JSON_MAX_DEPTH + 1)];

	memset(text, '[', sizeof(text) / 2);
	memset(text + sizeof(text) / 2, ']', sizeof(text) / 2);
	assert_int_equal(get_scan_error((struct bytes){text, sizeof(text)}), SCAN_TOO_DEEP);
	assert_int_equal(get_scan_error((struct bytes){text + 1, sizeof(text) - 2}), SCAN_OK);
}

TEST(test_scanner_accepts_comments_when_enabled)
{
	struct scanner scanner =
	    scanner_create(BYTES("// a\n{\"a\"/*\n*/: [1,], \"b\":\"//\",} // end"));
	struct span value;

	scanner.allow_comments = true;
	assert_true(scanner_read_value(&scanner, &value) && scanner_finish(&scanner));
	assert_int_equal(scanner.newline_count, 2);
	assert_true(span_equals_string(span_get_member(value, "b"), "//"));
}

TEST(test_lone_surrogates_compare_unequal_and_decode_to_replacement)
{
	struct buffer text = {};

	assert_int_not_equal(span_compare(parse_span("\"\\ud800\""), parse_span("\"\\ud801\"")), 0);
	assert_int_equal(span_compare(parse_span("\"\\ud83d\\ude00\""), parse_span("\"😀\"")), 0);
	span_append_decoded(&text, parse_span("\"\\udc00\\ud800a\""));
	assert_buffer(&text, "\xEF\xBF\xBD\xEF\xBF\xBD"
	                     "a");
}

static void
append_random_string(struct buffer *out, uint64_t *seed)
{
	static const char *const parts[] = {
	    "a",
	    "b",
	    "plain words ",
	    "\\\"",
	    "\\\\",
	    "\\\\\\\\",
	    "\\n",
	    "n",
	    "\\t",
	    "\\r",
	    "\\/",
	    "\\f",
	    "\\b",
	    "é",
	    "€",
	    "😀",
	    "\\u0061",
	    "\\u00e9",
	    "\\ud83d\\ude00",
	    "\xEF\xAC\xB3",
	    "\\u001f",
	};
	/* The first 12 parts stay on the SIMD fast path, so some strings use only those. */
	size_t part_count = random_below(seed, 2) ? COUNT_OF(parts) : 12;

	buffer_append_char(out, '"');
	for (size_t n = random_below(
	         seed, random_below(seed, 8) == 0 ? (random_below(seed, 30) ? 150 : 4000) : 3);
	     n > 0; n--)
		buffer_append_string(out, parts[random_below(seed, part_count)]);
	buffer_append_char(out, '"');
}

static void
append_random_value(struct buffer *out, uint64_t *seed, int depth)
{
	static const char *const scalars[] = {
	    "null",     "true",  "false", "0", "-0", "1.10", "1e21", "-12E-3", "9007199254740993",
	    "0.000001", "5e-324"};
	uint32_t kind = random_below(seed, depth > 0 ? 4 : 2);

	buffer_append_string(out, random_below(seed, 6) == 0 ? " \r\n\t" : "");
	if (kind == 0) {
		buffer_append_string(out, scalars[random_below(seed, COUNT_OF(scalars))]);
	} else if (kind == 1) {
		append_random_string(out, seed);
	} else {
		buffer_append_char(out, kind == 2 ? '[' : '{');
		for (size_t n =
		         random_below(seed, depth == 1 && random_below(seed, 9) == 0 ? 40 : 5);
		     n > 0; n--) {
			if (kind == 3) {
				append_random_string(out, seed);
				buffer_append_char(out, ':');
			}
			append_random_value(out, seed, depth - 1);
			buffer_append_string(out, n > 1 ? "," : "");
		}
		buffer_append_char(out, kind == 2 ? ']' : '}');
	}
}

TEST(test_scanner_matches_jansson)
{
	static const char mutation_bytes[] = "\"\\,:[]{}0-e.un\n\x01\x80\xC3\xFF ";
	uint64_t seed = 1;
	size_t accepted_count = 0, iteration_count = 20000;

	for (size_t i = 0; i < iteration_count; i++) {
		struct buffer text = {};
		bool is_accepted;

		append_random_value(&text, &seed, 3);
		for (uint32_t n = random_below(&seed, 3); n > 0; n--)
			text.ptr[random_below(&seed, text.len)] =
			    mutation_bytes[random_below(&seed, sizeof(mutation_bytes))];
		/* An exact-size allocation lets AddressSanitizer detect any out-of-bounds read. */
		text.ptr = memory_realloc(text.ptr, text.capacity = text.len, 1);
		const char *mismatch = compare_with_jansson(buffer_get_bytes(&text), &is_accepted);

		if (mismatch)
			fail_msg("%s: %s", mismatch, buffer_get_string(&text));
		accepted_count += is_accepted;
		buffer_free(&text);
	}
	assert_in_range(accepted_count, iteration_count / 3, iteration_count * 3 / 4);
}

TEST(test_unescape_in_place_matches_copy)
{
	uint64_t seed = 2;

	for (int i = 0; i < 5000; i++) {
		struct buffer text = {}, decoded = {};

		append_random_string(&text, &seed);
		struct span string = parse_span(buffer_get_string(&text));

		span_append_decoded(&decoded, string);
		assert_true(span_equals(string, buffer_get_bytes(&decoded)));
		text.len = span_unescape(string, text.ptr);
		assert_true(bytes_equal(buffer_get_bytes(&text), buffer_get_bytes(&decoded)));
		buffer_free(&text);
		buffer_free(&decoded);
	}
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
	    cmocka_unit_test(test_scanner_reports_specific_error),
	    cmocka_unit_test(test_scanner_enforces_depth_limit),
	    cmocka_unit_test(test_scanner_accepts_comments_when_enabled),
	    cmocka_unit_test(test_lone_surrogates_compare_unequal_and_decode_to_replacement),
	    cmocka_unit_test(test_scanner_matches_jansson),
	    cmocka_unit_test(test_unescape_in_place_matches_copy),
	};

	program_init("test_scanner");
	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
