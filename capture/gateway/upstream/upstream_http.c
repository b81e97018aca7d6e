#include "capture/gateway/upstream/upstream_http.h"

#include "capture/gateway/model/credentials.h"
#include "capture/gateway/upstream/upstream_oauth.h"
#include "capture/gateway/upstream/upstream_request.h"
#include "capture/mcp_client/mcp_headers.h"
#include "capture/transport/loop.h"

static void start_http_request(struct upstream_request *request, const char *method,
                               struct evkeyvalq *headers, struct bytes body);

bool
upstream_http_is_authorized(const struct upstream_session *session)
{
	struct api_error ignored;

	if (session->connection->is_revoked || session->has_stale_credential)
		return false;
	return credentials_check_manager(session->connection, session->user_id, &ignored);
}

static void
on_head(void *context, const struct http_response *response)
{
	struct upstream_request *request = context;
	struct upstream_session *session = request->session;
	const char *mcp_session_id = evhttp_find_header(response->headers, "Mcp-Session-Id");

	if (mcp_session_id && session->revision == REVISION_UNKNOWN && !session->mcp_session_id &&
	    response->status == 200)
		session->mcp_session_id = memory_copy_string(bytes_from_string(mcp_session_id));
}

static void
on_event(void *context, const struct stream_event *event)
{
	struct upstream_request *request = context;

	if (stream_event_is_message(event))
		request->http_events->on_message(request->session, request, event->data);
}

void
upstream_http_open_stream(struct upstream_request *request)
{
	HTTP_HEADERS(headers);

	start_http_request(request, "GET", &headers, NO_BYTES);
}

static void
on_resume(evutil_socket_t, short, void *context)
{
	struct upstream_request *request = context;
	const struct upstream_session *session = request->session;

	if (!upstream_http_is_authorized(session))
		request->http_events->on_interrupted(request, NO_REPLY_CONNECTION_LOST,
		                                     "the upstream session was closed");
	else
		upstream_http_open_stream(request);
}

/*
 * Returns true if resumption was scheduled. A server may close the stream after an event with an
 * id; resuming with Last-Event-ID does not resend the request.
 */
static bool
schedule_resume(struct upstream_request *request, const struct http_response *response)
{
	const struct upstream_session *session = request->session;

	if (!request->events || session->revision >= REVISION_2026_07_28)
		return false;
	int64_t delay_us = mcp_request_prepare_resume(request->mcp_request, response, false);

	if (delay_us == 0)
		return false;
	if (!request->resume_timer)
		request->resume_timer = loop_create_event(session->connection->gateway->base, -1, 0,
		                                          on_resume, request);
	loop_schedule_after(request->resume_timer, delay_us);
	return true;
}

/* A Location may be specific to one user or request, so the connection never stores it. */
static bool
accept_redirect(struct upstream_request *request, const struct http_response *response)
{
	struct upstream_session *session = request->session;

	if (!mcp_request_accept_redirect(request->mcp_request, response,
	                                 &session->connection->endpoint,
	                                 session->revision == REVISION_UNKNOWN, &session->url))
		return false;
	free(session->last_redirect_url);
	session->last_redirect_url =
	    memory_copy_string(bytes_from_string(request->mcp_request->redirect_url));
	return true;
}

/* Returns false for a tool call, which needs a new receipt, and if the session may not send. */
static bool
repeat_request(struct upstream_request *request)
{
	const struct upstream_session *session = request->session;

	if (!upstream_http_is_authorized(session))
		return false;
	if (strcmp(request->mcp_request->method, "GET") == 0)
		upstream_http_open_stream(request);
	else if (strcmp(request->mcp_request->method, "DELETE") == 0)
		upstream_http_delete(request);
	else if (request->client_id)
		return false;
	else
		upstream_http_post(request, buffer_get_bytes(&request->body), NO_BYTES);
	return true;
}

/*
 * Returns true if the status shows that the server did not process the request and a retry may
 * succeed.
 */
