/*
 * Runs request work on worker threads when its duration grows with the size of the stored or
 * uploaded data. Each queue has one thread and its own database connections.
 */
#ifndef CAPTURE_GATEWAY_WEB_BACKGROUND_JOBS_H
#define CAPTURE_GATEWAY_WEB_BACKGROUND_JOBS_H

#include "capture/gateway/web/request_context.h"
#include "formats/keys/trust_file.h"

struct background_job {
	enum job_queue queue;
	/*
	 * Runs on the worker thread and must not modify `request`. On failure, sets `api_err` and
	 * returns false.
	 */
	bool (*run)(struct background_job *job);
	/*
	 * Runs on the event loop, possibly before background_job_start() returns. May take
	 * ownership of `output`.
	 */
	void (*on_done)(struct background_job *job);
	struct request_context *request; /* must stay valid until on_done runs */
	void *context;
	json_t *params;                 /* owned; may be nullptr */
	struct bytes input;             /* borrowed until on_done runs */
	struct database *receipt_index; /* used by search jobs */
	struct trust_store keys;        /* owned; used by verify jobs */

	bool succeeded;
	json_t *result; /* owned; may be nullptr */
	struct buffer output;
	struct api_error api_err;
};

[[nodiscard]] bool background_jobs_init(struct gateway_server *server, struct error *err);
/* Completes all pending jobs, then frees the queues and their database connections. */
void background_jobs_shutdown(struct gateway_server *server);

/*
 * Copies `prototype` and enqueues it on prototype.queue. If that queue is full, `run` is skipped
 * and `on_done` runs immediately with the error "unavailable".
 */
void background_job_start(struct background_job prototype);
/* Appends `value` to job->output and takes ownership of it. Returns false if it is nullptr. */
bool background_job_append_json(struct background_job *job, json_t *value);
/* An on_done callback that sends job->output as JSON, or job->api_err if the job failed. */
void background_job_send_response(struct background_job *job);

#endif
