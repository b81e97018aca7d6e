/*
 * The output for clients. Each item is sent in FIFO order, once the log entries appended before it
 * are durable.
 */
#ifndef CAPTURE_PROXY_OUTPUT_QUEUE_H
#define CAPTURE_PROXY_OUTPUT_QUEUE_H

#include "capture/proxy/rpc_error.h"
#include "capture/proxy/session.h"

/*
 * Takes ownership of `text` and `reply_ids`. `reply_ids` has the id token of each request that
 * `text` answers, one per line; if the log write fails, these requests get errors instead.
 * `exchange` and `reply_ids` may be nullptr.
 */
void output_queue_add_for_client(struct session *session, struct exchange *exchange,
                                 enum output_type output_type, struct buffer *text,
                                 struct buffer *reply_ids);
/* Queues `error` as the reply to `id`. It is sent even if the log write fails. */
void output_queue_add_error(struct exchange *exchange, struct bytes id,
                            const struct rpc_error *error);
/* Queues an item without text. `output_type` is OUTPUT_STREAM_START or OUTPUT_END. */
void output_queue_add_marker(struct exchange *exchange, enum output_type output_type);

#endif
