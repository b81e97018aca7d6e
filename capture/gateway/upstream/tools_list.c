#include "capture/gateway/upstream/tools_list.h"

#include "capture/gateway/model/credentials.h"
#include "capture/gateway/upstream/upstream_oauth.h"
#include "capture/gateway/upstream/upstream_request.h"
#include "capture/gateway/upstream/upstream_response.h"
#include "formats/json/json_writer.h"
#include "formats/os/clock.h"

/* Allows retries for a closed socket, an expired session and a token refresh in one listing. */
static constexpr int ATTEMPTS_MAX = 5;
/* 16 KiB for each of 500 tools. */
static constexpr size_t TOOLS_LIST_MAX_BYTES = 8 * MIB;

struct tools_list_request {
	struct upstream_waiter waiter;
	struct refresh_waiter token_waiter;
	bool was_rejected;
	struct connection *connection;
	int64_t user_id, deadline_us;
	enum tools_list_mode mode;
	tools_list_fn *on_done;
	void *context;
	struct upstream_request *page_request;
	unsigned attempt_count, page_count;
	size_t byte_count;
	json_t *secrets;
	struct arena arena;
	struct tools_list_result result;
};

static void on_page(void *context, const struct upstream_response *response);

void
tools_list_cancel(struct tools_list_request *request)
{
	if (!request)
		return;
	upstream_request_cancel(request->page_request);
	upstream_oauth_remove_waiter(&request->token_waiter);
	upstream_session_remove_waiter(request->result.session, &request->waiter);
	upstream_session_unref(request->result.session);
	json_decref(request->secrets);
	arena_free(&request->arena);
	free(request->result.items);
	free(request);
}

static void
start_attempt(struct tools_list_request *request)
{
	struct upstream_session *previous_session = request->result.session;

	request->attempt_count++;
	request->page_count = 0;
	request->byte_count = request->result.count = 0;
	arena_reset(&request->arena);
	request->result.session = upstream_session_acquire(request->connection, request->user_id);
	upstream_session_unref(previous_session);
	if (!upstream_oauth_await_refresh(request->connection, request->user_id,
	                                  &request->token_waiter))
		upstream_session_add_waiter(request->result.session, &request->waiter);
}

static void
finish_listing(struct tools_list_request *request, const struct api_error *api_err,
               bool is_retryable)
{
	/* Retry with a refreshed token only once. */
	if (api_err && api_err->code == API_ERROR_CREDENTIAL_REJECTED) {
		is_retryable &= !request->was_rejected;
		request->was_rejected = true;
	}
	if ((is_retryable || request->result.session->has_stale_credential) &&
	    request->attempt_count < ATTEMPTS_MAX) {
		start_attempt(request);
		return;
	}
	request->result.api_err = api_err;
	if (request->secrets)
		credentials_update_secrets(request->connection, request->user_id, request->secrets);
	request->result.secrets = request->secrets;
	request->on_done(request->context, &request->result);
	tools_list_cancel(request);
}

static void
request_page(struct tools_list_request *request, struct span cursor)
{
	static const struct upstream_request_events events = {.on_done = on_page};
	struct upstream_session *session = request->result.session;
	int64_t remaining_us = request->deadline_us - timestamp_get_monotonic();
	[[gnu::cleanup(buffer_free)]] struct buffer message = {};
	uint64_t id = upstream_begin_request(session, "tools/list", &message);

	json_write_raw(&message, "cursor", cursor.raw);
	upstream_end_request(session, 0, &message);
	request->page_request = upstream_request_start(
	    session,
	    &(struct upstream_request_options){.id = id,
	                                       .message = buffer_get_bytes(&message),
	                                       .timeout_us = remaining_us > 0 ? remaining_us : 0,
	                                       .events = &events,
	                                       .context = request});
}

static bool
parse_tools(struct tools_list_request *request, struct scanner *scanner, struct api_error *api_err)
{
	struct span descriptor;

	scanner_enter(scanner);
	while (scanner_next_element(scanner) && scanner_read_value(scanner, &descriptor)) {
		if (request->result.count == TOOLS_LIST_TOOLS_MAX)
			return API_FAIL(api_err, TOO_MANY_TOOLS,
			                "the server lists more than %d tools",
			                TOOLS_LIST_TOOLS_MAX);
		*LIST_APPEND(&request->result) = (struct upstream_tool){
		    span_decode_string(span_get_member(descriptor, "name"), &request->arena),
		    descriptor};
	}
	return true;
}

