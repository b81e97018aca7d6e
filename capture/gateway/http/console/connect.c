#include "capture/gateway/http/console/connect.h"

#include "capture/gateway/http/console/connection.h"
#include "capture/gateway/model/connection.h"
#include "capture/gateway/service/oauth_login.h"
#include "capture/gateway/upstream/upstream_oauth.h"
#include "capture/gateway/web/html.h"

/* Asks for confirmation, so that a link alone cannot redirect to a site chosen by another user. */
void
console_show_upstream_login(struct request_context *request)
{
	const struct connection *connection =
	    connection_find(request->gateway, &request->actor, request->path_param);
	struct buffer content = {};
	struct api_error api_err;

	if (!connection_check_active(connection, &api_err)) {
		html_send_error(request, &api_err);
		return;
	}
	html_format(&content,
	            "<h1>Sign in to %s</h1><section class=card><p>You will be redirected to the "
	            "sign-in page of <strong>%s</strong>. The gateway stores the resulting tokens "
	            "and uses them for calls made by <strong>%s</strong>.</p>",
	            connection->name, connection->origin, actor_get_name(&request->actor));
	html_open_form(&content, request, "/connections/*/connect", connection->id);
	html_format(&content, "<button class=primary>Continue</button></form></section>");
	html_send_page(request, 200, "Connect", PAGE_NARROW, &content);
}

static void
on_login_started(void *request, json_t *url, const struct api_error *api_err)
{
	if (url)
		request_send_redirect(request, json_string_value(url));
	else
		html_send_error(request, api_err);
}

void
console_start_upstream_login(struct request_context *request)
{
	AUTO_FREE char *callback_url = memory_printf("%s/oauth/callback", request->origin);

	upstream_oauth_begin_login(
	    connection_find(request->gateway, &request->actor, request->path_param),
	    &request->actor, callback_url, on_login_started, request);
}

static void
on_login_finished(void *request, json_t *id, const struct api_error *api_err)
{
	if (id)
		console_redirect_to_connection(request, json_string_value(id));
	else
		html_send_error(request, api_err);
}

void
console_finish_upstream_login(struct request_context *request)
{
	upstream_oauth_finish_login(request->gateway, &request->actor,
	                            http_get_query(request->http), on_login_finished, request);
}
