#include "capture/gateway/upstream/upstream_session.h"

#include "capture/gateway/model/credentials.h"
#include "capture/gateway/model/masking.h"
#include "capture/gateway/upstream/upstream_oauth.h"
#include "capture/gateway/upstream/upstream_request.h"
#include "capture/gateway/upstream/upstream_response.h"
#include "capture/transport/child.h"
#include "capture/transport/loop.h"
#include "formats/base/program.h"
#include "formats/base/random.h"
#include "formats/mcp/jsonrpc_writer.h"
#include "formats/mcp/message_util.h"
#include "formats/os/clock.h"
#include "formats/os/log.h"

/* 2 hours, because servers may keep per-session state that users expect to persist. */
static constexpr int64_t IDLE_TIMEOUT_US = 7200 * SECOND_US;
#define CLIENT_INFO "{\"name\":\"ardyn-gateway\",\"version\":\"" PROGRAM_VERSION "\"}"

static void
fail_session(struct upstream_session *session)
{
	session->state = UPSTREAM_FAILED;
	upstream_session_drain(session);
}

/*
 * Identical for all sessions, because a server's tool list may depend on the client's capabilities.
 */
static struct bytes
get_client_capabilities(const struct upstream_session *session)
{
	return session->connection->gateway->options->roots
	           ? BYTES("{\"sampling\":{},\"elicitation\":{},\"roots\":{}}")
	           : BYTES("{\"sampling\":{},\"elicitation\":{}}");
}

uint64_t
upstream_begin_request(struct upstream_session *session, const char *method, struct buffer *out)
{
	uint64_t id = ++session->connection->gateway->last_request_id;

	jsonrpc_write_request_head(out, id, method);
	return id;
}

void
upstream_end_request(struct upstream_session *session, uint64_t progress_token, struct buffer *out)
{
	bool is_stateless = session->revision >= REVISION_2026_07_28;

	if (is_stateless || progress_token) {
		json_write_raw(out, "_meta", BYTES("{"));
		if (progress_token)
			json_write_value(out, "progressToken",
			                 json_integer((json_int_t)progress_token));
		if (is_stateless) {
			json_write_string(out, MCP_META "protocolVersion",
			                  bytes_from_string(revision_to_string(session->revision)));
			json_write_raw(out, MCP_META "clientCapabilities",
			               get_client_capabilities(session));
			json_write_raw(out, MCP_META "clientInfo", BYTES(CLIENT_INFO));
		}
		buffer_append_char(out, '}');
	}
	buffer_append_string(out, "}}");
}

static void
on_initialized_sent(void *context, const struct upstream_response *response)
{
	struct upstream_session *session = context;
	unsigned status = response->result.http_status;
	struct span ignored;

	if (response->result.reply.ptr && status < 300) {
		session->state = UPSTREAM_READY;
		loop_schedule_now(session->wake_event);
		return;
	}
	session->is_retryable = response->may_resend;
	if (upstream_response_get_result(session, response, "notifications/initialized", &ignored,
	                                 &session->api_err))
		API_FAIL(&session->api_err, SERVER_ERROR,
		         "the server rejected notifications/initialized");
	fail_session(session);
}

static bool
negotiate_revision(struct upstream_session *session, struct span version)
{
	enum revision offered = session->connection->revision;
	[[gnu::cleanup(arena_free)]] struct arena arena = {};
	struct bytes name = span_decode_string(version, &arena);
	enum revision chosen = revision_from_string(name);
	bool is_date =
	    name.len == strlen("2025-06-18") && strspn(name.ptr, "0123456789-") >= name.len;

	if (chosen >= (session->child ? REVISION_2024_11_05 : REVISION_2025_03_26) &&
	    chosen <= offered)
		session->revision = chosen;
	else
		API_FAIL(
		    &session->api_err, UNSUPPORTED_PROTOCOL,
		    "the server chose the protocol version %.*s, and this connection offers %s; "
		    "config.protocol selects one of " SUPPORTED_REVISIONS,
		    BYTES_ARG(is_date ? name : BYTES("(unreadable)")), revision_to_string(offered));
	return session->revision != REVISION_UNKNOWN;
}

void
upstream_session_set_server_info(struct upstream_session *session, struct span info)
{
	if (!session->server_info && info.type == SPAN_OBJECT)
		session->server_info = message_format_peer_name(info);
}

static void
send_handshake(struct upstream_session *session, uint64_t id, struct bytes message,
               const struct upstream_request_events *events)
{
	upstream_request_start(session,
	                       &(struct upstream_request_options){
	                           .id = id,
	                           .message = message,
	                           .timeout_us = session->connection->gateway->options->timeout_us,
	                           .events = events,
	                           .context = session});
}

