/* Wrappers for libevent calls that can fail only for lack of memory, in which case they exit. */
#ifndef CAPTURE_TRANSPORT_LOOP_H
#define CAPTURE_TRANSPORT_LOOP_H

#include <event2/event.h>

#include "formats/base/error.h"

enum loop_mode {
	LOOP_MANY_SOCKETS,
	LOOP_STANDARD_STREAMS, /* may be regular files, which epoll rejects */
};

struct event_base *loop_new(enum loop_mode mode, struct error *err);
/* Wraps event_new(). If `fd` is -1 and `events` is 0, the event is a timer. */
__attribute__((returns_nonnull)) struct event *loop_create_event(struct event_base *base,
                                                                 evutil_socket_t fd, short events,
                                                                 event_callback_fn callback,
                                                                 void *context);
/* Starts or restarts `timer` with `delay_us`. */
void loop_schedule_after(struct event *timer, int64_t delay_us);
/* Runs `event` later in this event loop iteration, once even if it is scheduled repeatedly. */
void loop_schedule_now(struct event *event);
/* Frees *event, unless it is nullptr, and sets it to nullptr. */
void loop_free_event(struct event **event);

#endif
