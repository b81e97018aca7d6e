/* Fuzzes the gateway's parsers. The input is two strings, separated by a newline. */
#include "tests/fuzz/fuzz.h"

#include "capture/gateway/http/auth/redirects.h"
#include "capture/gateway/model/capabilities.h"
#include "capture/gateway/upstream/server_request_policy.h"
#include "capture/gateway/web/html.h"
#include "formats/json/json_writer.h"

static void
check_redirect_matching(struct bytes first, struct bytes second)
{
	AUTO_FREE char *registered = memory_copy_string(first);
	AUTO_FREE char *requested = memory_copy_string(second);

	/* Only a loopback URI without userinfo may match a different registered URI. */
	if (!redirect_validate_uri(registered) && redirect_matches(registered, requested) &&
	    strcmp(registered, requested) != 0)
		REQUIRE(redirect_is_loopback(requested) &&
		        !memchr(requested, '@', redirect_get_origin(requested).len));
}

static void
check_server_request(struct bytes method, struct bytes params)
{
	struct server_request_context request_context = {
	    .server = "s", .supports_sampling = true, .supports_elicitation = true};
	[[gnu::cleanup(buffer_free)]] struct buffer out = {};

	if (server_request_evaluate(&request_context, span_from_json(method),
	                            span_from_json(params), &out) != SERVER_REQUEST_REJECT)
		REQUIRE(span_from_json(buffer_get_bytes(&out)).type == SPAN_OBJECT);
}

static void
check_html_rendering(struct bytes old_text, struct bytes new_text)
{
	[[gnu::cleanup(buffer_free)]] struct buffer out = {};
	size_t tag_count = 0;

	html_append_diff(&out, old_text, new_text, DIFF_BY_WORD);
	for (size_t i = 0; i < out.len; i++)
		tag_count += out.ptr[i] == '<';
	REQUIRE(tag_count <= 4 && (tag_count == 0) == bytes_equal(old_text, new_text));
	out.len = 0;
	html_indent_json(&out, new_text);
	REQUIRE(span_from_json(buffer_get_bytes(&out)).type == span_from_json(new_text).type);
}

static void
fuzz_input(struct bytes input)
{
	struct bytes first, connection, tool;

	if (!bytes_split(&input, '\n', &first) || !input.ptr)
		return;
	if (capability_id_split(first, &connection, &tool))
		REQUIRE(tool.len > 0 && tool.ptr + tool.len < first.ptr + first.len);
	check_redirect_matching(first, input);
	check_server_request(first, input);
	check_html_rendering(first, input);
}
