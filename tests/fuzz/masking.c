/*
 * The first line is a known secret, and the rest is a message. Masking keeps the message's class
 * and JSON validity, also when the message is the text of a reply.
 */
#include "tests/fuzz/fuzz.h"

#include "capture/recorder/masker.h"
#include "formats/base/utf8.h"
#include "formats/json/canonical.h"
#include "formats/mcp/message.h"
#include "formats/mcp/reply.h"

static void
require_same_classification(struct bytes unmasked, struct bytes masked)
{
	struct message before, after;
	struct span value;

	REQUIRE(span_parse(unmasked, &value, nullptr) == span_parse(masked, &value, nullptr));

	REQUIRE(reply_classify(unmasked, NO_BYTES, BYTES("1")) ==
	        reply_classify(masked, NO_BYTES, BYTES("1")));
	REQUIRE(reply_classify(unmasked, BYTES("task"), BYTES("1")) ==
	        reply_classify(masked, BYTES("task"), BYTES("1")));
	message_read(unmasked, &before);
	message_read(masked, &after);
	REQUIRE(before.parse_error == after.parse_error);
	REQUIRE(message_is_tool_call(&before, BYTES("tool"), BYTES("1")) ==
	        message_is_tool_call(&after, BYTES("tool"), BYTES("1")));
}

static void
check_as_reply_text(struct masker *masker, struct bytes text)
{
	[[gnu::cleanup(buffer_free)]] struct buffer reply = {};
	[[gnu::cleanup(buffer_free)]] struct buffer masked = {};

	buffer_append_string(&reply, "{\"jsonrpc\":\"2.0\",\"id\":1,\"result\":{\"content\":[");
	canonical_append_string(&reply, text);
	buffer_append_string(&reply, "]}}");
	if (masker_mask_message(masker, buffer_get_bytes(&reply), &masked) > 0)
		require_same_classification(buffer_get_bytes(&reply), buffer_get_bytes(&masked));
}

static void
fuzz_input(struct bytes input)
{
	static struct masker *masker;
	[[gnu::cleanup(buffer_free)]] struct buffer masked = {};
	struct bytes secret;

	if (!masker)
		masker = masker_new(MASK_RECOGNISED);
	if (!bytes_split(&input, '\n', &secret))
		return;
	masker_add_secret(masker, secret);
	if (masker_mask_message(masker, input, &masked) > 0)
		require_same_classification(input, buffer_get_bytes(&masked));
	if (utf8_is_valid(input))
		check_as_reply_text(masker, input);
	masked.len = 0;
	REQUIRE((masker_mask_text(masker, input, &masked) > 0) == (masked.len > 0));
	masker_remove_secret(masker, secret);
}
