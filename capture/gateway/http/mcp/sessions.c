#include "capture/gateway/http/mcp/sessions.h"

#include "capture/gateway/http/auth/metadata.h"
#include "capture/gateway/http/mcp/jsonrpc_response.h"
#include "capture/gateway/upstream/upstream_session.h"
#include "formats/base/random.h"
#include "formats/mcp/jsonrpc_writer.h"
#include "formats/mcp/message_util.h"
#include "formats/os/clock.h"

static constexpr size_t SESSION_ID_HEX_LEN = 32;
/* Clients rarely delete sessions, so at this limit the least recently used one is evicted. */
static constexpr size_t SESSIONS_PER_USER_MAX = 256;
/* Each SSE stream occupies one of the listener's connections. */
static constexpr size_t STREAMS_PER_USER_MAX = 32;

static void
end_stream(void *context)
{
	struct mcp_session *session = context;

	if (session->stream)
		http_stream_end(session->stream);
	session->stream = nullptr;
}

static void
end_session(struct gateway_server *server, struct mcp_session *session)
{
	end_stream(session);
	free(session->client_name);
	map_remove(&server->mcp_sessions, session);
}

/*
 * Returns the least recently used session of `user`, or nullptr if they have fewer than
 * `max_count`. With `only_streams`, sessions without an SSE stream are ignored.
 */
static struct mcp_session *
find_session_to_evict(struct gateway_server *server, int64_t user, bool only_streams,
                      size_t max_count)
{
	struct mcp_session *least_recently_used = nullptr;
	size_t count = 0;

	for (struct mcp_session *session = map_get_first(&server->mcp_sessions); session;
	     session = map_get_next(session)) {
		if (session->user != user || (only_streams && !session->stream))
			continue;
		count++;
		if (!least_recently_used ||
		    session->last_used_us < least_recently_used->last_used_us)
			least_recently_used = session;
	}
	return count >= max_count ? least_recently_used : nullptr;
}

void
mcp_read_capabilities(struct span capabilities, struct client_info *client)
{
	struct span elicitation = span_get_member(capabilities, "elicitation");

	client->supports_sampling = span_get_member(capabilities, "sampling").type == SPAN_OBJECT;
	/* Form mode is implied by an empty object, but not by one that has only "url". */
	client->supports_elicitation =
	    elicitation.type == SPAN_OBJECT && (span_is_set(span_get_member(elicitation, "form")) ||
	                                        !span_is_set(span_get_member(elicitation, "url")));
}

const struct mcp_session *
mcp_session_start(struct request_context *request, struct span params)
{
	struct gateway_server *server = request->server;
	struct mcp_session *session =
	    find_session_to_evict(server, request->actor.id, false, SESSIONS_PER_USER_MAX);
	enum revision requested = revision_from_string(
	    span_decode_string(span_get_member(params, "protocolVersion"), &request->arena));
	char id[SESSION_ID_HEX_LEN + 1];

	if (session)
		end_session(server, session);
	generate_random_hex(id, SESSION_ID_HEX_LEN);
	session = map_put(&server->mcp_sessions, bytes_from_string(id), nullptr);
	session->user = request->actor.id;
	session->last_used_us = timestamp_get_monotonic();
	session->client_name = message_format_peer_name(span_get_member(params, "clientInfo"));
	session->client.name = bytes_from_string(session->client_name);
	session->client.id = mcp_allocate_client_id(server);
	session->client.revision =
	    requested < REVISION_2025_03_26 || requested >= REVISION_2026_07_28
	        ? REVISION_2025_11_25
	        : requested;
	mcp_read_capabilities(span_get_member(params, "capabilities"), &session->client);
	http_add_response_header(request->http, "Mcp-Session-Id", id);
	return session;
}

struct mcp_session *
mcp_session_require(struct request_context *request)
{
	const char *id = http_get_header(request->http, "Mcp-Session-Id");
	const char *version = http_get_header(request->http, "MCP-Protocol-Version");
	struct mcp_session *session =
	    id ? map_find(&request->server->mcp_sessions, bytes_from_string(id)) : nullptr;

	if (!id) {
		mcp_reject_request(request, 400, RPC_INVALID_REQUEST,
		                   "Mcp-Session-Id is missing; start with initialize");
	} else if (!session || session->user != request->actor.id) {
		mcp_reject_request(request, 404, RPC_INVALID_REQUEST,
		                   "session not found; initialize again");
	} else if (version &&
	           revision_from_string(bytes_from_string(version)) < REVISION_2025_03_26) {
		mcp_reject_request(request, 400, RPC_INVALID_REQUEST,
		                   "MCP-Protocol-Version must be one of " SUPPORTED_REVISIONS);
	} else {
		session->last_used_us = timestamp_get_monotonic();
		return session;
	}
	return nullptr;
}

void
mcp_handle_get(struct request_context *request)
{
	static const struct http_server_request_events events = {.on_disconnect = end_stream};

	if (!auth_require_access_token(request))
		return;
	if (!http_get_header(request->http, "Mcp-Session-Id")) {
		http_add_response_header(request->http, "Allow", "POST");
		mcp_reject_request(
		    request, 405, RPC_INVALID_REQUEST,
		    "GET requires Mcp-Session-Id; without a session, only POST is allowed");
		return;
	}
	struct mcp_session *session = mcp_session_require(request);
	if (!session)
		return;
	end_stream(session);
	struct mcp_session *least_recently_used =
	    find_session_to_evict(request->server, session->user, true, STREAMS_PER_USER_MAX);
	if (least_recently_used)
		end_stream(least_recently_used);
	session->stream_actor = request->actor;
	session->stream = request_detach(request);
	http_set_callbacks(session->stream, &events, session);
	mcp_start_stream(session->stream);
}

void
mcp_handle_delete(struct request_context *request)
{
	struct mcp_session *session =
	    auth_require_access_token(request) ? mcp_session_require(request) : nullptr;

	if (!session)
		return;
	end_session(request->server, session);
	request_send_response(request, 200, nullptr, NO_BYTES);
}

void
mcp_notify_tools_changed(void *context, const struct connection *changed)
{
	static const char notification[] = JSONRPC_NOTIFICATION("notifications/tools/list_changed");
	struct gateway_server *server = context;

	for (struct mcp_session *session = map_get_first(&server->mcp_sessions); session;
	     session = map_get_next(session)) {
		if (!session->stream ||
		    (changed && !connection_may_use(changed, &session->stream_actor)))
			continue;
		/* A client with a backlog has an unread notification and needs no other. */
		if (!token_is_active(&server->gateway->state, &session->stream_actor))
			end_stream(session);
		else if (http_stream_get_backlog(session->stream) < KIB)
			mcp_write_event(session->stream, bytes_from_string(notification));
	}
}

void
mcp_end_sessions(struct gateway_server *server)
{
	while (server->mcp_sessions.count > 0)
		end_session(server, map_get_first(&server->mcp_sessions));
	map_clear(&server->mcp_sessions);
}
