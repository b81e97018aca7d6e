#include "capture/gateway/http/console/home.h"

#include "capture/gateway/http/auth/consents.h"
#include "capture/gateway/http/auth/scopes.h"
#include "capture/gateway/model/capabilities.h"
#include "capture/gateway/model/connection.h"
#include "capture/gateway/service/registry.h"
#include "capture/gateway/web/html.h"

void
console_append_health(struct buffer *out, const json_t *connection)
{
	const char *health = row_get_text(connection, "health");

	if (bytes_equal_string(row_get_bytes(connection, "state"), "revoked"))
		html_format(out, "<span class=badge>revoked</span>");
	else
		html_format(out, "<span class=\"badge %s\">%s</span>",
		            strcmp(health, "connected") == 0 ? "success" : "error", health);
}

static void
append_connection(struct buffer *out, const struct request_context *request,
                  const struct connection *connection)
{
	json_auto_t *details = connection_describe(connection, &request->actor);
	int64_t unreviewed_count = connection_may_manage(connection, &request->actor)
	                               ? capabilities_count_unreviewed(connection)
	                               : 0;

	html_format(out,
	            "<tr><td><a href=\"/connections/%s\">%s</a><br><span class=muted>%s</span><td>",
	            connection->id, connection->name, connection->origin);
	console_append_health(out, details);
	html_format(out, "<td>%s<td>", row_get_text(details, "visibility"));
	buffer_printf(out, "%zu enabled", connection->enabled_capabilities.count);
	if (unreviewed_count > 0)
		buffer_printf(out, " <span class=\"badge warning\">%lld to review</span>",
		              (long long)unreviewed_count);
}

static void
append_connections(struct buffer *out, const struct request_context *request)
{
	size_t count = 0;

	for (const struct connection *connection = map_get_first(&request->gateway->connections);
	     connection; connection = map_get_next(connection)) {
		if (connection->is_revoked || !connection_may_read(connection, &request->actor))
			continue;
		if (count++ == 0)
			html_format(
			    out, "<table "
			         "id=connections><tr><th>Server<th>Health<th>Visibility<th>Tools");
		append_connection(out, request, connection);
	}
	buffer_append_string(
	    out,
	    count ? "</table>"
	          : "<p class=empty>No server is connected yet. Install one from the <a "
	            "href=\"/catalogue\">catalogue</a>, register one with <code>POST "
	            "/v1/connections</code>, or start the gateway with <code>--config</code>.</p>");
}

static void
append_consents(struct buffer *out, struct request_context *request)
{
	json_auto_t *consents = consent_list_clients(&request->gateway->state, request->actor.id);
	const json_t *consent;
	size_t i;

	if (json_array_size(consents) == 0) {
		html_format(out, "<p class=empty>You have not authorized any clients.</p>");
		return;
	}
	html_format(out, "<table id=consents><tr><th>Client<th>Permissions<th>Authorized<th>");
	json_array_foreach (consents, i, consent) {
		html_format(out, "<tr><td>%s<td>", row_get_text(consent, "name"));
		for (const struct scope_info *scope = scope_table; scope->name; scope++)
			if (row_get_int(consent, "granted") & scope->bit)
				html_format(out, "<div>%s</div>", scope->description);
		html_format(out, "<td><time>%.*s</time><td>", (int)strlen("2027-01-31"),
		            row_get_text(consent, "created_at"));
		html_open_form(out, request, "/consents/*/withdraw",
		               row_get_text(consent, "client"));
		html_format(out, "<button>Withdraw</button></form>");
	}
	html_format(out, "</table>");
}

void
console_show_home(struct request_context *request)
{
	struct buffer content = {};

	html_format(&content,
	            "<h1>Connections</h1><p>Connect your MCP client to <code>%s/api/mcp</code>. It "
	            "can call the tools that are enabled here, and each call produces a signed "
	            "receipt in your name.</p>",
	            request->origin);
	append_connections(&content, request);
	html_format(&content, "<h2>Authorized clients</h2>");
	append_consents(&content, request);
	html_send_page(request, 200, "Connections", PAGE_STANDARD, &content);
}

void
console_withdraw_consent(struct request_context *request)
{
	struct api_error api_err;

	if (consent_withdraw(request->gateway, &request->actor, request->path_param.ptr, &api_err))
		request_send_redirect(request, "/");
	else
		html_send_error(request, &api_err);
}
