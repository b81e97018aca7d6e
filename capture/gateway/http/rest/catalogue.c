#include "capture/gateway/http/rest/catalogue.h"

#include "capture/catalogue/manual_edits.h"
#include "capture/gateway/http/rest/connections.h"
#include "capture/gateway/web/catalogue_service.h"
#include "formats/json/json_writer.h"

/* Writes also run as jobs, because they block while any process commits a catalogue sync. */
static void
start_catalogue_job(struct request_context *request, bool (*run)(struct background_job *job))
{
	background_job_start((struct background_job){.queue = JOB_QUEUE_CATALOGUE,
	                                             .run = run,
	                                             .on_done = background_job_send_response,
	                                             .request = request,
	                                             .params = json_incref(request->fields),
	                                             .api_err.code = API_ERROR_INVALID_REQUEST});
}

void
rest_search_catalogue(struct request_context *request)
{
	struct api_error api_err;

	if (request_read_query(request, &api_err))
		start_catalogue_job(request, catalogue_service_write_search);
	else
		request_send_error(request, &api_err);
}

static bool
write_summary(struct background_job *job)
{
	return background_job_append_json(
	    job, catalogue_get_summary(job->request->server->job_catalogue));
}

void
rest_get_catalogue_summary(struct request_context *request)
{
	start_catalogue_job(request, write_summary);
}

void
rest_get_entry(struct request_context *request)
{
	struct api_error api_err;

	request_send_result(request,
	                    catalogue_service_get_entry(request->server->catalogue,
	                                                request->path_param.ptr, &api_err),
	                    &api_err);
}

void
rest_install_entry(struct request_context *request)
{
	struct api_error api_err;

	if (request_read_json(request, &api_err) &&
	    members_check_allowed(request->fields, "the request", "name, secret, oauth2",
	                          &api_err) &&
	    member_check_type(request->fields, "name", JSON_STRING, &api_err) &&
	    member_check_type(request->fields, "secret", JSON_STRING, &api_err) &&
	    member_check_type(request->fields, "oauth2", JSON_TRUE, &api_err))
		catalogue_service_install(request, request->path_param.ptr, request->fields,
		                          rest_on_registered);
	else
		request_send_error(request, &api_err);
}

bool
rest_read_catalogue_change(struct request_context *request, struct api_error *api_err)
{
	return (request->actor.is_admin ||
	        API_FAIL(api_err, FORBIDDEN, "only an admin may change the catalogue")) &&
	       request_read_json(request, api_err);
}

static bool
put_entry(struct background_job *job)
{
	struct catalogue *catalogue = job->request->server->job_catalogue;
	const char *name = job->request->path_param.ptr;
	json_auto_t *existing = catalogue_get_entry(catalogue, name);

	return (existing ? catalogue_edit : catalogue_add)(catalogue, name, job->params,
	                                                   &job->api_err.error) &&
	       background_job_append_json(
	           job, catalogue_service_get_entry(catalogue, name, &job->api_err));
}

void
rest_put_entry(struct request_context *request)
{
	struct api_error api_err;

	if (rest_read_catalogue_change(request, &api_err))
		start_catalogue_job(request, put_entry);
	else
		request_send_error(request, &api_err);
}

static bool
delete_entry(struct background_job *job)
{
	struct catalogue *catalogue = job->request->server->job_catalogue;
	const char *name = job->request->path_param.ptr;

	return background_job_append_json(
	           job, catalogue_service_get_entry(catalogue, name, &job->api_err)) &&
	       catalogue_remove(catalogue, name, &job->api_err.error);
}

void
rest_delete_entry(struct request_context *request)
{
	struct api_error api_err;

	if (rest_read_catalogue_change(request, &api_err))
		start_catalogue_job(request, delete_entry);
	else
		request_send_error(request, &api_err);
}
