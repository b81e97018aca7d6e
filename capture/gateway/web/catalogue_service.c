#include "capture/gateway/web/catalogue_service.h"

#include "capture/catalogue/entry.h"
#include "capture/catalogue/search.h"
#include "capture/gateway/service/registration.h"
#include "formats/json/json_writer.h"

static constexpr uint64_t PAGE_SIZE_DEFAULT = 20;
static constexpr uint64_t PAGE_SIZE_MAX = 100;
static constexpr uint64_t OFFSET_MAX = 10000000;

static const char *
get_nonempty_string(const json_t *object, const char *name)
{
	return row_get_bytes(object, name).len > 0 ? row_get_text(object, name) : nullptr;
}

json_t *
catalogue_service_search(struct background_job *job)
{
	const json_t *filter = job->params;
	struct api_error *api_err = &job->api_err;
	uint64_t limit = PAGE_SIZE_DEFAULT, offset = 0;

	if (!members_check_allowed(filter, "the query", "q, category, limit, offset", api_err) ||
	    !member_parse_number(filter, "limit", 1, PAGE_SIZE_MAX, &limit, api_err) ||
	    !member_parse_number(filter, "offset", 0, OFFSET_MAX, &offset, api_err))
		return nullptr;
	struct catalogue_query query = {get_nonempty_string(filter, "q"),
	                                get_nonempty_string(filter, "category"), (int64_t)limit,
	                                (int64_t)offset};

	*api_err = (struct api_error){.code = API_ERROR_INVALID_REQUEST};
	return catalogue_search(job->request->server->job_catalogue, &query, &api_err->error);
}

bool
catalogue_service_write_search(struct background_job *job)
{
	return background_job_append_json(job, catalogue_service_search(job));
}

json_t *
catalogue_service_get_entry(struct catalogue *catalogue, const char *entry_name,
                            struct api_error *api_err)
{
	json_t *entry = catalogue_get_entry(catalogue, entry_name);

	if (!entry)
		API_FAIL(api_err, NOT_FOUND, "catalogue entry not found");
	return entry;
}

void
catalogue_service_install(struct request_context *request, const char *entry_name,
                          const json_t *options, completion_fn *on_done)
{
	struct api_error api_err = {.code = API_ERROR_INVALID_REQUEST};
	json_auto_t *entry =
	    catalogue_service_get_entry(request->server->catalogue, entry_name, &api_err);
	json_auto_t *registration =
	    entry ? catalogue_build_connection_request(
	                entry, get_nonempty_string(options, "name"),
	                get_nonempty_string(options, "secret"),
	                json_is_true(json_object_get(options, "oauth2")), &api_err.error)
	          : nullptr;

	if (registration)
		connection_register(request->gateway, &request->actor, registration, on_done,
		                    request);
	else
		on_done(request, nullptr, &api_err);
}
