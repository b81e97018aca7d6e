#include "capture/gateway/http/rest/sync.h"

#include "capture/catalogue/sync.h"
#include "capture/gateway/http/rest/catalogue.h"
#include "capture/gateway/web/background_jobs.h"
#include "formats/json/json_writer.h"

static constexpr int64_t CANCEL_POLL_INTERVAL_US = SECOND_US / 20;

struct sync_job {
	struct background_job *job;
	struct event_base *base;
	struct catalogue_sync *sync; /* nullptr once the sync has finished */
};

static bool
fail_sync(struct background_job *job, const char *failure)
{
	return API_FAIL(&job->api_err, SERVER_ERROR,
	                "sync failed, and the catalogue is unchanged: %s", failure);
}

static void
on_synced(void *context, const struct sync_counts *counts, const char *failure)
{
	struct sync_job *sync_job = context;

	sync_job->sync = nullptr;
	event_base_loopbreak(sync_job->base);
	if (failure)
		fail_sync(sync_job->job, failure);
	else
		background_job_append_json(
		    sync_job->job, json_pack("{s:I, s:I, s:I, s:I, s:I, s:b}", "pages",
		                             (json_int_t)counts->page_count, "stored",
		                             (json_int_t)counts->stored_count, "removed",
		                             (json_int_t)counts->removed_count, "package_only",
		                             (json_int_t)counts->package_only_count, "malformed",
		                             (json_int_t)counts->malformed_count, "incremental",
		                             counts->is_incremental));
}

static void
run_sync_loop(struct sync_job *sync_job, struct http_client *http, struct catalogue *catalogue)
{
	static const struct sync_events events = {.done = on_synced};
	struct background_job *job = sync_job->job;
	const char *registry_url = row_get_text(job->params, "from");

	job->api_err.code = API_ERROR_INVALID_REQUEST;
	sync_job->sync = sync_start(sync_job->base, http, catalogue,
	                            registry_url ? registry_url : SYNC_DEFAULT_REGISTRY,
	                            json_is_true(json_object_get(job->params, "full")), &events,
	                            sync_job, &job->api_err.error);
	while (sync_job->sync && job->request->server->is_syncing) {
		event_base_loopexit(sync_job->base,
		                    &(struct timeval){.tv_usec = CANCEL_POLL_INTERVAL_US});
		event_base_dispatch(sync_job->base);
	}
	if (sync_job->sync)
		fail_sync(job, "the gateway is stopping");
	sync_cancel(sync_job->sync);
}

/* Runs the sync on its own event loop, with the gateway's address filter. */
static bool
run_sync(struct background_job *job)
{
	const struct gateway *gateway = job->request->gateway;
	struct http_client_options client_options = {.ca_file = gateway->options->ca_file,
	                                             .may_connect = address_is_allowed,
	                                             .context =
	                                                 &gateway->options->allowed_networks};
	struct error err;
	struct sync_job sync_job = {.job = job, .base = loop_new(LOOP_MANY_SOCKETS, &err)};
	struct http_client *http =
	    sync_job.base ? http_client_new(sync_job.base, &client_options, &err) : nullptr;
	struct catalogue *catalogue =
	    http ? catalogue_open(gateway->state.directory, &err) : nullptr;

	if (catalogue)
		run_sync_loop(&sync_job, http, catalogue);
	else
		fail_sync(job, err.message);
	catalogue_close(catalogue);
	http_client_free(http);
	if (sync_job.base)
		event_base_free(sync_job.base);
	return job->output.len > 0;
}

static void
on_sync_job_done(struct background_job *job)
{
	job->request->server->is_syncing = false;
	background_job_send_response(job);
}

static bool
check_sync_request(struct request_context *request, struct api_error *api_err)
{
	return rest_read_catalogue_change(request, api_err) &&
	       members_check_allowed(request->fields, "the request", "from, full", api_err) &&
	       member_check_type(request->fields, "from", JSON_STRING, api_err) &&
	       member_check_type(request->fields, "full", JSON_TRUE, api_err) &&
	       (!request->server->is_syncing ||
	        API_FAIL(api_err, UNAVAILABLE, "a catalogue sync is already in progress"));
}

void
rest_sync_catalogue(struct request_context *request)
{
	struct api_error api_err;

	if (!check_sync_request(request, &api_err)) {
		request_send_error(request, &api_err);
		return;
	}
	request->server->is_syncing = true;
	background_job_start((struct background_job){.queue = JOB_QUEUE_SYNC,
	                                             .run = run_sync,
	                                             .on_done = on_sync_job_done,
	                                             .request = request,
	                                             .params = json_incref(request->fields)});
}

void
rest_cancel_sync(struct gateway_server *server)
{
	server->is_syncing = false;
}
