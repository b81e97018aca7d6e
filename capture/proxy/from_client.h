/*
 * Validates, records and forwards the client's messages. The caller of each function must reference
 * the `exchange` or `session` that it passes.
 */
#ifndef CAPTURE_PROXY_FROM_CLIENT_H
#define CAPTURE_PROXY_FROM_CLIENT_H

#include "capture/proxy/requests.h"
#include "capture/proxy/rpc_error.h"

/* Each element needs a signature, so a larger batch could stall the event loop. */
constexpr size_t BATCH_MAX_MESSAGES = 4096;

/* Validates, records and forwards `text`, a message or a batch. */
void relay_handle_client_message(struct exchange *exchange, struct bytes text);
/* Refuses `text` with its own validation error if it has one, and otherwise with `error`. */
void relay_refuse_message(struct exchange *exchange, struct bytes text,
                          const struct rpc_error *error);
void relay_handle_oversized_client_message(struct exchange *exchange, struct bytes head,
                                           struct bytes tail);

/*
 * Appends to `out` the error that a server gets for its request `id` when the request or its
 * response contains a private key, and records it. Appends nothing if `id` is unusable.
 */
void relay_write_private_key_error(struct session *session, struct span id, struct buffer *out);

/*
 * Returns `text` with CR and LF replaced with spaces, stored in `copy`. Returns `text` itself if it
 * has no line break or is not valid JSON.
 */
struct bytes relay_make_single_line(struct bytes text, struct buffer *copy);
/*
 * Parses `text` into *batch and returns its element count. Returns 0 if `text` is not an array or
 * exceeds BATCH_MAX_MESSAGES.
 */
size_t relay_get_batch_size(struct bytes text, struct span *batch);

/*
 * Takes ownership of `text` and sends it once the log entries appended before it are durable. If
 * the log write fails, it is not sent and its requests get errors.
 */
void relay_send_to_server(struct exchange *exchange, struct buffer *text);

#endif
