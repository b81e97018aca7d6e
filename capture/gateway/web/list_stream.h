/*
 * Streams a JSON response with items for each connection. It can reach 100 MB, so it is generated
 * in chunks at the client's read rate, and other requests are served between chunks.
 */
#ifndef CAPTURE_GATEWAY_WEB_LIST_STREAM_H
#define CAPTURE_GATEWAY_WEB_LIST_STREAM_H

#include "capture/gateway/model/connection.h"
#include "capture/gateway/web/request_context.h"

/*
 * Appends the items of `connection`, which the actor may read, to `out`. If `connection` is
 * nullptr, appends the end of the response.
 */
typedef void append_item_fn(void *context, const struct connection *connection, struct buffer *out);

/*
 * Sends a 200 response of `prefix` followed by the output of `append_item`. Takes ownership of
 * `prefix` and `request`. `context` must stay valid as long as `request`.
 */
void list_stream_send(struct request_context *request, struct buffer *prefix,
                      append_item_fn *append_item, void *context);
/* Aborts every list response that is still being sent. */
void list_stream_abort_all(struct gateway_server *server);

#endif
