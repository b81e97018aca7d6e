/* Lets an HTTP client resume an interrupted SSE stream with Last-Event-ID. */
#ifndef CAPTURE_PROXY_STREAM_RESUME_H
#define CAPTURE_PROXY_STREAM_RESUME_H

#include "capture/proxy/session.h"
#include "capture/transport/event_stream.h"

/* Saves the id of `event` in `exchange`. */
void stream_resume_track_event(struct exchange *exchange, const struct stream_event *event);
/* Returns a new reference to the pending exchange whose stream had `event_id`, or nullptr. */
struct exchange *stream_resume_claim_exchange(struct session *session, const char *event_id);

/* Saves the digest of `reply`, which the server may replay to a client that did not receive it. */
void stream_resume_track_reply(struct exchange *exchange, struct bytes reply);
/* Returns true if `reply` is a replay, which is forwarded without a second receipt. */
bool stream_resume_is_replay(struct exchange *exchange, struct bytes reply);

#endif
