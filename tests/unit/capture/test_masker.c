/* Tests secret detection and masking in messages and plain text. */
#include "tests/unit/unit.h"

#include <stdio.h>

#include "capture/recorder/credential_names.h"
#include "capture/recorder/request_secrets.h"
#include "formats/base/memory.h"
#include "formats/mcp/reply.h"

/* Asserts that masking `text` gives `expected`, or masks nothing if `expected` is nullptr. */
static void
assert_masked_message(struct masker *masker, const char *text, const char *expected)
{
	struct buffer out = {};

	assert_int_equal(masker_mask_message(masker, bytes_from_string(text), &out) > 0,
	                 expected != nullptr);
	assert_buffer(&out, expected ? expected : "");
}

static void
assert_masked_string(struct masker *masker, const char *text, const char *expected)
{
	AUTO_FREE char *message = memory_printf("{\"a\":[\"%s\"]}", text);
	AUTO_FREE char *masked = expected ? memory_printf("{\"a\":[\"%s\"]}", expected) : nullptr;

	assert_masked_message(masker, message, masked);
}

TEST(test_masker_masks_members_by_name)
{
	static const char *const credential_names[] = {"password",
	                                               "Password",
	                                               "api_key",
	                                               "apiKey",
	                                               "X-API-Key",
	                                               "access_token",
	                                               "client_secret",
	                                               "secret",
	                                               "Authorization",
	                                               "pass\\u0077ord",
	                                               "aws_secret_access_key"};
	static const char *const other_names[] = {"progressToken", "pageToken", "next_page_token",
	                                          "token",         "key",       "password_hint",
	                                          "secretary"};
	struct masker *masker = masker_new(MASK_RECOGNISED);
	char text[100], expected[100];

	for (size_t i = 0; i < COUNT_OF(credential_names); i++) {
		snprintf(text, sizeof(text), "{\"n\":1.10, \"%s\" : \"x\"}", credential_names[i]);
		snprintf(expected, sizeof(expected), "{\"n\":1.10, \"%s\" : \"[masked]\"}",
		         credential_names[i]);
		assert_masked_message(masker, text, expected);
	}
	for (size_t i = 0; i < COUNT_OF(other_names); i++) {
		snprintf(text, sizeof(text), "{\"%s\":\"abcdefgh12345678\"}", other_names[i]);
		assert_masked_message(masker, text, nullptr);
	}
	assert_masked_message(masker, "{\"password\":{\"type\":\"string\"},\"secret\":\"\"}",
	                      nullptr);
	masker_free(masker);
}

TEST(test_masker_masks_json_nested_in_string)
{
	struct masker *masker = masker_new(MASK_RECOGNISED);

	assert_masked_string(masker, "{\\\"\\u00e9\\\":1,\\n\\\"secret\\\":\\\"a\\\\\\\"b\\\"}",
	                     "{\\\"\\u00e9\\\":1,\\n\\\"secret\\\":\\\"[masked]\\\"}");
	assert_masked_string(masker, "Got: {\\\"api_key\\\": \\\"abc\\\"} \\ud83d\\ude00",
	                     "Got: {\\\"api_key\\\": \\\"[masked]\\\"} \\ud83d\\ude00");
	masker_free(masker);
}

/* The literals are split so that secret scanners do not flag this file. */
#define PEM_HEADER                                                                                 \
	"-----BEGIN PRIVATE"                                                                       \
	" KEY-----"
#define TOKEN                                                                                      \
	"ghp"                                                                                      \
	"_0123456789abcdefghij0123456789ABCDEF"

TEST(test_masker_masks_after_escapes_and_quotes)
{
	struct masker *masker = masker_new(MASK_RECOGNISED);

	masker_add_secret(masker, BYTES("p\xC3\xA4ss/w<rd>"));
	assert_masked_string(masker, "\\u001b[1;32m" TOKEN, "\\u001b[1;32m[masked]");
	assert_masked_string(masker, "t%3D" TOKEN " \\\\n" TOKEN, "t%3D[masked] \\\\n[masked]");
	assert_masked_string(masker, "5\\\" cfg \\\"p\\\\u00e4ss/w<rd>\\\"",
	                     "5\\\" cfg \\\"[masked]\\\"");
	assert_masked_string(masker, "{'password': 'a b'}", "{'password': '[masked]'}");
	assert_masked_string(masker, "authorization: basic YTpiYmJi",
	                     "authorization: basic [masked]");
	assert_masked_message(masker, "{\"a\":{\"" TOKEN "\":1}}", "{\"a\":{\"[masked]\":1}}");
	assert_masked_message(masker, "{\"a\":\"{\\\"secret\\\":\\\"x\\\"}\",}",
	                      "{\"a\":\"{\\\"secret\\\":\\\"[masked]\\\"}\",}");
	assert_masked_message(masker, "p\xC3\xA4ss\\/w<rd> p\xC3\xA4ss/w&lt;rd&gt;",
	                      "[masked] [masked]");
	masker_free(masker);
}

