/*
 * The context of one HTTP request. Exactly one request_send_*() or request_detach() call must be
 * made for it, and that call frees it.
 */
#ifndef CAPTURE_GATEWAY_WEB_REQUEST_CONTEXT_H
#define CAPTURE_GATEWAY_WEB_REQUEST_CONTEXT_H

#include "capture/gateway/web/server_state.h"

/* Size limit of a request body other than a tool call or an evidence upload. */
static constexpr size_t SMALL_BODY_MAX_BYTES = 64 * KIB;

struct request_context {
	struct gateway_server *server;
	struct gateway *gateway;
	struct http_server_request *http;
	struct actor actor;      /* zeroed on routes without authentication */
	struct bytes path_param; /* the decoded text that the route's wildcard matched */
	json_t *fields;          /* owned; set by request_read_*() */
	char *origin;            /* the gateway's origin, as this client addresses it */
	struct buffer cookie;    /* the session cookie, cached on first use */
	struct arena arena;
};

typedef void route_handler_fn(struct request_context *request);

struct request_context *request_context_new(struct gateway_server *server,
                                            struct http_server_request *http);
/* Frees `request` without responding, and returns its HTTP request for a streamed response. */
struct http_server_request *request_detach(struct request_context *request);

/*
 * The request_read_*() functions parse the JSON body, the query string or the form body into the
 * object request->fields. Empty input gives an empty object. Duplicate names are rejected.
 */
[[nodiscard]] bool request_read_json(struct request_context *request, struct api_error *api_err);
[[nodiscard]] bool request_read_query(struct request_context *request, struct api_error *api_err);
[[nodiscard]] bool request_read_form(struct request_context *request, struct api_error *api_err);
/* Returns the string `name` of request->fields, or nullptr if it is missing or empty. */
const char *request_get_field(const struct request_context *request, const char *name);

/* Returns `text` percent-decoded, allocated in request->arena. */
struct bytes request_percent_decode(struct request_context *request, struct bytes text,
                                    bool plus_is_space);
/*
 * Returns `text` percent-encoded, allocated in request->arena. Hidden form fields need this because
 * HTML escaping alters invisible characters.
 */
const char *request_percent_encode(struct request_context *request, const char *text);

void request_send_response(struct request_context *request, int status, const char *content_type,
                           struct bytes body);
/* Sends `value` as the response body and takes ownership of it. */
void request_send_json(struct request_context *request, int status, json_t *value);
/* Sends the serialized `json` as the response body and frees it. */
void request_send_json_text(struct request_context *request, int status, struct buffer *json);
/* Redirects to `location`, with status 302 for a GET request and 303 for any other. */
void request_send_redirect(struct request_context *request, const char *location);
/*
 * Sends {"error":{"code":...,"message":...}} for `api_err`, with the members of `details` added.
 * Takes ownership of `details`, which may be nullptr.
 */
void request_send_error_details(struct request_context *request, const struct api_error *api_err,
                                json_t *details);
void request_send_error(struct request_context *request, const struct api_error *api_err);
/* Sends `value` with status 200 and takes ownership of it. If it is nullptr, sends `api_err`. */
void request_send_result(struct request_context *request, json_t *value,
                         const struct api_error *api_err);
/* Adds a Retry-After header unless `seconds` is 0. */
void request_add_retry_after(struct request_context *request, unsigned seconds);

#endif
