#include "capture/gateway/web/background_jobs.h"

#include "capture/catalogue/catalogue.h"
#include "capture/transport/thread_pool.h"

/* Uploads need no authentication, and each queued one keeps its body in memory. */
static constexpr size_t QUEUED_UPLOADS_MAX = 8;

static const char *const queue_names[JOB_QUEUE_NONE] = {
    [JOB_QUEUE_SEARCH] = "search",       [JOB_QUEUE_EXPORT] = "export",
    [JOB_QUEUE_VERIFY] = "verify",       [JOB_QUEUE_PROMPTS] = "prompts",
    [JOB_QUEUE_CATALOGUE] = "catalogue", [JOB_QUEUE_SYNC] = "sync",
};

static size_t
get_queue_limit(enum job_queue queue)
{
	return queue == JOB_QUEUE_VERIFY ? QUEUED_UPLOADS_MAX : HTTP_CONNECTIONS_MAX;
}

bool
background_jobs_init(struct gateway_server *server, struct error *err)
{
	const char *directory = server->gateway->state.directory;

	for (enum job_queue queue = 0; queue < JOB_QUEUE_NONE; queue++) {
		server->job_queues[queue] =
		    thread_pool_new(server->gateway->base, 1, get_queue_limit(queue), err);
		if (!server->job_queues[queue])
			return false;
	}
	if (!state_open(&server->job_state, directory, err))
		return false;
	server->job_catalogue = catalogue_open(directory, err);
	return server->job_catalogue != nullptr;
}

void
background_jobs_shutdown(struct gateway_server *server)
{
	for (enum job_queue queue = 0; queue < JOB_QUEUE_NONE; queue++)
		thread_pool_free(server->job_queues[queue]);
	catalogue_close(server->job_catalogue);
	state_close(&server->job_state);
}

static void
run_job(void *context)
{
	struct background_job *job = context;

	job->succeeded = job->run(job);
}

static void
finish_job(void *context)
{
	struct background_job *job = context;

	job->on_done(job);
	json_decref(job->params);
	json_decref(job->result);
	trust_store_free(&job->keys);
	buffer_free(&job->output);
	free(job);
}

void
background_job_start(struct background_job prototype)
{
	struct background_job *job = memory_calloc(sizeof(*job));

	*job = prototype;
	if (job->queue == JOB_QUEUE_NONE) {
		run_job(job);
		finish_job(job);
	} else if (!thread_pool_submit_job(job->request->server->job_queues[job->queue], run_job,
	                                   finish_job, job)) {
		API_FAIL(&job->api_err, UNAVAILABLE,
		         "job queue \"%s\" is full (limit %zu); retry after 1 s",
		         queue_names[job->queue], get_queue_limit(job->queue));
		job->api_err.retry_after_s = 1;
		finish_job(job);
	}
}

bool
background_job_append_json(struct background_job *job, json_t *value)
{
	bool has_value = value != nullptr;

	if (has_value)
		jansson_append(&job->output, value, JSON_COMPACT);
	return has_value;
}

void
background_job_send_response(struct background_job *job)
{
	if (!job->succeeded) {
		request_send_error(job->request, &job->api_err);
		return;
	}
	/* request_send_json_text() appends a newline, which a receipt or report already has. */
	job->output.len -= bytes_ends_with_nocase(buffer_get_bytes(&job->output), "\n");
	request_send_json_text(job->request, 200, &job->output);
}