TEST(test_masker_masks_token_patterns)
{
	/* The literals are split so that secret scanners do not flag this file. */
	static const char *const prefixes[] = {"ghp"
	                                       "_",
	                                       "github"
	                                       "_pat_",
	                                       "sk"
	                                       "-proj-",
	                                       "xoxb"
	                                       "-",
	                                       "sk"
	                                       "_live_",
	                                       "glpat"
	                                       "-",
	                                       "hf"
	                                       "_",
	                                       "eyJhbGciOiJI"
	                                       ".eyJzdWIi."};
	struct masker *masker = masker_new(MASK_RECOGNISED);
	char text[200];

	for (size_t i = 0; i < COUNT_OF(prefixes); i++) {
		snprintf(text, sizeof(text), "a\\n%s0123456789abcdefghij0123456789ABCDEF b",
		         prefixes[i]);
		assert_masked_string(masker, text, "a\\n[masked] b");
	}
	assert_masked_string(masker,
	                     "AKIA"
	                     "ABCDEFGHIJKLMNOP.",
	                     "[masked].");
	assert_masked_string(masker, "postgres://ada:p@ss@db/x", "postgres://ada:[masked]@db/x");
	assert_masked_string(masker, "http://h/?a=1&api_key=abc&b",
	                     "http://h/?a=1&api_key=[masked]&b");
	assert_masked_string(masker,
	                     "<-----BEGIN RSA PRIVATE"
	                     " KEY-----\\nAB+/\\n-----END RSA PRIVATE KEY----->",
	                     "<[masked]>");
	assert_masked_string(masker, "task-list-of-things-to-do-today http://h:80/a@b", nullptr);
	assert_masked_string(
	    masker, "sk-learn-is-a-library-for-python; Bearer authentication-scheme", nullptr);
	masker_free(masker);
}

TEST(test_masker_masks_registered_secrets_until_removed)
{
	struct masker *masker = masker_new(MASK_KNOWN_ONLY);

	masker_add_secret(masker, BYTES("Bearer a/b\"cdef"));
	masker_add_secret(masker, BYTES("Bearer a/b\"cdef"));
	masker_add_variable(masker, BYTES("my_secret=cdefghij"));
	masker_add_variable(masker, BYTES("MY_SECRET=7 bytes"));
	masker_add_variable(masker, BYTES("HOME=/home/ada"));
	assert_masked_string(masker, "\\u00e9\\u0061\\/b\\\"cdefghij!", "\\u00e9[masked]!");
	assert_masked_string(masker, "a%2Fb%22cdef, 7 bytes, /home/ada",
	                     "[masked], 7 bytes, /home/ada");
	assert_masked_message(masker, "{\"a\":{\"cdefghij\":1}}", "{\"a\":{\"[masked]\":1}}");
	assert_masked_message(masker, "<p>a/b\"cdef\xff", "<p>[masked]\xff");
	assert_masked_message(masker, "{\"password\":\"x\"}", nullptr);
	masker_remove_secret(masker, BYTES("Bearer a/b\"cdef"));
	assert_masked_message(masker, "a/b\"cdef", "[masked]");
	masker_remove_secret(masker, BYTES("Bearer a/b\"cdef"));
	assert_masked_message(masker, "a/b\"cdef", nullptr);
	masker_free(masker);
}

TEST(test_masker_preserves_pairing_members_and_class)
{
	struct masker *masker = masker_new(MASK_RECOGNISED);

	masker_add_secret(masker, BYTES("same"));
	assert_masked_message(
	    masker,
	    "{\"id\":\"same\",\"method\":\"same\",\"params\":{\"name\":\"same\",\"a\":{"
	    "\"id\":\"same\"}},"
	    "\"result\":{\"resultType\":\"same\",\"task\":{\"taskId\":\"same\",\"status\":"
	    "\"same\"}}}",
	    "{\"id\":\"same\",\"method\":\"same\",\"params\":{\"name\":\"same\",\"a\":{"
	    "\"id\":\"[masked]\"}},"
	    "\"result\":{\"resultType\":\"[masked]\",\"task\":{\"taskId\":\"same\",\"status\":"
	    "\"[masked]\"}}}");
	masker_add_secret(masker, BYTES("complete"));
	assert_masked_message(
	    masker, "{\"result\":{\"resultType\":\"complete\",\"status\":\"completed\"}}", nullptr);
	masker_free(masker);
}

