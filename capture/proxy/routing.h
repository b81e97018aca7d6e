/*
 * Demultiplexes the output of a stdio server to the streams of HTTP clients. If clients share the
 * server, request ids and progress tokens are renumbered.
 */
#ifndef CAPTURE_PROXY_ROUTING_H
#define CAPTURE_PROXY_ROUTING_H

#include "capture/proxy/requests.h"

static inline bool
routing_is_needed(const struct proxy *proxy)
{
	return proxy->server_ops->is_stdio && !proxy->client_ops->is_stdio;
}

/* Appends `text` to `out` with a unique number as the id and progress token of `request`. */
void routing_renumber_request(struct proxy *proxy, struct buffer *out, struct bytes text,
                              const struct message *request);
/* Saves the id and progress token of `original` in `request`, to route replies and progress. */
void routing_save_client_ids(struct proxy_request *request, const struct message *original);
/* Appends the reply `text` to `out` with the id that the client of `request` used. */
void routing_restore_client_id(struct buffer *out, struct bytes text, const struct message *reply,
                               const struct proxy_request *request);
/*
 * Appends `text`, a server's request or notification, to `out`. Returns the exchange to send it on,
 * or nullptr if there is none.
 */
struct exchange *routing_select_exchange(struct session *session, struct buffer *out,
                                         struct bytes text, const struct message *message);

#endif
