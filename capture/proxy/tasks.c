#include "capture/proxy/tasks.h"

#include "capture/proxy/rpc_error.h"
#include "capture/proxy/session_log.h"
#include "formats/base/timestamp.h"
#include "formats/json/number.h"

/* A task that is never polled must not retain its log or its memory indefinitely. */
constexpr size_t TASKS_MAX = 16384;
constexpr int64_t TASK_TIMEOUT_US = DAY_US;

static void
end_task(struct task *task, struct call_result result)
{
	struct map *tasks = &task->session->tasks;

	result.task = map_get_key(tasks, task);
	result.no_reply_reason = task->no_reply_reason;
	call_finish(task->call, &result, nullptr);
	event_free(task->expiry_timer);
	map_remove(tasks, task);
}

static void
on_expiry(evutil_socket_t, short, void *task)
{
	end_task(task, (struct call_result){});
}

static struct task *
find_task(struct session *session, struct span id)
{
	[[gnu::cleanup(arena_free)]] struct arena arena = {};

	return id.type == SPAN_STRING ? map_find(&session->tasks, span_decode_string(id, &arena))
	                              : nullptr;
}

/* Updates task->no_reply_reason from `state`. Returns true if the status is "completed". */
static bool
update_status(struct task *task, struct span state)
{
	struct span status = span_get_member(state, "status");

	if (span_equals_string(status, "failed"))
		task->no_reply_reason = NO_REPLY_TASK_FAILED;
	else if (span_equals_string(status, "cancelled"))
		task->no_reply_reason = NO_REPLY_CANCELLED;
	else if (status.type == SPAN_STRING)
		task->no_reply_reason = NO_REPLY_TASK_PENDING;
	return span_equals_string(status, "completed");
}

/*
 * Returns true if the message `text` ends `task`. `state` is its object with the task's id and
 * status.
 */
static bool
handle_task_state(struct task *task, struct bytes text, struct span state)
{
	bool completed = update_status(task, state);
	enum reply_class class =
	    reply_classify(text, map_get_key(&task->session->tasks, task), NO_BYTES);

	if (class == REPLY_TASK || (class == REPLY_MALFORMED && !completed))
		return false;
	end_task(task, (struct call_result){.reply = text, .reply_class = &class});
	return true;
}

static struct task *
add_task(struct session *session, struct call *call, struct bytes id)
{
	if (session->tasks.count >= TASKS_MAX)
		end_task(map_get_first(&session->tasks), (struct call_result){});

	struct task *task = map_put(&session->tasks, id, nullptr);
	*task = (struct task){session, call, nullptr, NO_REPLY_TASK_PENDING};
	task->expiry_timer = loop_create_event(session->proxy->base, -1, 0, on_expiry, task);
	loop_schedule_after(task->expiry_timer, TASK_TIMEOUT_US);
	return task;
}

void
tasks_track_call(struct session *session, struct call *call, struct bytes text,
                 const struct message *handle)
{
	bool is_flat = span_equals_string(span_get_member(handle->result, "resultType"), "task") &&
	               span_is_set(span_get_member(handle->result, "taskId"));
	struct span state = is_flat ? handle->result : span_get_member(handle->result, "task");
	[[gnu::cleanup(arena_free)]] struct arena arena = {};
	struct bytes id = span_decode_string(span_get_member(state, "taskId"), &arena);
	bool has_id = id.ptr && id.len <= NAME_MAX_BYTES;
	struct task *duplicate = has_id ? map_find(&session->tasks, id) : nullptr, *task = nullptr;

	if (has_id && !duplicate)
		task = add_task(session, call, id);
	if (task && !is_flat)
		update_status(task, state);
	if (!task || !is_flat || !handle_task_state(task, text, state))
		session_record_message(session, "server", NO_SPAN, text);
	/* If two calls have the same task id, no result can be attributed to either. */
	if (duplicate)
		end_task(duplicate, (struct call_result){});
	if (!task)
		call_finish(call,
		            &(struct call_result){.no_reply_reason = NO_REPLY_TASK_PENDING,
		                                  .task = has_id ? id : NO_BYTES},
		            nullptr);
}

/*
 * Returns true if `error`, a reply to tasks/result, means that `task` is unknown or cancelled, and
 * so is not the call's own error.
 */
static bool
is_fetch_error(const struct task *task, struct span error)
{
	struct span code = span_get_member(error, "code");
	int64_t code_value = 0;

	if (task->no_reply_reason != NO_REPLY_TASK_PENDING)
		return task->no_reply_reason == NO_REPLY_CANCELLED;
	return code.type == SPAN_NUMBER && number_to_integer(code.raw, &code_value) &&
	       (code_value == RPC_INVALID_PARAMS || code_value == RPC_METHOD_NOT_FOUND);
}

static bool
handle_fetched_result(struct task *task, struct bytes reply_id, struct bytes text,
                      const struct message *reply)
{
	enum reply_class class =
	    reply_classify(text, map_get_key(&task->session->tasks, task), reply_id);

	if (class == REPLY_TASK)
		update_status(task, reply->result);
	if (class == REPLY_TASK ||
	    (span_is_set(reply->error) && is_fetch_error(task, reply->error)))
		return false;
	end_task(task,
	         (struct call_result){.reply = text, .reply_id = reply_id, .reply_class = &class});
	return true;
}

bool
tasks_handle_reply(struct session *session, const struct proxy_request *request, struct bytes text,
                   const struct message *reply)
{
	struct span id;
	struct task *task =
	    request->task_id && span_parse(bytes_from_string(request->task_id), &id, nullptr)
	        ? find_task(session, id)
	        : nullptr;

	if (!task)
		return false;
	if (request->type == REQUEST_TYPE_TASK_RESULT)
		return handle_fetched_result(task, bytes_from_string(request->id), text, reply);
	return find_task(session, span_get_member(reply->result, "taskId")) == task &&
	       handle_task_state(task, text, reply->result);
}

bool
tasks_handle_notification(struct session *session, struct bytes text,
                          const struct message *notification)
{
	if (!span_equals_string(notification->method, "notifications/tasks") &&
	    !span_equals_string(notification->method, "notifications/tasks/status"))
		return false;
	struct task *task = find_task(session, span_get_member(notification->params, "taskId"));

	return task && handle_task_state(task, text, notification->params);
}

void
tasks_end_all(struct session *session)
{
	for (struct task *task; (task = map_get_first(&session->tasks));)
		end_task(task, (struct call_result){});
	map_clear(&session->tasks);
}
