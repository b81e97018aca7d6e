/* Ends a session with all its requests, streams and tasks. */
#ifndef CAPTURE_PROXY_SESSION_TEARDOWN_H
#define CAPTURE_PROXY_SESSION_TEARDOWN_H

#include "capture/proxy/session.h"

/*
 * Aborts the pending requests of `session`, ends its streams and unregisters it. The caller must
 * reference `session`.
 */
void session_end(struct session *session, enum no_reply_reason reason, const char *detail);

#endif
