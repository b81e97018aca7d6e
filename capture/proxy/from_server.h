/*
 * Records and forwards the server's messages. The caller of each function must reference the
 * `exchange` or `session` that it passes.
 */
#ifndef CAPTURE_PROXY_FROM_SERVER_H
#define CAPTURE_PROXY_FROM_SERVER_H

#include "capture/proxy/session.h"

/*
 * Records and forwards `text`, a message or a batch. `source` is the exchange on which it arrived,
 * or nullptr for a stdio server. `event` is the raw SSE event if an HTTP client may receive it
 * unchanged, and otherwise absent.
 */
void relay_handle_server_message(struct session *session, struct exchange *source,
                                 struct bytes text, struct bytes event);
void relay_handle_oversized_server_message(struct session *session, struct bytes head,
                                           struct bytes tail);
/*
 * Handles a complete, non-streamed HTTP response. No request of `exchange` is pending afterwards.
 */
void relay_handle_http_response(struct exchange *exchange, unsigned status, struct bytes body);
/*
 * Records `status` and `body` as the outcome of the pending calls of `exchange`, without forwarding
 * them, and sends `text` as new calls.
 */
void relay_resend_message(struct exchange *exchange, unsigned status, struct bytes body,
                          struct bytes text);

#endif