TEST(test_masker_preserves_reply_validity)
{
	static const char *const texts[] = {"two\nlines", "caf\xc3\xa9 au lait"};
	struct masker *masker = masker_new(MASK_RECOGNISED);

	masker_add_secret(masker, BYTES("two\nlines"));
	masker_add_secret(masker, BYTES("caf\xc3"));
	for (size_t i = 0; i < COUNT_OF(texts); i++) {
		char *reply = memory_printf(
		    "{\"jsonrpc\":\"2.0\",\"id\":1,\"result\":{\"content\":[\"%s\"]}}", texts[i]);
		struct buffer out = {};

		assert_int_equal(masker_mask_message(masker, bytes_from_string(reply), &out), 1);
		assert_int_equal(reply_classify(buffer_get_bytes(&out), NO_BYTES, BYTES("1")),
		                 i == 0 ? REPLY_MALFORMED : REPLY_SUCCEEDED);
		buffer_free(&out);
		free(reply);
	}
	masker_free(masker);
}

/* Each 1 MiB input would take hours if the search were quadratic in the number of repeats. */
TEST(test_masker_scans_partial_matches_in_linear_time)
{
	static const char *const fragments[] = {
	    "eyJ",       "://a:", "sk-",      "-----BEGIN ", "\"secret\" ",
	    " eyJaaaa.", "-eyJ",  "token:",   "--token",     "token='",
	    "<token>",   "curl ", "cookie:;", (PEM_HEADER)};
	struct masker *masker = masker_new(MASK_RECOGNISED);

	for (size_t i = 0; i < COUNT_OF(fragments); i++) {
		struct buffer text = {}, out = {};

		while (text.len < MIB)
			buffer_append_string(&text, fragments[i]);
		assert_int_equal(masker_mask_text(masker, buffer_get_bytes(&text), &out), 0);
		buffer_free(&text);
	}
	masker_free(masker);
}

TEST(test_name_classifier_uses_last_words)
{
	static const char *const credentials[] = {
	    "DB_PASS",   "MYSQL_PWD",       "GITHUB_PAT",      "PGPASSWORD",
	    "jwtSecret", "OPENAI_API_KEY",  "APIKey",          "SECRET_KEY_BASE",
	    "password2", "--client-secret", "confirm_password"};
	static const char *const others[] = {
	    "KEYCLOAK_REALM", "SSH_KEY_PATH", "MAX_TOKENS",  "TOKEN_URL", "nextPageToken", "bypass",
	    "monkey",         "PUBLIC_KEY",   "hasPassword", "OLDPWD",    "compat",        "___"};

	for (size_t i = 0; i < COUNT_OF(credentials); i++)
		assert_true(credential_classify_name(bytes_from_string(credentials[i])) >=
		            CREDENTIAL_SECRET);
	for (size_t i = 0; i < COUNT_OF(others); i++)
		assert_int_equal(credential_classify_name(bytes_from_string(others[i])),
		                 CREDENTIAL_NONE);
}

TEST(test_masker_masks_only_assignment_value)
{
	static const char *const cases[][2] = {
	    {"PGPASSWORD=walnut psql -c x", "PGPASSWORD=[masked] psql -c x"},
	    {"DB_PASS=wal.nut(7\\nA=1", "DB_PASS=[masked]\\nA=1"},
	    {"db:\\n  password: walnut\\n  port: 1", "db:\\n  password: [masked]\\n  port: 1"},
	    {"Id=sa;Password=walnut;Encrypt=true", "Id=sa;Password=[masked];Encrypt=true"},
	    {"DB_PASS=wal'nut\\r\\nA=1", "DB_PASS=[masked]\\r\\nA=1"},
	    {"\\ufeffpassword = walnut\\r\\n", "\\ufeffpassword = [masked]\\r\\n"},
	    {"run --password=walnut x", "run --password=[masked] x"},
	    {"${DB_PASS:-walnut7} x", "${DB_PASS:-[masked]} x"},
	    {"define('DB_PASSWORD', 'a walnut');", "define('DB_PASSWORD', '[masked]');"},
	    {"Set-Cookie: s=a1b2c3d4e5; Path=/a/b/c/d", "Set-Cookie: s=[masked]; Path=/a/b/c/d"},
	};
	struct masker *masker = masker_new(MASK_RECOGNISED);

	for (size_t i = 0; i < COUNT_OF(cases); i++)
		assert_masked_string(masker, cases[i][0], cases[i][1]);
	masker_free(masker);
}

