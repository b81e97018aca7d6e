#include "capture/checkpoint/scheduler.h"

#include "capture/transport/loop.h"
#include "capture/transport/thread_pool.h"
#include "formats/base/memory.h"

/* docs/ledger.md allows an unchanged tree an hour. The remainder is for the run itself. */
constexpr int64_t CHECKPOINT_GAP_MAX_US = 55 * 60 * SECOND_US;

struct checkpoint_scheduler {
	struct checkpointer *checkpointer;
	int64_t interval_us;
	struct event *timer;
	struct thread_pool *pool;
};

static void
run_checkpointer(void *context)
{
	const struct checkpoint_scheduler *scheduler = context;

	checkpointer_run(scheduler->checkpointer, CHECKPOINT_GAP_MAX_US - scheduler->interval_us);
}

static void
schedule_next_run(void *context)
{
	const struct checkpoint_scheduler *scheduler = context;

	loop_schedule_after(scheduler->timer, scheduler->interval_us);
}

static void
on_timer(evutil_socket_t, short, void *context)
{
	struct checkpoint_scheduler *scheduler = context;

	if (!thread_pool_submit_job(scheduler->pool, run_checkpointer, schedule_next_run,
	                            scheduler))
		schedule_next_run(scheduler);
}

struct checkpoint_scheduler *
checkpoint_scheduler_start(struct event_base *base, struct checkpointer *checkpointer,
                           int64_t interval_us, struct error *err)
{
	struct thread_pool *pool = thread_pool_new(base, 1, 1, err);

	if (!pool)
		return nullptr;
	struct checkpoint_scheduler *scheduler = memory_calloc(sizeof(*scheduler));

	*scheduler = (struct checkpoint_scheduler){
	    .checkpointer = checkpointer,
	    .interval_us = interval_us,
	    .timer = loop_create_event(base, -1, 0, on_timer, scheduler),
	    .pool = pool,
	};
	loop_schedule_now(scheduler->timer);
	return scheduler;
}

enum checkpoint_status
checkpoint_scheduler_finish(struct checkpoint_scheduler *scheduler)
{
	struct checkpointer *checkpointer = scheduler->checkpointer;

	thread_pool_free(scheduler->pool);
	loop_free_event(&scheduler->timer);
	free(scheduler);
	return checkpointer_run(checkpointer, 0);
}