static void
on_initialize_response(void *context, const struct upstream_response *response)
{
	static const struct upstream_request_events events = {.on_done = on_initialized_sent};
	struct upstream_session *session = context;
	struct span result;

	session->is_retryable = response->may_resend;
	if (!upstream_response_get_result(session, response, "initialize", &result,
	                                  &session->api_err) ||
	    !negotiate_revision(session, span_get_member(result, "protocolVersion"))) {
		fail_session(session);
		return;
	}
	upstream_session_set_server_info(session, span_get_member(result, "serverInfo"));
	send_handshake(session, 0, BYTES(JSONRPC_NOTIFICATION("notifications/initialized")),
	               &events);
}

static void
send_initialize(struct upstream_session *session)
{
	static const struct upstream_request_events events = {.on_done = on_initialize_response};
	[[gnu::cleanup(buffer_free)]] struct buffer request = {};
	uint64_t id = upstream_begin_request(session, "initialize", &request);

	json_write_string(&request, "protocolVersion",
	                  bytes_from_string(revision_to_string(session->connection->revision)));
	json_write_raw(&request, "capabilities", get_client_capabilities(session));
	json_write_raw(&request, "clientInfo", BYTES(CLIENT_INFO));
	upstream_end_request(session, 0, &request);
	session->state = UPSTREAM_INITIALIZING;
	send_handshake(session, id, buffer_get_bytes(&request), &events);
}

static void
on_child_exited(void *context, int status, bool)
{
	struct upstream_session *session = context;
	AUTO_FREE char *reason = memory_printf("the command exited with status %d", status);

	child_free(session->child);
	session->child = nullptr;
	upstream_session_drain(session);
	upstream_requests_fail(session, true, NO_REPLY_SERVER_EXITED, reason);
}

static void
on_child_line(void *session, struct bytes line)
{
	upstream_handle_message(session, nullptr, line);
}

static void
on_child_oversized(void *session, struct bytes head, struct bytes tail)
{
	upstream_handle_oversized(session, head, tail);
}

static void
on_child_stderr(void *context, struct bytes line)
{
	const struct upstream_session *session = context;
	struct connection *connection = session->connection;

	/* After revocation the secrets are no longer available for masking. */
	if (connection->is_revoked)
		return;
	json_auto_t *secrets = credentials_list_secrets(connection, session->user_id);
	AUTO_FREE char *masked = masking_copy_text(connection->gateway, secrets, line);

	log_info("%s: %s", connection->name, masked);
}

/* Returns a nullptr-terminated vector that borrows the strings of `array`. The caller frees it. */
static char **
build_string_vector(const json_t *array)
{
	char **vector = memory_calloc((json_array_size(array) + 1) * sizeof(*vector));

	for (size_t i = 0; i < json_array_size(array); i++) {
		const char *text = json_string_value(json_array_get(array, i));

		memcpy(&vector[i], &text, sizeof(text));
	}
	return vector;
}

static bool
start_command(struct upstream_session *session)
{
	static const struct child_events events = {.on_line = on_child_line,
	                                           .on_oversized = on_child_oversized,
	                                           .on_drain = upstream_requests_send_queued,
	                                           .on_exit = on_child_exited};
	const struct connection *connection = session->connection;
	AUTO_FREE char **argv = build_string_vector(json_object_get(connection->settings, "argv"));
	AUTO_FREE char **env = build_string_vector(json_object_get(connection->settings, "env"));

	session->api_err.code = API_ERROR_SERVER_UNREACHABLE;
	session->child = child_start_with_stderr(connection->gateway->base, argv, env, &events,
	                                         on_child_stderr, session, &session->api_err.error);
	return session->child != nullptr;
}

static bool
check_session_allowed(struct upstream_session *session)
{
	return connection_check_active(session->connection, &session->api_err) &&
	       credentials_check_manager(session->connection, session->user_id,
	                                 &session->api_err) &&
	       (session->user_id == NO_USER ||
	        upstream_oauth_check_login(session->connection, session->user_id,
	                                   &session->api_err)) &&
	       (!session->connection->gateway->is_stopping ||
	        API_FAIL(&session->api_err, UNAVAILABLE, "the gateway is stopping"));
}

static void
open_session(struct upstream_session *session)
{
	const struct connection *connection = session->connection;

	if (connection_is_command(connection) && !start_command(session)) {
		fail_session(session);
	} else if (connection->revision < REVISION_2026_07_28) {
		send_initialize(session);
	} else {
		session->revision = connection->revision;
		session->state = UPSTREAM_READY;
	}
}

