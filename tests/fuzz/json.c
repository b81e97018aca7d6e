/* Compares the scanner and RFC 8785 with jansson, and fuzzes the message and reply parsers. */
#include "tests/fuzz/fuzz.h"

#include "formats/mcp/contract.h"
#include "formats/mcp/message.h"
#include "formats/mcp/reply.h"
#include "tests/fuzz/jansson_differential.h"

static void
fuzz_input(struct bytes input)
{
	struct message message;
	bool is_json;

	REQUIRE(compare_with_jansson(input, &is_json) == nullptr);
	message_read(input, &message);
	REQUIRE((message.parse_error == MESSAGE_NOT_JSON) == !is_json);
	if (reply_classify(input, NO_BYTES, BYTES("1")) == REPLY_SUCCEEDED)
		REQUIRE(is_json && message.result.type == SPAN_OBJECT &&
		        message_id_equals_token(message.id, BYTES("1.0")));
	REQUIRE(is_json || reply_classify(input, BYTES("t"), BYTES("1")) == REPLY_MALFORMED);
	contract_compute_digest(input);
}
