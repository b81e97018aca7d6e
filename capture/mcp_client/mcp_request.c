#include "capture/mcp_client/mcp_request.h"

#include "formats/base/memory.h"

#define EVENT_STREAM "text/event-stream"

/* Terminates redirect loops. */
constexpr unsigned REDIRECTS_MAX = 5;
/* Limit on consecutive resume attempts that deliver no new event id. */
constexpr unsigned RESUMES_MAX = 5;
/* The id is sent in a header, and servers commonly limit a header to 8 KiB. */
constexpr size_t EVENT_ID_MAX_BYTES = 4 * KIB;
/* The range of the `retry` field. The minimum prevents a busy loop. */
constexpr uint64_t RETRY_MIN_MS = 50;
constexpr uint64_t RETRY_MAX_MS = 3'600'000;
/* The delay without a `retry` field, unless the last stream delivered a new event id. */
constexpr int64_t RETRY_DEFAULT_US = SECOND_US;

static void
replace_string(char **stored, struct bytes value)
{
	free(*stored);
	*stored = value.ptr ? memory_copy_string(value) : nullptr;
}

struct mcp_request *
mcp_request_new(void)
{
	return memory_calloc(sizeof(struct mcp_request));
}

void
mcp_request_cancel(struct mcp_request *request)
{
	if (request->http)
		request->is_unsent = !http_request_was_sent(request->http);
	http_request_cancel(request->http);
	request->http = nullptr;
}

void
mcp_request_free(struct mcp_request *request)
{
	if (!request)
		return;
	mcp_request_cancel(request);
	request->is_freed = true;
	if (request->is_in_callback)
		return;
	event_reader_free(&request->reader);
	free(request->redirect_url);
	free(request->last_event_id);
	free(request);
}

/* Completes a deferred mcp_request_free(). Returns true if the HTTP request is still in flight. */
static bool
leave_callback(struct mcp_request *request)
{
	request->is_in_callback = false;
	if (!request->is_freed)
		return request->http != nullptr;
	mcp_request_free(request);
	return false;
}

static bool
on_head(void *context, const struct http_response *response)
{
	struct mcp_request *request = context;
	const char *type = evhttp_find_header(response->headers, "Content-Type");

	request->is_streaming = request->events->on_event && response->status == 200 &&
	                        http_media_type_is(type, EVENT_STREAM);
	request->has_streamed |= request->is_streaming;
	request->is_in_callback = true;
	if (request->events->on_head)
		request->events->on_head(request->context, response);
	return leave_callback(request) && request->is_streaming;
}

/* An unusable `id` clears the last one too, since resuming from that would replay events. */
static void
update_event_id(struct mcp_request *request, struct bytes id)
{
	if (id.len == 0 || id.len > EVENT_ID_MAX_BYTES ||
	    !http_header_is_valid(BYTES("Last-Event-ID"), id)) {
		replace_string(&request->last_event_id, NO_BYTES);
	} else if (!request->last_event_id || !bytes_equal_string(id, request->last_event_id)) {
		replace_string(&request->last_event_id, id);
		request->has_new_event_id = true;
	}
}

static bool
on_event(void *context, const struct stream_event *event)
{
	struct mcp_request *request = context;
	uint64_t retry_ms;

	if (event->id.ptr)
		update_event_id(request, event->id);
	if (event->retry.ptr && bytes_parse_uint(event->retry, UINT64_MAX, &retry_ms)) {
		retry_ms = retry_ms < RETRY_MIN_MS ? RETRY_MIN_MS : retry_ms;
		retry_ms = retry_ms > RETRY_MAX_MS ? RETRY_MAX_MS : retry_ms;
		request->retry_delay_us = (int64_t)retry_ms * 1000;
	}
	request->events->on_event(request->context, event);
	return request->http != nullptr;
}

static void
on_done(void *context, const struct http_response *response)
{
	struct mcp_request *request = context;

	request->http = nullptr;
	request->is_unsent =
	    response->result == HTTP_RESULT_NOT_SENT || response->result == HTTP_RESULT_NOT_ALLOWED;
	event_reader_free(&request->reader);
	request->events->on_done(request->context, response);
}