static bool
prepare_resend(struct upstream_request *request, const struct http_response *response)
{
	struct upstream_session *session = request->session;
	struct connection *connection = session->connection;
	unsigned status = response->status;

	if (status == 401)
		return upstream_oauth_handle_401(connection, session->user_id, request->credential);
	/*
	 * Some servers return 400 for an expired session, which is too ambiguous to retry a tool
	 * call.
	 */
	if (request->sent_session_id && (status == 404 || (status == 400 && !request->client_id))) {
		session->is_lost = true;
		request->http_events->on_session_expired(session);
		return true;
	}
	/* The redirect's target has expired, and a new session starts at the endpoint again. */
	if (session->url && (status == 404 || status == 410) && !request->client_id) {
		request->http_events->on_session_expired(session);
		return true;
	}
	return false;
}

static void
on_done(void *context, const struct http_response *response)
{
	struct upstream_request *request = context;
	enum no_reply_reason sent_reason = response->result == HTTP_RESULT_TOO_LARGE
	                                       ? NO_REPLY_TOO_LARGE
	                                       : NO_REPLY_CONNECTION_LOST;
	bool has_streamed = request->mcp_request->has_streamed;
	struct upstream_response parsed = {
	    .result.no_reply_reason =
	        mcp_request_was_sent(request->mcp_request) ? sent_reason : NO_REPLY_NOT_SENT,
	    .detail =
	        response->result == HTTP_RESULT_COMPLETE ? "the stream ended" : response->detail,
	    .is_address_blocked = response->result == HTTP_RESULT_NOT_ALLOWED,
	};
	bool is_redirected = accept_redirect(request, response);

	if (is_redirected && repeat_request(request))
		return;
	if (schedule_resume(request, response))
		return;
	if (request == request->session->listener && !has_streamed)
		request->session->has_no_stream = response->status == 405;
	if (response->result == HTTP_RESULT_COMPLETE && !has_streamed) {
		parsed.result.reply = response->body;
		parsed.result.http_status = response->status;
		parsed.may_resend =
		    is_redirected || (request->events && prepare_resend(request, response));
		parsed.redirect_url = is_redirected
		                          ? bytes_from_string(request->mcp_request->redirect_url)
		                          : NO_BYTES;
	} else if (has_streamed && request->id == 0) {
		parsed.result.reply = BYTES("");
	}
	request->http_events->on_done(request, &parsed);
}

static void
start_http_request(struct upstream_request *request, const char *method, struct evkeyvalq *headers,
                   struct bytes body)
{
	static const struct mcp_request_events events = {on_head, on_event, on_done};
	const struct upstream_session *session = request->session;
	const struct connection *connection = session->connection;
	bool is_cleartext = credentials_add_headers(connection, session->user_id, headers) &&
	                    !connection->endpoint.is_https;
	struct http_request_options options = {.method = method,
	                                       .url = session->url ? session->url
	                                                           : connection->endpoint.text,
	                                       .headers = headers,
	                                       .body = body};

	mcp_request_set_headers(request->mcp_request, headers, method, session->mcp_session_id,
	                        session->revision >= REVISION_2025_06_18
	                            ? revision_to_string(session->revision)
	                            : nullptr);
	request->sent_session_id =
	    session->mcp_session_id && evhttp_find_header(headers, "Mcp-Session-Id");
	const struct credential *credential = credential_find(connection, session->user_id);
	json_decref(request->credential);
	request->credential = credential ? json_incref(credential->value) : nullptr;
	mcp_request_send(request->mcp_request,
	                 is_cleartext ? connection->gateway->http_allowlisted
	                              : connection->gateway->http,
	                 &options, &events, request);
	evhttp_clear_headers(headers);
}

void
upstream_http_post(struct upstream_request *request, struct bytes message, struct bytes descriptor)
{
	HTTP_HEADERS(headers);
	struct message parsed;

	http_headers_add(&headers, "Content-Type", BYTES("application/json"));
	if (request->session->revision >= REVISION_2026_07_28) {
		message_read(message, &parsed);
		mcp_headers_add(&headers, &parsed, descriptor);
	}
	if (!request->client_id && request->body.len == 0)
		buffer_append(&request->body, message);
	start_http_request(request, "POST", &headers, message);
}

void
upstream_http_delete(struct upstream_request *request)
{
	HTTP_HEADERS(headers);

	start_http_request(request, "DELETE", &headers, NO_BYTES);
}
