#include "capture/transport/loop.h"

#include <errno.h>

#include "formats/base/memory.h"
#include "formats/base/timestamp.h"

static void *
reallocate_or_exit(void *block, size_t size)
{
	return memory_realloc(block, 1, size);
}

static void *
allocate_or_exit(size_t size)
{
	return memory_realloc(nullptr, 1, size);
}

struct event_base *
loop_new(enum loop_mode mode, struct error *err)
{
	/* After a failed allocation libevent drops the event, and the process would hang. */
	event_set_mem_functions(allocate_or_exit, reallocate_or_exit, free);

	struct event_config *config = event_config_new();

	if (!config)
		memory_exit_exhausted();
	/* fsync() can be slow, so a timer started after it must not use a cached time. */
	event_config_set_flag(config, EVENT_BASE_FLAG_IGNORE_ENV | EVENT_BASE_FLAG_NO_CACHE_TIME |
	                                  EVENT_BASE_FLAG_EPOLL_USE_CHANGELIST);
	if (mode == LOOP_STANDARD_STREAMS)
		event_config_require_features(config, EV_FEATURE_FDS);
	struct event_base *base = event_base_new_with_config(config);
	if (!base)
		error_set(err, "cannot start an event loop: %s", strerror(errno));
	event_config_free(config);
	return base;
}

struct event *
loop_create_event(struct event_base *base, evutil_socket_t fd, short events,
                  event_callback_fn callback, void *context)
{
	struct event *event = event_new(base, fd, events, callback, context);

	if (!event)
		memory_exit_exhausted();
	return event;
}

void
loop_schedule_after(struct event *timer, int64_t delay_us)
{
	struct timeval delay = {.tv_sec = delay_us / SECOND_US, .tv_usec = delay_us % SECOND_US};

	if (event_add(timer, &delay) != 0)
		memory_exit_exhausted();
}

void
loop_schedule_now(struct event *event)
{
	event_active(event, EV_TIMEOUT, 0);
}

void
loop_free_event(struct event **event)
{
	if (*event)
		event_free(*event);
	*event = nullptr;
}