static void
on_data(void *context, struct bytes data)
{
	struct mcp_request *request = context;
	HTTP_HEADERS(no_headers);

	request->is_in_callback = true;
	bool is_within_limit = event_reader_feed(&request->reader, data, on_event, request);

	if (!leave_callback(request) || is_within_limit)
		return;
	mcp_request_cancel(request);
	on_done(request, &(struct http_response){.status = 200,
	                                         .headers = &no_headers,
	                                         .result = HTTP_RESULT_TOO_LARGE,
	                                         .detail = "an SSE event is larger than 64 MiB"});
}

void
mcp_request_set_headers(const struct mcp_request *request, struct evkeyvalq *headers,
                        const char *method, const char *session_id, const char *protocol_version)
{
	bool is_get = strcmp(method, "GET") == 0;

	http_headers_set(headers, "Accept",
	                 is_get ? BYTES(EVENT_STREAM) : BYTES("application/json, " EVENT_STREAM));
	if (session_id)
		http_headers_set(headers, "Mcp-Session-Id", bytes_from_string(session_id));
	if (protocol_version)
		http_headers_set(headers, "MCP-Protocol-Version",
		                 bytes_from_string(protocol_version));
	if (is_get && request->last_event_id)
		http_headers_set(headers, "Last-Event-ID",
		                 bytes_from_string(request->last_event_id));
}

void
mcp_request_send(struct mcp_request *request, struct http_client *client,
                 const struct http_request_options *options,
                 const struct mcp_request_events *events, void *context)
{
	static const struct http_request_events http_events = {on_head, on_data, on_done};
	struct http_request_options http_options = *options;

	if (request->redirect_url)
		http_options.url = request->redirect_url;
	/* A cancelled stream may have left an incomplete event. */
	event_reader_free(&request->reader);
	request->method = options->method;
	request->events = events;
	request->context = context;
	request->is_streaming = false;
	request->http = http_request_start(client, &http_options, &http_events, request);
}

bool
mcp_request_was_sent(const struct mcp_request *request)
{
	if (request->has_streamed)
		return true;
	if (request->http)
		return http_request_was_sent(request->http);
	return request->method && !request->is_unsent;
}

bool
mcp_request_accept_redirect(struct mcp_request *request, const struct http_response *response,
                            const struct url *endpoint, bool is_initialize, char **session_url)
{
	const char *default_url = *session_url ? *session_url : endpoint->text;
	const char *url = request->redirect_url ? request->redirect_url : default_url;
	[[gnu::cleanup(url_free)]] struct url target = {};
	struct error ignored;

	if (response->result != HTTP_RESULT_COMPLETE)
		return false;
	if (response->status != 307 && response->status != 308)
		return false;
	const char *location = evhttp_find_header(response->headers, "Location");

	if (!location || request->redirect_count >= REDIRECTS_MAX)
		return false;
	if (!url_resolve(url, location, &target, &ignored))
		return false;
	if (strcmp(target.origin, endpoint->origin) != 0)
		return false;
	/* A relative Location inherits the credentials of `url`, but cannot supply others. */
	if (target.user && !(endpoint->user && strcmp(target.user, endpoint->user) == 0))
		return false;
	if (is_initialize || (response->status == 308 && strcmp(url, default_url) == 0))
		replace_string(session_url, bytes_from_string(target.text));
	replace_string(&request->redirect_url, bytes_from_string(target.text));
	request->redirect_count++;
	return true;
}

int64_t
mcp_request_prepare_resume(struct mcp_request *request, const struct http_response *response,
                           bool is_standalone)
{
	bool is_transient = response->status == 0 || response->status >= 500;
	bool has_progress = request->has_new_event_id;

	if (!request->last_event_id && !is_standalone)
		return 0;
	if (!request->is_streaming && !is_transient)
		return 0;
	if (response->result == HTTP_RESULT_TOO_LARGE ||
	    response->result == HTTP_RESULT_NOT_ALLOWED)
		return 0;
	if (has_progress || (is_standalone && request->is_streaming))
		request->resume_count = 0;
	if (request->resume_count == RESUMES_MAX)
		return 0;
	request->resume_count++;
	request->has_new_event_id = false;
	request->redirect_count = 0;
	replace_string(&request->redirect_url, NO_BYTES);
	if (request->retry_delay_us)
		return request->retry_delay_us;
	return has_progress && !is_standalone ? (int64_t)RETRY_MIN_MS * 1000 : RETRY_DEFAULT_US;
}
