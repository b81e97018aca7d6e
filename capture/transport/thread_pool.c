#include "capture/transport/thread_pool.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sys/queue.h>
#include <unistd.h>

#include "capture/transport/loop.h"
#include "formats/base/memory.h"
#include "formats/os/file.h"

struct pool_job {
	thread_pool_job_fn *work, *done;
	void *context;
	int completion_fd;
	pthread_t thread;
	STAILQ_ENTRY(pool_job) link;
};

/*
 * Only the event loop's thread accesses the pool. A job's thread writes the job's address to
 * `completion_pipe` when it ends.
 */
struct thread_pool {
	size_t max_threads, max_queued, running_count, queued_count;
	STAILQ_HEAD(, pool_job) queue;
	int completion_pipe[2];
	struct event *completion_event;
};

static void *
run_job(void *context)
{
	const struct pool_job *job = context;

	job->work(job->context);
	if (!file_write_all(job->completion_fd,
	                    (struct bytes){(const char *)&context, sizeof(context)}))
		abort();
	return nullptr;
}

static void
start_jobs(struct thread_pool *pool)
{
	while (pool->running_count < pool->max_threads && !STAILQ_EMPTY(&pool->queue)) {
		struct pool_job *job = STAILQ_FIRST(&pool->queue);

		STAILQ_REMOVE_HEAD(&pool->queue, link);
		pool->queued_count--;
		pool->running_count++;
		if (pthread_create(&job->thread, nullptr, run_job, job) != 0)
			memory_exit_exhausted();
	}
}

static void
on_job_completed(evutil_socket_t fd, short, void *context)
{
	struct thread_pool *pool = context;
	void *completed;

	if (read(fd, &completed, sizeof(completed)) != sizeof(completed))
		return;
	struct pool_job *job = completed;
	pthread_join(job->thread, nullptr);
	pool->running_count--;
	job->done(job->context);
	free(job);
	start_jobs(pool);
}

struct thread_pool *
thread_pool_new(struct event_base *base, size_t max_threads, size_t max_queued, struct error *err)
{
	struct thread_pool *pool = memory_calloc(sizeof(*pool));

	if (pipe2(pool->completion_pipe, O_CLOEXEC) != 0) {
		error_set(err, "cannot create the thread pool's pipe: %s", strerror(errno));
		free(pool);
		return nullptr;
	}
	pool->max_threads = max_threads;
	pool->max_queued = max_queued;
	STAILQ_INIT(&pool->queue);
	pool->completion_event = loop_create_event(base, pool->completion_pipe[0],
	                                           EV_READ | EV_PERSIST, on_job_completed, pool);
	event_add(pool->completion_event, nullptr);
	return pool;
}

bool
thread_pool_submit_job(struct thread_pool *pool, thread_pool_job_fn *work, thread_pool_job_fn *done,
                       void *context)
{
	if (pool->queued_count >= pool->max_queued)
		return false;
	struct pool_job *job = memory_calloc(sizeof(*job));
	*job = (struct pool_job){.work = work,
	                         .done = done,
	                         .context = context,
	                         .completion_fd = pool->completion_pipe[1]};
	STAILQ_INSERT_TAIL(&pool->queue, job, link);
	pool->queued_count++;
	start_jobs(pool);
	return true;
}

bool
thread_pool_is_idle(const struct thread_pool *pool)
{
	return pool->running_count == 0;
}

void
thread_pool_free(struct thread_pool *pool)
{
	if (!pool)
		return;
	while (pool->running_count > 0)
		on_job_completed(pool->completion_pipe[0], EV_READ, pool);
	event_free(pool->completion_event);
	close(pool->completion_pipe[0]);
	close(pool->completion_pipe[1]);
	free(pool);
}
