/* Calls to which the server replied with a task. They stay open until a message has the result. */
#ifndef CAPTURE_PROXY_TASKS_H
#define CAPTURE_PROXY_TASKS_H

#include "capture/proxy/requests.h"

struct task {
	struct session *session;
	struct call *call;
	struct event *expiry_timer;
	enum no_reply_reason no_reply_reason; /* derived from the last status */
};

/*
 * Takes ownership of `call` and records its reply `text`, parsed as `handle`, of class REPLY_TASK.
 */
void tasks_track_call(struct session *session, struct call *call, struct bytes text,
                      const struct message *handle);
/* Returns true if `reply` was recorded as a call's outcome, and so needs no `message` entry. */
bool tasks_handle_reply(struct session *session, const struct proxy_request *request,
                        struct bytes text, const struct message *reply);
/* Returns true if `notification` was recorded as a call's outcome. */
bool tasks_handle_notification(struct session *session, struct bytes text,
                               const struct message *notification);
void tasks_end_all(struct session *session);

#endif
