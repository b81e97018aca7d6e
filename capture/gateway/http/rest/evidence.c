#include "capture/gateway/http/rest/evidence.h"

#include "capture/gateway/model/receipt_index.h"
#include "capture/gateway/model/transaction.h"
#include "capture/gateway/web/receipt_service.h"

void
rest_list_receipts(struct request_context *request)
{
	struct api_error api_err;

	if (request_read_query(request, &api_err))
		receipt_service_start_search(
		    (struct background_job){.run = receipt_service_write_search,
		                            .on_done = background_job_send_response,
		                            .request = request,
		                            .params = json_incref(request->fields)});
	else
		request_send_error(request, &api_err);
}

static void
send_attachment(struct background_job *job)
{
	AUTO_FREE char *disposition =
	    memory_printf("attachment; filename=\"%s.json\"", job->request->path_param.ptr);

	if (job->succeeded)
		http_add_response_header(job->request->http, "Content-Disposition", disposition);
	background_job_send_response(job);
}

void
rest_export_receipt(struct request_context *request)
{
	struct api_error api_err;
	json_t *location = receipt_index_locate(request->gateway->receipt_index, &request->actor,
	                                        request->path_param, &api_err);

	if (location)
		background_job_start(
		    (struct background_job){.queue = receipt_service_select_export_queue(location),
		                            .run = receipt_service_export,
		                            .on_done = send_attachment,
		                            .request = request,
		                            .params = location});
	else
		request_send_error(request, &api_err);
}

void
rest_list_keys(struct request_context *request)
{
	struct trust_store keys = receipt_service_load_keys(request->gateway);
	json_t *list = json_array();

	for (size_t i = 0; i < keys.count; i++)
		json_array_append_new(list, public_key_to_jwk(&keys.items[i].key));
	trust_store_free(&keys);
	request_send_json(request, 200, json_pack("{s:o}", "keys", list));
}

static bool
write_tokens(struct background_job *job)
{
	const struct request_context *request = job->request;
	int64_t user_filter = request->actor.is_admin ? 0 : request->actor.id;

	return background_job_append_json(
	    job,
	    json_pack("{s:o}", "tokens", tokens_list(&request->server->job_state, user_filter)));
}

void
rest_list_tokens(struct request_context *request)
{
	background_job_start((struct background_job){.queue = JOB_QUEUE_SEARCH,
	                                             .run = write_tokens,
	                                             .on_done = background_job_send_response,
	                                             .request = request});
}

void
rest_revoke_token(struct request_context *request)
{
	struct state *state = &request->gateway->state;
	const char *family = request->path_param.ptr;
	int64_t owner = token_get_family_owner(state, family);
	struct api_error api_err;

	if (!owner || (owner != request->actor.id && !request->actor.is_admin)) {
		API_FAIL(&api_err, NOT_FOUND, "token not found");
		request_send_error(request, &api_err);
	} else if (!token_revoke_family(state, family, request->actor.label, &api_err.error)) {
		api_error_set_storage_failure(&api_err);
		request_send_error(request, &api_err);
	} else {
		gateway_log_permission_events(request->gateway);
		request_send_json(request, 200,
		                  json_pack("{s:s, s:s}", "id", family, "state", "revoked"));
	}
}
