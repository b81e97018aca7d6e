#include "capture/gateway/http/mcp/tool_result.h"

void
mcp_append_text_result(struct buffer *response, struct bytes text, bool is_error)
{
	buffer_append_string(response, "{\"content\":[{\"type\":\"text\"");
	json_write_string(response, "text", text);
	buffer_append_string(response, "}]");
	json_write_raw(response, "isError", is_error ? BYTES("true") : BYTES("false"));
}

void
mcp_send_text_result(struct jsonrpc_request *rpc, struct bytes text, bool is_error, json_t *meta)
{
	struct buffer result = jsonrpc_begin_result(rpc);
	[[gnu::cleanup(buffer_free)]] struct buffer members = {};

	mcp_append_text_result(&result, text, is_error);
	json_write_open_object(&members, meta ? meta : json_object());
	jsonrpc_send_result(rpc, &result, bytes_skip(buffer_get_bytes(&members), 1));
}

/* The call is refused whether or not its refusal entry could be written. */
static void
on_refusal_written(void *batch, bool)
{
	jsonrpc_batch_release(batch);
}

void
mcp_record_refusal(const struct jsonrpc_request *rpc, enum api_error_code code)
{
	struct record refusal = {
	    .kind = KIND_REFUSAL,
	    .code = bytes_from_string(api_error_get_name(code)),
	    .tool = span_decode_string(rpc->message.name, &rpc->request->arena),
	    .actor = bytes_from_string(rpc->request->actor.label),
	};

	if (!span_equals_string(rpc->message.method, "tools/call"))
		return;
	recorder_append_entry(rpc->request->gateway->recorder, &refusal, NO_BYTES, nullptr);
	rpc->batch->ref_count++;
	recorder_on_durable(rpc->request->gateway->recorder, on_refusal_written, rpc->batch);
}