static bool
parse_page(struct tools_list_request *request, struct bytes page, struct span *cursor,
           struct api_error *api_err)
{
	request->byte_count += page.len;
	if (request->byte_count > TOOLS_LIST_MAX_BYTES)
		return API_FAIL(api_err, TOO_MANY_TOOLS,
		                "the server's tools/list result exceeds %zu MiB",
		                TOOLS_LIST_MAX_BYTES / MIB);
	struct scanner scanner = scanner_create(arena_copy_bytes(&request->arena, page));
	bool has_tools = false;

	scanner_enter(&scanner);
	for (struct span name, value; scanner_next_member(&scanner, &name);) {
		if (span_equals_string(name, "tools") && scanner_peek(&scanner) == SPAN_ARRAY) {
			has_tools = true;
			if (!parse_tools(request, &scanner, api_err))
				return false;
		} else if (scanner_read_value(&scanner, &value) &&
		           span_equals_string(name, "nextCursor")) {
			*cursor = value;
		} else if (span_equals_string(name, "_meta")) {
			upstream_session_set_server_info(
			    request->result.session, span_get_member(value, MCP_META "serverInfo"));
		}
	}
	if (!has_tools || (span_is_set(*cursor) && cursor->type != SPAN_STRING))
		return API_FAIL(api_err, SERVER_ERROR,
		                "the server's response to tools/list is malformed");
	request->page_count++;
	return request->page_count < TOOLS_LIST_PAGES_MAX || !span_is_set(*cursor) ||
	       API_FAIL(api_err, TOO_MANY_TOOLS, "the server lists its tools on more than %d pages",
	                TOOLS_LIST_PAGES_MAX);
}

/* Returns true if the first attempt may have raced with a keep-alive close or a process exit. */
static bool
is_stale_connection(const struct tools_list_request *request,
                    const struct upstream_response *response)
{
	return request->attempt_count == 1 && !response->result.reply.ptr &&
	       (response->result.no_reply_reason == NO_REPLY_CONNECTION_LOST ||
	        response->result.no_reply_reason == NO_REPLY_SERVER_EXITED);
}

static void
on_page(void *context, const struct upstream_response *response)
{
	struct tools_list_request *request = context;
	struct span page, cursor = NO_SPAN;
	struct api_error api_err;

	request->page_request = nullptr;
	if (!upstream_response_get_result(request->result.session, response, "tools/list", &page,
	                                  &api_err))
		finish_listing(request, &api_err,
		               response->may_resend || is_stale_connection(request, response));
	else if (!parse_page(request, page.raw, &cursor, &api_err))
		finish_listing(request, &api_err, false);
	else if (span_is_set(cursor) && request->mode != TOOLS_LIST_FIRST_PAGE)
		request_page(request, cursor);
	else
		finish_listing(request, nullptr, false);
}

static void
on_session_ready(struct upstream_waiter *waiter)
{
	struct tools_list_request *request = (struct tools_list_request *)waiter;
	struct upstream_session *session = request->result.session;

	if (session->state == UPSTREAM_FAILED) {
		finish_listing(request, &session->api_err, session->is_retryable);
		return;
	}
	json_decref(request->secrets);
	request->secrets = credentials_list_secrets(request->connection, session->user_id);
	request->deadline_us =
	    timestamp_get_monotonic() + request->connection->gateway->options->timeout_us;
	if (request->mode == TOOLS_LIST_ALL_AND_LISTEN)
		upstream_open_listener(session);
	request_page(request, NO_SPAN);
}

static void
on_token_refreshed(void *context, const struct api_error *api_err)
{
	struct tools_list_request *request = context;

	if (api_err)
		finish_listing(request, api_err, false);
	else
		upstream_session_add_waiter(request->result.session, &request->waiter);
}

struct tools_list_request *
tools_list_start(struct connection *connection, int64_t user_id, enum tools_list_mode mode,
                 tools_list_fn *on_done, void *context)
{
	struct tools_list_request *request = memory_calloc(sizeof(*request));

	request->waiter.on_ready = on_session_ready;
	request->token_waiter =
	    (struct refresh_waiter){.on_refreshed = on_token_refreshed, .context = request};
	request->connection = connection;
	request->user_id = user_id;
	request->mode = mode;
	request->on_done = on_done;
	request->context = context;
	start_attempt(request);
	return request;
}
