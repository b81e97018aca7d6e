/*
 * Runs blocking work off the event loop. Each type of work has its own pool, so that one type
 * cannot starve another.
 */
#ifndef CAPTURE_TRANSPORT_THREAD_POOL_H
#define CAPTURE_TRANSPORT_THREAD_POOL_H

#include <event2/event.h>

#include "formats/base/error.h"

struct thread_pool;
typedef void thread_pool_job_fn(void *context);

struct thread_pool *thread_pool_new(struct event_base *base, size_t max_threads, size_t max_queued,
                                    struct error *err);
/*
 * Runs `work` on a thread, and then `done` on the event loop. Returns false if the queue is full.
 */
[[nodiscard]] bool thread_pool_submit_job(struct thread_pool *pool, thread_pool_job_fn *work,
                                          thread_pool_job_fn *done, void *context);
bool thread_pool_is_idle(const struct thread_pool *pool);
/* Completes all running and queued jobs, and frees `pool`, which may be nullptr. */
void thread_pool_free(struct thread_pool *pool);

#endif
