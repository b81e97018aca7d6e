#include "capture/witness/witness_server.h"

#include "formats/os/log.h"

#define TEXT_CONTENT_TYPE "text/plain; charset=utf-8"
/* Fits the longest proof and 14 ML-DSA-44 signatures. A ledger's request is under 4 KiB. */
static constexpr size_t BODY_MAX_BYTES = 64 * KIB;
/*
 * Only a request that has already failed takes one of these tokens. A limit before the signature
 * check would let any client block the logs, which have no other credential.
 */
static constexpr uint64_t CLIENT_ERRORS_PER_MINUTE = 600;
static constexpr uint64_t LOGGED_ERRORS_PER_MINUTE = 6;

static void
send_error(struct http_server_request *request, int status, const char *, const char *message)
{
	struct buffer body = {};

	if (status == WITNESS_RATE_LIMITED) {
		http_add_response_header(request, "Retry-After", "60");
		http_add_response_header(request, "Connection", "close");
	}
	buffer_printf(&body, "%s\n", message);
	http_send_response_buffer(request, status, TEXT_CONTENT_TYPE, &body);
}

static void
send_client_error(struct witness_server *server, struct http_server_request *request, int status,
                  struct error *err)
{
	if (!token_bucket_take(&server->client_errors, CLIENT_ERRORS_PER_MINUTE)) {
		error_add_prefix(err, "too many failed requests; this one has status %d", status);
		status = WITNESS_RATE_LIMITED;
	}
	send_error(request, status, nullptr, err->message);
}

/* The details name local paths, so only the operator gets them. */
static void
send_server_error(struct witness_server *server, struct http_server_request *request,
                  enum witness_status status, const struct error *err)
{
	if (token_bucket_take(&server->logged_errors, LOGGED_ERRORS_PER_MINUTE))
		log_error("cannot serve a request: %s", err->message);
	send_error(request, (int)status, nullptr,
	           status == WITNESS_CLOCK_ERROR ? "the witness's clock is wrong"
	                                         : "the witness cannot use its state");
}

static void
send_result(struct witness_server *server, struct http_server_request *request,
            enum witness_status status, struct bytes body, struct error *err)
{
	if (status == WITNESS_OK)
		http_send_response(request, (int)status, TEXT_CONTENT_TYPE, body);
	else if (status == WITNESS_SIZE_CONFLICT)
		http_send_response(request, (int)status, "text/x.tlog.size", body);
	else if (status == WITNESS_RATE_LIMITED)
		send_error(request, (int)status, nullptr, err->message);
	else if (status == WITNESS_STATE_ERROR || status == WITNESS_CLOCK_ERROR)
		send_server_error(server, request, status, err);
	else
		send_client_error(server, request, (int)status, err);
}

/* Returns the origin hash in `path`, or NO_BYTES unless `path` is /ORIGIN_HASH/checkpoint. */
static struct bytes
parse_checkpoint_path(struct bytes path)
{
	struct bytes origin_hex;

	if (!bytes_starts_with(path, BYTES("/")))
		return NO_BYTES;
	path = bytes_skip(path, 1);
	if (!bytes_split(&path, '/', &origin_hex))
		return NO_BYTES;
	return bytes_equal(path, BYTES("checkpoint")) ? origin_hex : NO_BYTES;
}

static void
handle_request(void *context, struct http_server_request *request)
{
	struct witness_server *server = context;
	struct bytes path = bytes_from_string(http_get_path(request));
	struct bytes origin_hex = parse_checkpoint_path(path);
	const char *allowed_method = origin_hex.ptr ? "GET" : "POST";
	[[gnu::cleanup(buffer_free)]] struct buffer response = {};
	struct error err;

	http_add_response_header(request, "Cache-Control", "no-store");
	http_add_response_header(request, "X-Content-Type-Options", "nosniff");
	if (!origin_hex.ptr && !bytes_equal(path, BYTES("/add-checkpoint"))) {
		error_set(&err, "expected POST /add-checkpoint or GET /ORIGIN_HASH/checkpoint");
		send_client_error(server, request, 404, &err);
		return;
	}
	if (strcmp(http_get_method(request), allowed_method) != 0) {
		http_add_response_header(request, "Allow", allowed_method);
		error_set(&err, "the method must be %s", allowed_method);
		send_client_error(server, request, 405, &err);
		return;
	}
	enum witness_status status =
	    origin_hex.ptr
	        ? witness_get_checkpoint(server->witness, origin_hex, &response, &err)
	        : witness_add_checkpoint(server->witness, http_get_body(request), &response, &err);

	send_result(server, request, status, buffer_get_bytes(&response), &err);
}

bool
witness_server_start(struct witness_server *server, struct event_base *base, const char *listen,
                     struct error *err)
{
	struct http_server_options options = {
	    .listen = listen,
	    /* Network position grants nothing here, so DNS rebinding gains nothing. */
	    .allowlist.allow_any_host = true,
	    .max_body_bytes = BODY_MAX_BYTES,
	    .evicts_connections = true,
	    .handle_request = handle_request,
	    .reject_request = send_error,
	    .context = server,
	};

	server->listener = http_server_start(base, &options, err);
	return server->listener != nullptr;
}
