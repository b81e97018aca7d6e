#include "capture/gateway/upstream/oauth_task.h"

struct oauth_task *
oauth_task_new(struct connection *connection, const struct actor *actor, completion_fn *on_done,
               void *context)
{
	struct oauth_task *task = memory_calloc(sizeof(*task));

	*task = (struct oauth_task){
	    .connection = connection, .actor = *actor, .on_done = on_done, .context = context};
	LIST_INSERT_HEAD(&connection->gateway->oauth_tasks, task, link);
	return task;
}

void
oauth_task_end(struct oauth_task *task, json_t *result, const struct api_error *api_err)
{
	LIST_REMOVE(task, link);
	if (task->on_done)
		task->on_done(task->context, result, result ? nullptr : api_err);
	for (struct refresh_waiter *waiter; (waiter = LIST_FIRST(&task->waiters));) {
		upstream_oauth_remove_waiter(waiter);
		waiter->on_refreshed(waiter->context, api_err);
	}
	json_decref(task->old_credential);
	free(task);
}

bool
oauth_task_check_result(const struct oauth_task *task, const struct oauth_result *result,
                        struct api_error *api_err)
{
	if (!connection_check_active(task->connection, api_err))
		return false;
	if (result->status == OAUTH_NOT_ALLOWED)
		return API_FAIL(api_err, ENDPOINT_NOT_ALLOWED, "%s; it needs --allow-network",
		                result->message);
	if (result->status == OAUTH_UNREACHABLE)
		return API_FAIL(api_err, SERVER_UNREACHABLE, "%s", result->message);
	return result->status == OAUTH_OK ||
	       API_FAIL(api_err, CREDENTIAL_REJECTED, "%s", result->message);
}

void
upstream_oauth_remove_waiter(struct refresh_waiter *waiter)
{
	if (waiter->is_waiting)
		LIST_REMOVE(waiter, link);
	waiter->is_waiting = false;
}

static void
cancel_tasks(struct gateway *gateway, bool include_refreshes)
{
	struct api_error api_err;

	API_FAIL(&api_err, UNAVAILABLE, "the gateway is stopping");
	for (struct oauth_task *task = LIST_FIRST(&gateway->oauth_tasks), *next; task;
	     task = next) {
		next = LIST_NEXT(task, link);
		if (task->old_credential && !include_refreshes)
			continue;
		oauth_cancel_operation(task->operation);
		oauth_task_end(task, nullptr, &api_err);
	}
}

void
upstream_oauth_stop_tasks(struct gateway *gateway)
{
	cancel_tasks(gateway, false);
}

void
upstream_oauth_free_tasks(struct gateway *gateway)
{
	cancel_tasks(gateway, true);
}
