#include "capture/gateway/web/request_context.h"

#include <event2/http.h>
#include <stdio.h>

#include "formats/base/utf8.h"

#define JSON_MEDIA_TYPE "application/json"

struct request_context *
request_context_new(struct gateway_server *server, struct http_server_request *http)
{
	struct request_context *request = memory_calloc(sizeof(*request));
	const char *public_origin = server->options->public_url.origin;

	request->server = server;
	request->gateway = server->gateway;
	request->http = http;
	/* Without a public URL, the listener has already rejected any non-loopback Host header. */
	request->origin = public_origin ? memory_copy_string(bytes_from_string(public_origin))
	                                : memory_printf("http://%s", http_get_header(http, "Host"));
	server->request_count++;
	http_add_response_header(http, "Cache-Control", "no-store");
	http_add_response_header(http, "X-Content-Type-Options", "nosniff");
	return request;
}

struct http_server_request *
request_detach(struct request_context *request)
{
	struct http_server_request *http = request->http;

	request->server->request_count--;
	json_decref(request->fields);
	buffer_free(&request->cookie);
	arena_free(&request->arena);
	free(request->origin);
	free(request);
	return http;
}

static bool
check_body_size(const struct request_context *request, struct api_error *api_err)
{
	return http_get_body(request->http).len <= SMALL_BODY_MAX_BYTES ||
	       API_FAIL(api_err, TOO_LARGE, "the request body exceeds the limit of %zu KiB",
	                SMALL_BODY_MAX_BYTES / KIB);
}

bool
request_read_json(struct request_context *request, struct api_error *api_err)
{
	struct bytes body = bytes_trim(http_get_body(request->http));
	struct error err = {"expected a JSON object"};

	if (!check_body_size(request, api_err))
		return false;
	json_decref(request->fields);
	request->fields = body.len ? jansson_parse(body, &err) : json_object();
	return json_is_object(request->fields) ||
	       API_FAIL(api_err, INVALID_REQUEST, "invalid request body: %s", err.message);
}

struct bytes
request_percent_decode(struct request_context *request, struct bytes text, bool plus_is_space)
{
	size_t len;
	AUTO_FREE char *decoded =
	    evhttp_uridecode(arena_copy_bytes(&request->arena, text).ptr, plus_is_space, &len);

	if (!decoded)
		memory_exit_exhausted();
	return arena_copy_bytes(&request->arena, (struct bytes){decoded, len});
}

static bool
is_valid_text(struct bytes text)
{
	return utf8_is_valid(text) && !memchr(text.ptr, '\0', text.len);
}

static bool
parse_urlencoded(struct request_context *request, struct bytes pairs, struct api_error *api_err)
{
	json_decref(request->fields);
	request->fields = json_object();
	for (struct bytes pair, name; pairs.ptr && bytes_split(&pairs, '&', &pair);) {
		if (!bytes_split(&pair, '=', &name))
			continue;
		struct bytes value =
		    request_percent_decode(request, pair.ptr ? pair : BYTES(""), true);

		name = request_percent_decode(request, name, true);
		if (!is_valid_text(name) || !is_valid_text(value))
			return API_FAIL(api_err, INVALID_REQUEST,
			                "a parameter contains invalid UTF-8 or a NUL byte");
		if (json_object_get(request->fields, name.ptr))
			return API_FAIL(api_err, INVALID_REQUEST, "duplicate parameter '%.64s'",
			                name.ptr);
		json_object_set_new(request->fields, name.ptr, jansson_new_string(value));
	}
	return true;
}

bool
request_read_query(struct request_context *request, struct api_error *api_err)
{
	return parse_urlencoded(request, bytes_from_string(http_get_query(request->http)), api_err);
}

bool
request_read_form(struct request_context *request, struct api_error *api_err)
{
	if (!http_media_type_is(http_get_header(request->http, "Content-Type"),
	                        "application/x-www-form-urlencoded"))
		return API_FAIL(api_err, INVALID_REQUEST,
		                "Content-Type must be application/x-www-form-urlencoded");
	return check_body_size(request, api_err) &&
	       parse_urlencoded(request, http_get_body(request->http), api_err);
}

const char *
request_get_field(const struct request_context *request, const char *name)
{
	const char *value = row_get_text(request->fields, name);

	return value && *value ? value : nullptr;
}

const char *
request_percent_encode(struct request_context *request, const char *text)
{
	[[gnu::cleanup(buffer_free)]] struct buffer encoded = {};

	url_append_encoded(&encoded, bytes_from_string(text));
	return arena_copy_bytes(&request->arena, buffer_get_bytes(&encoded)).ptr;
}

void
request_send_response(struct request_context *request, int status, const char *content_type,
                      struct bytes body)
{
	http_send_response(request->http, status, content_type, body);
	request_detach(request);
}

void
request_send_json_text(struct request_context *request, int status, struct buffer *json)
{
	buffer_append_char(json, '\n');
	http_send_response_buffer(request_detach(request), status, JSON_MEDIA_TYPE, json);
}

void
request_send_json(struct request_context *request, int status, json_t *value)
{
	struct buffer body = {};

	jansson_append(&body, value, JSON_COMPACT);
	request_send_json_text(request, status, &body);
}

void
request_send_redirect(struct request_context *request, const char *location)
{
	http_add_response_header(request->http, "Location", location);
	request_send_response(request,
	                      strcmp(http_get_method(request->http), "GET") == 0 ? 302 : 303,
	                      nullptr, NO_BYTES);
}

void
request_add_retry_after(struct request_context *request, unsigned seconds)
{
	char text[16];

	snprintf(text, sizeof(text), "%u", seconds);
	if (seconds > 0)
		http_add_response_header(request->http, "Retry-After", text);
}

void
request_send_error_details(struct request_context *request, const struct api_error *api_err,
                           json_t *details)
{
	json_t *error_object =
	    json_pack("{s:s, s:o}", "code", api_error_get_name(api_err->code), "message",
	              jansson_new_string(bytes_from_string(api_err->error.message)));

	if (details)
		json_object_update_new(error_object, details);
	request_add_retry_after(request, api_err->retry_after_s);
	request_send_json(request, api_error_get_http_status(api_err->code),
	                  json_pack("{s:o}", "error", error_object));
}

void
request_send_error(struct request_context *request, const struct api_error *api_err)
{
	request_send_error_details(request, api_err, nullptr);
}

void
request_send_result(struct request_context *request, json_t *value, const struct api_error *api_err)
{
	if (value)
		request_send_json(request, 200, value);
	else
		request_send_error(request, api_err);
}
