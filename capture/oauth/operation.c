#include "capture/oauth/operation.h"

#include <stdio.h>

#include "formats/base/timestamp.h"

/* Metadata and tokens are a few kilobytes; an error page can be more. */
constexpr size_t RESPONSE_MAX_BYTES = MIB;
constexpr int64_t RESPONSE_TIMEOUT_US = 30 * SECOND_US;
constexpr unsigned REDIRECTS_MAX = 3;

void
oauth_set_string(json_t *object, const char *name, const char *text)
{
	if (text && *text)
		json_object_set_new(object, name, jansson_new_string(bytes_from_string(text)));
	else
		json_object_del(object, name);
}

int
oauth_get_trimmed_len(const char *text)
{
	size_t len = strlen(text);

	return (int)(len > 0 && text[len - 1] == '/' ? len - 1 : len);
}

void
oauth_cancel_operation(struct oauth_operation *operation)
{
	if (!operation)
		return;
	http_request_cancel(operation->request);
	loop_free_event(&operation->completion_event);
	json_decref(operation->fields);
	json_decref(operation->previous);
	json_decref(operation->candidate_urls);
	evhttp_clear_headers(&operation->headers);
	buffer_free(&operation->body);
	url_free(&operation->server);
	free(operation->url);
	free(operation);
}

static void
on_completion(evutil_socket_t, short, void *context)
{
	struct oauth_operation *operation = context;
	bool ok = operation->status == OAUTH_OK;

	operation->callback(operation->context,
	                    &(struct oauth_result){operation->status,
	                                           ok ? nullptr : operation->error.message,
	                                           ok ? operation->fields : nullptr});
	oauth_cancel_operation(operation);
}

struct oauth_operation *
operation_new(struct event_base *base, struct http_client *http, json_t *fields,
              oauth_done_fn *callback, void *context)
{
	struct oauth_operation *operation = memory_calloc(sizeof(*operation));

	*operation = (struct oauth_operation){
	    .http = http, .fields = fields, .callback = callback, .context = context};
	operation->candidate_urls = json_array();
	operation->completion_event = loop_create_event(base, -1, 0, on_completion, operation);
	TAILQ_INIT(&operation->headers);
	return operation;
}

void
operation_succeed(struct oauth_operation *operation)
{
	operation->status = OAUTH_OK;
	loop_schedule_now(operation->completion_event);
}

void
operation_fail(struct oauth_operation *operation, enum oauth_status status, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vsnprintf(operation->error.message, sizeof(operation->error.message), format, args);
	va_end(args);
	operation->status = status;
	loop_schedule_now(operation->completion_event);
}

/* A user who configured `server` without TLS has accepted that only for its origin. */
static bool
is_secure_endpoint(const struct url *url, const struct url *server)
{
	return url->is_https || strcmp(url->origin, server->origin) == 0 ||
	       (url_host_is_loopback(bytes_from_string(url->host)) &&
	        url_host_is_loopback(bytes_from_string(server->host)));
}

bool
operation_check_endpoint(struct oauth_operation *operation, const char *name, const char *url_text)
{
	[[gnu::cleanup(url_free)]] struct url url = {};
	struct error err;

	if (!url_text)
		operation_fail(operation, OAUTH_REJECTED, "%s is missing", name);
	else if (!url_parse(url_text, &url, &err))
		operation_fail(operation, OAUTH_REJECTED, "%s: %s", name, err.message);
	else if (!is_secure_endpoint(&url, &operation->server))
		operation_fail(operation, OAUTH_REJECTED, "%s must use https, but its origin is %s",
		               name, url.origin);
	else
		return true;
	return false;
}

static void send_request(struct oauth_operation *operation);

static bool
follow_redirect(struct oauth_operation *operation, const struct url *source,
                const struct http_response *response)
{
	const char *location = evhttp_find_header(response->headers, "Location");
	struct error ignored;
	[[gnu::cleanup(url_free)]] struct url target = {};

	if (response->status / 100 != 3 || !location || operation->redirects_left == 0 ||
	    !url_resolve(source->text, location, &target, &ignored))
		return false;
	if (strcmp(target.origin, source->origin) != 0)
		return false;
	operation->redirects_left--;
	free(operation->url);
	operation->url = memory_copy_string(bytes_from_string(target.text));
	send_request(operation);
	return true;
}

static void
handle_response(struct oauth_operation *operation, const struct http_response *response)
{
	struct error ignored;
	json_auto_t *document = jansson_parse(response->body, &ignored);

	operation->body.len = 0;
	evhttp_clear_headers(&operation->headers);
	operation->handler(operation, response, json_is_object(document) ? document : nullptr);
}

static void
on_response(void *context, const struct http_response *response)
{
	struct oauth_operation *operation = context;
	[[gnu::cleanup(url_free)]] struct url url = {};
	struct error err;

	operation->request = nullptr;
	if (!url_parse(operation->url, &url, &err))
		operation_fail(operation, OAUTH_REJECTED, "invalid endpoint URL: %s", err.message);
	else if (response->result != HTTP_RESULT_COMPLETE)
		operation_fail(operation,
		               response->result == HTTP_RESULT_NOT_ALLOWED ? OAUTH_NOT_ALLOWED
		                                                           : OAUTH_UNREACHABLE,
		               "request to %s failed: %s", url.origin, response->detail);
	else if (response->status == 429 || response->status >= 500)
		operation_fail(operation, OAUTH_UNREACHABLE, "%s responded with HTTP %u",
		               url.origin, response->status);
	else if (!follow_redirect(operation, &url, response))
		handle_response(operation, response);
}

static void
send_request(struct oauth_operation *operation)
{
	static const struct http_request_events events = {.on_done = on_response};
	bool has_body = operation->body.len > 0;
	struct http_request_options options = {
	    .method = has_body ? "POST" : "GET",
	    .url = operation->url,
	    .headers = &operation->headers,
	    .body = has_body ? buffer_get_bytes(&operation->body) : NO_BYTES,
	    .max_body_bytes = RESPONSE_MAX_BYTES,
	    .timeout_us = RESPONSE_TIMEOUT_US,
	};

	if (!evhttp_find_header(&operation->headers, "Accept"))
		http_headers_set(&operation->headers, "Accept", BYTES("application/json"));
	operation->request = http_request_start(operation->http, &options, &events, operation);
}

static void
start_request(struct oauth_operation *operation, const char *url, unsigned max_redirects,
              oauth_response_fn *handler)
{
	free(operation->url);
	operation->url = memory_copy_string(bytes_from_string(url));
	operation->redirects_left = max_redirects;
	operation->handler = handler;
	send_request(operation);
}

void
operation_send_request(struct oauth_operation *operation, const char *url,
                       oauth_response_fn *handler)
{
	start_request(operation, url, REDIRECTS_MAX, handler);
}

void
operation_send_secret(struct oauth_operation *operation, const char *url,
                      oauth_response_fn *handler)
{
	start_request(operation, url, 0, handler);
}

char *
oauth_format_resource(const struct url *server)
{
	return memory_printf("%s%.*s", server->origin, oauth_get_trimmed_len(server->path),
	                     server->path);
}
