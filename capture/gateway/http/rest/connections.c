#include "capture/gateway/http/rest/connections.h"

#include "capture/gateway/model/credentials.h"
#include "capture/gateway/service/admin.h"
#include "capture/gateway/service/discovery.h"
#include "capture/gateway/service/registration.h"
#include "capture/gateway/service/registry.h"
#include "capture/gateway/upstream/upstream_oauth.h"
#include "capture/gateway/web/list_stream.h"
#include "formats/json/json_writer.h"

static struct connection *
find_connection(struct request_context *request)
{
	return connection_find(request->gateway, &request->actor, request->path_param);
}

static json_t *
describe_connection(const struct request_context *request, const struct connection *connection)
{
	json_t *description = connection_describe(connection, &request->actor);

	if (connection_uses_oauth(connection))
		json_object_set_new(
		    description, "connect_url",
		    json_sprintf("%s/connections/%s/connect", request->origin, connection->id));
	return description;
}

static void
send_connection(struct request_context *request, bool succeeded, const struct api_error *api_err)
{
	request_send_result(
	    request, succeeded ? describe_connection(request, find_connection(request)) : nullptr,
	    api_err);
}

void
rest_on_registered(void *context, json_t *connection, const struct api_error *api_err)
{
	struct request_context *request = context;

	if (!connection) {
		request_send_error(request, api_err);
		return;
	}
	AUTO_FREE char *location =
	    memory_printf("/v1/connections/%s", row_get_text(connection, "id"));
	http_add_response_header(request->http, "Location", location);
	request_send_json(
	    request, 201,
	    describe_connection(request, connection_find(request->gateway, &request->actor,
	                                                 row_get_bytes(connection, "id"))));
}

void
rest_register_connection(struct request_context *request)
{
	struct api_error api_err;

	if (request_read_json(request, &api_err))
		connection_register(request->gateway, &request->actor, request->fields,
		                    rest_on_registered, request);
	else
		request_send_error(request, &api_err);
}

static void
append_connection(void *request, const struct connection *connection, struct buffer *out)
{
	if (!connection) {
		buffer_append_string(out, "]}");
		return;
	}
	json_write_separator(out);
	jansson_append(out, describe_connection(request, connection), JSON_COMPACT);
}

void
rest_list_connections(struct request_context *request)
{
	struct buffer prefix = {};

	buffer_append_string(&prefix, "{\"connections\":[");
	list_stream_send(request, &prefix, append_connection, request);
}

void
rest_get_connection(struct request_context *request)
{
	struct api_error api_err;

	send_connection(request,
	                find_connection(request) || connection_check_active(nullptr, &api_err),
	                &api_err);
}

void
rest_update_connection(struct request_context *request)
{
	struct api_error api_err;
	bool is_shared;

	send_connection(
	    request,
	    request_read_json(request, &api_err) &&
	        members_check_allowed(request->fields, "the request", "visibility", &api_err) &&
	        visibility_parse(json_object_get(request->fields, "visibility"), &is_shared,
	                         &api_err) &&
	        connection_set_shared(find_connection(request), &request->actor, is_shared,
	                              &api_err),
	    &api_err);
}

static void
on_discovered(void *request, json_t *result, const struct api_error *api_err)
{
	request_send_result(request, json_incref(result), api_err);
}

void
rest_discover_tools(struct request_context *request)
{
	discovery_run(find_connection(request), &request->actor, on_discovered, request);
}

void
rest_revoke_connection(struct request_context *request)
{
	struct api_error api_err;

	send_connection(request,
	                connection_revoke(find_connection(request), &request->actor, &api_err),
	                &api_err);
}

void
rest_set_credential(struct request_context *request)
{
	struct api_error api_err;

	send_connection(request,
	                request_read_json(request, &api_err) &&
	                    credential_check(request->fields, &api_err) &&
	                    credential_set(find_connection(request), &request->actor,
	                                   request->fields, &api_err),
	                &api_err);
}

void
rest_delete_credential(struct request_context *request)
{
	struct api_error api_err;

	send_connection(
	    request, credential_set(find_connection(request), &request->actor, nullptr, &api_err),
	    &api_err);
}