static void
free_session(struct upstream_session *session)
{
	session->connection->gateway->session_count--;
	LIST_REMOVE(session, link);
	child_free(session->child);
	event_free(session->wake_event);
	free(session->server_info);
	free(session->mcp_session_id);
	free(session->url);
	free(session->last_redirect_url);
	free(session);
}

static void
close_session(struct upstream_session *session)
{
	if (session->child)
		child_stop(session->child);
	else if (!upstream_delete_session(session))
		free_session(session);
}

static void
on_wake(evutil_socket_t, short, void *context)
{
	struct upstream_session *session = context;

	if (session->ref_count == 0) {
		if (session->is_draining)
			close_session(session);
		return;
	}
	if (TAILQ_EMPTY(&session->waiters))
		return;
	if (session->state != UPSTREAM_FAILED && !check_session_allowed(session))
		fail_session(session);
	if (session->state == UPSTREAM_NEW)
		open_session(session);
	for (struct upstream_waiter *waiter;
	     session->state >= UPSTREAM_READY && (waiter = TAILQ_FIRST(&session->waiters));) {
		upstream_session_remove_waiter(session, waiter);
		waiter->on_ready(waiter);
	}
}

static struct upstream_session *
create_session(struct connection *connection, int64_t user_id)
{
	struct upstream_session *session = memory_calloc(sizeof(*session));

	session->connection = connection;
	session->user_id = user_id;
	session->wake_event = loop_create_event(connection->gateway->base, -1, 0, on_wake, session);
	generate_random_hex(session->label, FAMILY_HEX_LEN);
	TAILQ_INIT(&session->waiters);
	TAILQ_INIT(&session->requests);
	LIST_INSERT_HEAD(&connection->sessions, session, link);
	connection->gateway->session_count++;
	return session;
}

/*
 * Some stdio servers cannot run twice concurrently, so NO_USER reuses a user's process if there is
 * one, and a user's session replaces that of NO_USER. This is safe because a process has no
 * per-user credential.
 */
struct upstream_session *
upstream_session_acquire(struct connection *connection, int64_t user_id)
{
	bool is_command = connection_is_command(connection);
	struct upstream_session *session, *found = nullptr;

	LIST_FOREACH (session, &connection->sessions, link) {
		if (session->is_draining)
			continue;
		if (session->user_id == user_id || (is_command && user_id == NO_USER))
			found = session;
		else if (is_command && session->user_id == NO_USER)
			upstream_session_drain(session);
	}
	if (!found)
		found = create_session(connection, user_id);
	if (found->user_id == user_id)
		found->last_used_us = timestamp_get_monotonic();
	upstream_session_ref(found);
	return found;
}

void
upstream_session_add_waiter(struct upstream_session *session, struct upstream_waiter *waiter)
{
	waiter->is_waiting = true;
	TAILQ_INSERT_TAIL(&session->waiters, waiter, link);
	loop_schedule_now(session->wake_event);
}

void
upstream_session_remove_waiter(struct upstream_session *session, struct upstream_waiter *waiter)
{
	if (waiter->is_waiting)
		TAILQ_REMOVE(&session->waiters, waiter, link);
	waiter->is_waiting = false;
}

void
upstream_sessions_invalidate(struct connection *connection, int64_t user_id)
{
	struct upstream_session *session;

	LIST_FOREACH (session, &connection->sessions, link) {
		if (session->user_id != user_id && user_id != connection->manager_id)
			continue;
		session->has_stale_credential = true;
		upstream_session_drain(session);
	}
}

void
upstream_sessions_stop(struct connection *connection, bool include_calls)
{
	struct upstream_session *session;

	LIST_FOREACH (session, &connection->sessions, link) {
		upstream_session_drain(session);
		upstream_requests_fail(session, include_calls, NO_REPLY_RECORDER_STOPPED,
		                       "the upstream session was closed");
	}
}

void
upstream_sessions_close_idle(struct connection *connection)
{
	struct upstream_session *session;

	LIST_FOREACH (session, &connection->sessions, link)
		if (!session->is_draining &&
		    timestamp_get_monotonic() - session->last_used_us > IDLE_TIMEOUT_US)
			upstream_session_drain(session);
}

void
upstream_sessions_free(struct connection *connection)
{
	for (struct upstream_session *session = LIST_FIRST(&connection->sessions), *next; session;
	     session = next) {
		next = LIST_NEXT(session, link);
		upstream_requests_free(session);
		free_session(session);
	}
}