TEST(test_masker_preserves_code_prose_and_paths)
{
	static const char *const texts[] = {
	    "token = tokens[i]",
	    "password = self.password",
	    "connect(password=password, port=1)",
	    "def login(password: str):",
	    "Enter the password: it is required",
	    "api_key = os.environ['API_KEY']",
	    "DB_PASS=${DB_PASS}",
	    "print('Password: ' + name + '!')",
	    "PWD=/home/ada",
	    "max_tokens=100000000",
	    "?page_token=a1b2c3d4e5f6a7b8c9d0",
	    "http://host:8080?email=ada@example.com",
	    "/etc/passwd:root:x:0",
	    "PASS: ld-i386/pr19609-1a",
	};
	struct masker *masker = masker_new(MASK_RECOGNISED);

	for (size_t i = 0; i < COUNT_OF(texts); i++)
		assert_masked_string(masker, texts[i], nullptr);
	assert_masked_string(
	    masker, "It starts with " PEM_HEADER " and then, after a newline, has data.", nullptr);
	masker_free(masker);
}

TEST(test_masker_masks_numbers_arrays_and_pairs)
{
	struct masker *masker = masker_new(MASK_RECOGNISED);

	assert_masked_message(
	    masker, "{\"password\":123456,\"a\":\"{\\\"passcode\\\":1234}\"}",
	    "{\"password\":\"[masked]\",\"a\":\"{\\\"passcode\\\":\\\"[masked]\\\"}\"}");
	assert_masked_message(
	    masker, "{\"cookie\":[\"a\",\"b\"],\"args\":[\"--password\",\"c\",\"d\"]}",
	    "{\"cookie\":[\"[masked]\",\"[masked]\"],\"args\":[\"--password\",\"[masked]"
	    "\",\"d\"]}");
	assert_masked_message(masker, "[{\"name\":\"DB_PASS\",\"value\":\"a\"}]",
	                      "[{\"name\":\"DB_PASS\",\"value\":\"[masked]\"}]");
	masker_free(masker);
}

TEST(test_masker_masks_secrets_of_generated_headers)
{
	struct masker *masker = masker_new(MASK_KNOWN_ONLY);

	request_secrets_update_url(masker, masker_add_secret, "http://ada:walnut%21@localhost/");
	assert_masked_string(masker, "YWRhOndhbG51dCE=", "[masked]");
	masker_add_secret(masker, BYTES("Basic Ym9iOmxhbnRlcm4tNw=="));
	assert_masked_string(masker,
	                     "lantern-7 =?base64?bGFudGVybi03?=", "[masked] =?base64?[masked]?=");
	request_secrets_update_header(masker, masker_add_secret, "Mcp-Param-Api-Key",
	                              BYTES("meadow-12"));
	request_secrets_update_header(masker, masker_add_secret, "Mcp-Param-Region",
	                              BYTES("us-west-1"));
	assert_masked_string(masker, "meadow-12 us-west-1", "[masked] us-west-1");
	masker_free(masker);
}

TEST(test_masker_masks_command_line_secrets)
{
	char option[] = "--db-pass", value[] = "lantern-7", pair[] = "--api-key=meadow-12";
	char url[] = "postgres://app:harbour-3@db/app", path[] = "--token=/run/token";
	struct masker *masker = masker_new(MASK_RECOGNISED);

	masker_add_command(masker, (char *[]){option, value, pair, url, path, nullptr});
	assert_masked_string(masker, "lantern-7 meadow-12 harbour-3 /run/token",
	                     "[masked] [masked] [masked] /run/token");
	masker_free(masker);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
	    cmocka_unit_test(test_masker_masks_members_by_name),
	    cmocka_unit_test(test_masker_masks_json_nested_in_string),
	    cmocka_unit_test(test_masker_masks_after_escapes_and_quotes),
	    cmocka_unit_test(test_masker_masks_token_patterns),
	    cmocka_unit_test(test_masker_masks_registered_secrets_until_removed),
	    cmocka_unit_test(test_masker_preserves_pairing_members_and_class),
	    cmocka_unit_test(test_masker_preserves_reply_validity),
	    cmocka_unit_test(test_masker_scans_partial_matches_in_linear_time),
	    cmocka_unit_test(test_name_classifier_uses_last_words),
	    cmocka_unit_test(test_masker_masks_only_assignment_value),
	    cmocka_unit_test(test_masker_preserves_code_prose_and_paths),
	    cmocka_unit_test(test_masker_masks_numbers_arrays_and_pairs),
	    cmocka_unit_test(test_masker_masks_secrets_of_generated_headers),
	    cmocka_unit_test(test_masker_masks_command_line_secrets),
	};

	program_init("test");
	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
