/* Tests the SSE reader and writer, the Host and Origin checks, and URL resolution. */
#include "tests/unit/unit.h"

#include "capture/transport/event_stream.h"
#include "capture/transport/http_checks.h"
#include "capture/transport/http_server.h"
#include "capture/transport/url.h"

struct event_capture {
	struct buffer raw, events;
};

static bool
capture_event(void *context, const struct stream_event *event)
{
	struct event_capture *capture = context;

	buffer_append(&capture->raw, event->raw);
	if (event->data.ptr || event->id.ptr)
		buffer_printf(&capture->events, "%c<%.*s|%.*s|%.*s>",
		              stream_event_is_message(event) ? 'M' : '-', BYTES_ARG(event->id),
		              BYTES_ARG(event->retry), BYTES_ARG(event->data));
	return true;
}

TEST(test_event_reader_is_independent_of_chunk_boundaries)
{
#define COMPLETE_EVENTS(unknown_field)                                                             \
	"id: 1\nretry:5\ndata\n\n: note\r\ndata: a\r\ndata:  b\r\n\r\n"                            \
	"event: ping\rdata:c\r\revent:message\n" unknown_field "\ndata: d:e\n\n"
	const struct bytes stream =
	    BYTES("\xEF\xBB\xBF" COMPLETE_EVENTS("other: x") "data: unfinished\n");
	uint64_t seed = 1;

	for (size_t iteration = 0; iteration < 2000; iteration++) {
		struct event_reader reader = {};
		struct event_capture capture = {};

		for (size_t offset = 0, len; offset < stream.len; offset += len) {
			len = 1 + random_below(&seed, 1 + iteration % 40);
			len = len < stream.len - offset ? len : stream.len - offset;
			assert_true(event_reader_feed(&reader,
			                              (struct bytes){stream.ptr + offset, len},
			                              capture_event, &capture));
		}
		assert_buffer(&capture.events, "-<1|5|>M<||a\n b>-<||c>M<||d:e>");
		assert_buffer(&capture.raw, COMPLETE_EVENTS(":       "));
		event_reader_free(&reader);
	}
}

TEST(test_event_writer_splits_data_at_line_breaks)
{
	struct buffer out = {};

	stream_event_write(&out, BYTES("7"), BYTES("a\r\n\rid: 8"));
	assert_buffer(&out, "event: message\nid: 7\ndata: a\ndata: \ndata: id: 8\n\n");
}

TEST(test_host_and_origin_checks_default_to_loopback)
{
	static const char *const loopback[] = {"localhost", "LocalHost:80", "127.9.9.9:1", "[::1]",
	                                       "[::1]:8"};
	static const char *const rejected[] = {
	    "",         "localhost.",  "localhost:x",    "::1",
	    "10.0.0.1", "a@localhost", "localhost:80@a", "127.0.0.1.a",
	    "[::2]"};
	const struct http_allowlist empty_allowlist = {}, any_address = {.allow_any_address = true};

	for (size_t i = 0; i < COUNT_OF(loopback); i++)
		assert_true(http_host_is_allowed(loopback[i], &empty_allowlist));
	for (size_t i = 0; i < COUNT_OF(rejected); i++)
		assert_false(http_host_is_allowed(rejected[i], &empty_allowlist));
	assert_true(http_host_is_allowed("10.0.0.1:80", &any_address));
	assert_false(http_host_is_allowed("a.example", &any_address));
	assert_true(http_origin_is_allowed("http://[::1]:8", "localhost:8", &empty_allowlist));
	assert_false(http_origin_is_allowed("http://localhost", "localhost:8", &empty_allowlist));
	assert_false(http_origin_is_allowed("http://localhost:8.a.example", "localhost:8",
	                                    &empty_allowlist));
}

TEST(test_listen_address_parser_detects_loopback)
{
	static const char *const loopback[] = {"8080", ":0", "localhost:1", "[::1]:1"};
	static const char *const non_loopback[] = {"0.0.0.0:1", "[::]:1", "a.example:1"};
	struct error err;
	bool is_loopback;

	for (size_t i = 0; i < COUNT_OF(loopback); i++)
		assert_true(http_parse_listen_address(loopback[i], &is_loopback, &err) &&
		            is_loopback);
	for (size_t i = 0; i < COUNT_OF(non_loopback); i++)
		assert_true(http_parse_listen_address(non_loopback[i], &is_loopback, &err) &&
		            !is_loopback);
	assert_false(http_parse_listen_address("localhost:65536", &is_loopback, &err));
}

TEST(test_url_origin_is_normalized_without_userinfo)
{
	static const char *const cases[][2] = {
	    {"/b?c", "https://a.example"},
	    {"HTTPS://u:p@A.example:443/", "https://a.example"},
	    {"//a.example:444", "https://a.example:444"},
	    {"http://a.example/", "http://a.example"},
	    {"https://a.example@b.example/", "https://b.example"},
	};
	struct url url;
	struct error err;

	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		assert_true(url_resolve("https://a.example/mcp", cases[i][0], &url, &err));
		assert_string_equal(url.origin, cases[i][1]);
		url_free(&url);
	}
	assert_false(url_resolve("https://a.example/mcp", "file:///b", &url, &err));
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
	    cmocka_unit_test(test_event_reader_is_independent_of_chunk_boundaries),
	    cmocka_unit_test(test_event_writer_splits_data_at_line_breaks),
	    cmocka_unit_test(test_host_and_origin_checks_default_to_loopback),
	    cmocka_unit_test(test_listen_address_parser_detects_loopback),
	    cmocka_unit_test(test_url_origin_is_normalized_without_userinfo),
	};

	program_init("test");
	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
