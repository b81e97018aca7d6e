/* An asynchronous OAuth operation: its result, and the state and helpers that its stages share. */
#ifndef CAPTURE_OAUTH_OPERATION_H
#define CAPTURE_OAUTH_OPERATION_H

#include "capture/oauth/grant.h"
#include "capture/transport/http_client.h"
#include "capture/transport/url.h"
#include "formats/base/memory.h"

enum oauth_status {
	OAUTH_OK,
	OAUTH_REJECTED,    /* for a refresh: the grant is invalid, and a new login is required */
	OAUTH_UNREACHABLE, /* a retry may succeed */
	OAUTH_NOT_ALLOWED, /* blocked by the HTTP client's `may_connect` */
};

/* Valid only during the callback. Call json_incref() on `value` to retain it. */
struct oauth_result {
	enum oauth_status status;
	const char *message; /* nullptr for OAUTH_OK */
	json_t *value;
};

typedef void oauth_done_fn(void *context, const struct oauth_result *result);

struct oauth_operation;

/* Handles `response`. `document` is its body if that is a JSON object, and otherwise nullptr. */
typedef void oauth_response_fn(struct oauth_operation *operation,
                               const struct http_response *response, json_t *document);

struct oauth_operation {
	struct http_client *http;
	/*
	 * Values collected so far, under their RFC names. This object becomes the flow or the
	 * grant.
	 */
	json_t *fields;
	json_t *previous;
	json_t *candidate_urls; /* metadata URLs that remain to be tried */
	struct url server;
	bool has_explicit_scope, has_challenge, has_resource_metadata;

	struct http_request *request;
	char *url;
	struct buffer body;
	struct evkeyvalq headers;
	unsigned redirects_left;
	oauth_response_fn *handler;

	struct event *completion_event;
	enum oauth_status status;
	struct error error;
	oauth_done_fn *callback;
	void *context;
};

/* Returns the member `name` of `object` if it is a non-empty string, or else nullptr. */
static inline const char *
oauth_get_string(const json_t *object, const char *name)
{
	const char *text = json_string_value(json_object_get(object, name));

	return text && *text ? text : nullptr;
}

/* Sets the member `name` of `object` to `text`, or removes it if `text` is nullptr or empty. */
void oauth_set_string(json_t *object, const char *name, const char *text);
/* Returns the length of the URL or path `text`, excluding one trailing slash. */
int oauth_get_trimmed_len(const char *text);

/* Takes ownership of `fields`. The operation frees itself after it calls `callback`. */
struct oauth_operation *operation_new(struct event_base *base, struct http_client *http,
                                      json_t *fields, oauth_done_fn *callback, void *context);
void operation_succeed(struct oauth_operation *operation);
void operation_fail(struct oauth_operation *operation, enum oauth_status status, const char *format,
                    ...) PRINTF_LIKE(3, 4);
/*
 * Returns true if credentials may be sent to `url_text`. Otherwise fails `operation` with a message
 * that calls the URL `name`. Requires operation->server.
 */
bool operation_check_endpoint(struct oauth_operation *operation, const char *name,
                              const char *url_text);

/*
 * Requests `url` with operation->headers, and with operation->body if that is not empty. Follows
 * same-origin redirects. `handler` runs for any complete response except 429 or 5xx, which fail the
 * operation.
 */
void operation_send_request(struct oauth_operation *operation, const char *url,
                            oauth_response_fn *handler);
/*
 * Sends a request as operation_send_request() does, but follows no redirect, because the request
 * contains a secret.
 */
void operation_send_secret(struct oauth_operation *operation, const char *url,
                           oauth_response_fn *handler);

/*
 * Returns the resource indicator of `server`: its URL without userinfo, query or trailing slash.
 * The caller frees the result.
 */
char *oauth_format_resource(const struct url *server);
/* Cancels and frees `operation`, which may be nullptr, without calling its callback. */
void oauth_cancel_operation(struct oauth_operation *operation);

#endif
