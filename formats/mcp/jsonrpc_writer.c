#include "formats/mcp/jsonrpc_writer.h"

static void
write_prefix(struct buffer *out, uint64_t id)
{
	buffer_append(out, BYTES(JSONRPC_PREFIX));
	if (id == 0)
		return;
	json_write_key(out, "id");
	buffer_append_uint(out, id);
}

void
jsonrpc_write_request_head(struct buffer *out, uint64_t id, const char *method)
{
	write_prefix(out, id);
	buffer_append(out, BYTES(",\"method\":\""));
	buffer_append_string(out, method);
	buffer_append(out, BYTES("\",\"params\":{"));
}

void
jsonrpc_write_request(struct buffer *out, uint64_t id, struct bytes method, struct bytes params)
{
	write_prefix(out, id);
	json_write_raw(out, "method", method);
	json_write_raw(out, "params", params);
	buffer_append_char(out, '}');
}

void
jsonrpc_write_response_head(struct buffer *out, struct bytes id, const char *member)
{
	buffer_append(out, BYTES(JSONRPC_PREFIX));
	json_write_raw(out, "id", id.ptr ? id : BYTES("null"));
	json_write_key(out, member);
}

void
jsonrpc_write_response(struct buffer *out, struct bytes id, const char *member, struct bytes value)
{
	jsonrpc_write_response_head(out, id, member);
	buffer_append(out, value);
	buffer_append_char(out, '}');
}

void
jsonrpc_write_error(struct buffer *out, struct bytes id, enum rpc_code code, const char *message,
                    json_t *data)
{
	jsonrpc_write_response_head(out, id, "error");
	jansson_append(out,
	               json_pack("{s:i, s:o, s:o*}", "code", code, "message",
	                         jansson_new_string(bytes_from_string(message)), "data", data),
	               JSON_COMPACT);
	buffer_append_char(out, '}');
}
