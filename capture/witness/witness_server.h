/* The HTTP endpoints of a witness: POST /add-checkpoint and GET /ORIGIN_HASH/checkpoint. */
#ifndef CAPTURE_WITNESS_WITNESS_SERVER_H
#define CAPTURE_WITNESS_WITNESS_SERVER_H

#include "capture/transport/http_server.h"
#include "capture/witness/token_bucket.h"
#include "capture/witness/witness.h"

/* Initialize with {}, and free `listener` with http_server_free(). */
struct witness_server {
	struct http_server *listener;
	struct witness *witness; /* borrowed; the caller sets it before the event loop runs */
	struct token_bucket client_errors, logged_errors;
};

/* Binds `listen`, which is HOST:PORT. */
[[nodiscard]] bool witness_server_start(struct witness_server *server, struct event_base *base,
                                        const char *listen, struct error *err);

#endif
