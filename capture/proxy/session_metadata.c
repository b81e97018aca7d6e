#include "capture/proxy/session_metadata.h"

#include <fnmatch.h>

#include "capture/mcp_client/mcp_headers.h"
#include "capture/proxy/session_log.h"
#include "formats/base/utf8.h"
#include "formats/mcp/message_util.h"

/* Real servers list a few hundred tools at most. Above this limit, the oldest is evicted. */
constexpr size_t TOOLS_MAX = 10000;
constexpr size_t CACHED_DESCRIPTOR_MAX_BYTES = 64 * KIB;

static void
set_peer_info(char **slot, struct span info)
{
	char *name = message_format_peer_name(info);

	if (!name)
		return;
	free(*slot);
	*slot = name;
}

void
session_metadata_update_client(struct session *session, const struct message *initialize)
{
	if (!session->is_shared)
		set_peer_info(&session->client_info,
		              span_get_member(initialize->params, "clientInfo"));
}

static void
remove_tool(struct session *session, struct proxy_listed_tool *tool)
{
	free(tool->descriptor);
	map_remove(&session->tools, tool);
}

static void
register_tool(struct session *session, struct bytes name, struct bytes descriptor)
{
	struct proxy *proxy = session->proxy;
	struct proxy_listed_tool *tool = map_put(&session->tools, name, nullptr);
	bool has_header_annotations = descriptor.len <= CACHED_DESCRIPTOR_MAX_BYTES &&
	                              bytes_contains(descriptor, BYTES("x-mcp-header"));

	tool->contract = recorder_register_tool(
	    proxy->recorder, bytes_from_string(proxy->options->server_name), name, descriptor);
	free(tool->descriptor);
	tool->descriptor = has_header_annotations ? memory_copy_string(descriptor) : nullptr;
	if (session->tools.count > TOOLS_MAX)
		remove_tool(session, map_get_first(&session->tools));
}

static void
register_tools(struct session *session, struct span result, struct arena *arena)
{
	struct span list = span_get_member(result, "tools"), descriptor;
	struct scanner tools = span_iterate(list);

	while (list.type == SPAN_ARRAY && span_next_element(&tools, &descriptor)) {
		struct bytes name = span_decode_string(span_get_member(descriptor, "name"), arena);

		if (name.ptr && name.len <= NAME_MAX_BYTES)
			register_tool(session, name, descriptor.raw);
	}
}

void
session_metadata_update_server(struct session *session, enum request_type type, struct span result)
{
	[[gnu::cleanup(arena_free)]] struct arena arena = {};

	if (type == REQUEST_TYPE_INITIALIZE) {
		struct bytes version =
		    span_decode_string(span_get_member(result, "protocolVersion"), &arena);

		if (version.ptr) {
			free(session->protocol_version);
			session->protocol_version =
			    memory_copy_string(utf8_truncate(version, PEER_TEXT_MAX_BYTES));
		}
		set_peer_info(&session->server_info, span_get_member(result, "serverInfo"));
	}
	if (type == REQUEST_TYPE_DISCOVER || type == REQUEST_TYPE_LIST_TOOLS)
		set_peer_info(&session->server_info,
		              span_get_member(span_get_member(result, "_meta"),
		                              "io.modelcontextprotocol/serverInfo"));
	if (type == REQUEST_TYPE_LIST_TOOLS)
		register_tools(session, result, &arena);
}

struct bytes
session_metadata_get_descriptor(const struct session *session, const struct message *request)
{
	[[gnu::cleanup(arena_free)]] struct arena arena = {};
	const struct proxy_listed_tool *tool = nullptr;

	if (span_equals_string(request->method, "tools/call") && request->name.type == SPAN_STRING)
		tool = map_find(&session->tools, span_decode_string(request->name, &arena));
	return tool ? bytes_from_string(tool->descriptor) : NO_BYTES;
}

/* Returns MCP-Protocol-Version only if it is a date, so that no other header text is logged. */
static struct bytes
get_header_version(struct exchange *exchange)
{
	const char *version = evhttp_find_header(&exchange->headers, "MCP-Protocol-Version");

	return version && fnmatch("20[0-9][0-9]-[01][0-9]-[0-3][0-9]", version, 0) == 0
	           ? bytes_from_string(version)
	           : NO_BYTES;
}

struct record
session_metadata_make_call_record(struct exchange *exchange, const struct message *call,
                                  struct arena *arena)
{
	const struct session *session = exchange->session;
	struct record record = session_make_record(session, KIND_CALL);
	struct span version = mcp_get_request_version(call);

	record.tool = span_decode_string(call->name, arena);
	record.rpc_id = call->id.raw;
	record.transport =
	    bytes_from_string(session->proxy->server_ops->is_stdio ? "stdio" : "http");
	record.endpoint = session->proxy->endpoint;
	record.server_info = bytes_from_string(session->server_info);
	if (span_is_set(version)) {
		AUTO_FREE char *client = message_format_peer_name(
		    span_get_member(call->meta, "io.modelcontextprotocol/clientInfo"));

		record.protocol = span_decode_string(version, arena);
		record.client = arena_copy_bytes(arena, bytes_from_string(client));
	} else {
		record.protocol = session->protocol_version
		                      ? bytes_from_string(session->protocol_version)
		                      : get_header_version(exchange);
		record.client = bytes_from_string(session->client_info);
	}
	const struct proxy_listed_tool *tool = map_find(&session->tools, record.tool);
	if (tool)
		record.contract = digest_get_hex(&tool->contract);
	return record;
}

void
session_metadata_free(struct session *session)
{
	for (struct proxy_listed_tool *tool; (tool = map_get_first(&session->tools));)
		remove_tool(session, tool);
	map_clear(&session->tools);
	free(session->protocol_version);
	free(session->client_info);
	free(session->server_info);
}
