/* The OAuth client operations in progress: sign-ins, refreshes and revocations. */
#ifndef CAPTURE_GATEWAY_UPSTREAM_OAUTH_TASK_H
#define CAPTURE_GATEWAY_UPSTREAM_OAUTH_TASK_H

#include "capture/gateway/model/connection.h"
#include "capture/oauth/oauth.h"

struct refresh_waiter {
	/* Called after the refresh. `api_err` is nullptr if the request can be attempted. */
	void (*on_refreshed)(void *context, const struct api_error *api_err);
	void *context;
	LIST_ENTRY(refresh_waiter) link;
	bool is_waiting;
};

/* An OAuth client operation in progress. */
struct oauth_task {
	struct connection *connection;
	struct actor actor;
	struct oauth_operation *operation;
	json_t *old_credential; /* set only for a refresh */
	LIST_HEAD(, refresh_waiter) waiters;
	completion_fn *on_done; /* nullptr for a refresh or a revocation */
	void *context;
	LIST_ENTRY(oauth_task) link;
};

/* Returns a task without an operation. `on_done` may be nullptr. */
struct oauth_task *oauth_task_new(struct connection *connection, const struct actor *actor,
                                  completion_fn *on_done, void *context);
/* Passes `result`, or `api_err` if `result` is nullptr, to `on_done`, calls the waiters and frees
 * `task`. */
void oauth_task_end(struct oauth_task *task, json_t *result, const struct api_error *api_err);
/* Returns false if `result` is a failure or the connection of `task` was revoked. */
[[nodiscard]] bool oauth_task_check_result(const struct oauth_task *task,
                                           const struct oauth_result *result,
                                           struct api_error *api_err);
void upstream_oauth_remove_waiter(struct refresh_waiter *waiter);
/* Cancels all tasks except refreshes, whose response contains the only valid refresh token. */
void upstream_oauth_stop_tasks(struct gateway *gateway);
void upstream_oauth_free_tasks(struct gateway *gateway);

#endif
