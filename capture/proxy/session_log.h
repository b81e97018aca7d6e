/* The log entries of a session, other than calls and their outcomes. */
#ifndef CAPTURE_PROXY_SESSION_LOG_H
#define CAPTURE_PROXY_SESSION_LOG_H

#include "capture/proxy/session.h"

/* Returns a record of `kind` with the server, actor and label of `session`. */
struct record session_make_record(const struct session *session, enum record_kind kind);
/* Returns true, after recording a refusal in `session`, if `text` contains a private key. */
bool session_refuse_private_key(struct session *session, struct bytes text);
/* Records `text` as a `message` entry. `sender` is "client" or "server". */
void session_record_message(struct session *session, const char *sender, struct span method,
                            struct bytes text);

#endif
