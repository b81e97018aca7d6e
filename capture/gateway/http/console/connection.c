#include "capture/gateway/http/console/connection.h"

#include "capture/gateway/http/console/home.h"
#include "capture/gateway/model/capabilities.h"
#include "capture/gateway/model/connection.h"
#include "capture/gateway/service/admin.h"
#include "capture/gateway/service/discovery.h"
#include "capture/gateway/service/registry.h"
#include "capture/gateway/upstream/upstream_oauth.h"
#include "capture/gateway/web/html.h"
#include "formats/json/json_writer.h"

static struct connection *
find_connection(struct request_context *request)
{
	return connection_find(request->gateway, &request->actor, request->path_param);
}

static struct bytes
get_description(struct bytes descriptor, struct arena *arena)
{
	struct bytes text = span_decode_string(descriptor_parse(descriptor).description, arena);

	return text.ptr ? text : BYTES("");
}

/* Pretty-prints the pinned members of `descriptor`, except the separately shown description. */
static void
format_pinned_members(struct buffer *out, struct bytes descriptor)
{
	[[gnu::cleanup(buffer_free)]] struct buffer members = {};

	buffer_append_char(&members, '{');
	json_copy_members_except(&members, span_from_json(descriptor),
	                         NAMES("description", "_meta", "icons"));
	buffer_append_char(&members, '}');
	html_indent_json(out, buffer_get_bytes(&members));
}

static void
append_descriptor(struct buffer *out, struct bytes descriptor, struct bytes previous)
{
	[[gnu::cleanup(buffer_free)]] struct buffer new_json = {}, old_json = {};
	[[gnu::cleanup(arena_free)]] struct arena arena = {};
	struct bytes description = get_description(descriptor, &arena);

	html_format(out, "<p class=description>");
	html_append_diff(out, previous.ptr ? get_description(previous, &arena) : description,
	                 description, DIFF_BY_WORD);
	format_pinned_members(&new_json, descriptor);
	if (previous.ptr)
		format_pinned_members(&old_json, previous);
	else
		buffer_append(&old_json, buffer_get_bytes(&new_json));
	buffer_append_string(
	    out, bytes_equal(buffer_get_bytes(&new_json), buffer_get_bytes(&old_json))
	             ? "</p><details><summary>Arguments and hints</summary><pre>"
	             : "</p><details open><summary>Arguments and hints (changed)</summary><pre>");
	html_append_diff(out, buffer_get_bytes(&old_json), buffer_get_bytes(&new_json),
	                 DIFF_BY_LINE);
	html_format(out, "</pre></details>");
}

/* Keeps the current value's button, disabled, so that no other button moves under the pointer. */
static void
append_setting_button(struct buffer *out, const char *name, const char *value, const char *label,
                      bool is_current)
{
	html_format(out, "<button name=%s value=%s%s>%s</button>", name, value,
	            is_current ? " disabled" : "", label);
}

static void
append_review_form(struct buffer *out, struct request_context *request, const json_t *row)
{
	struct bytes effect_class = row_get_bytes(row, "effect_class");

	html_open_form(out, request, "/connections/*/review", row_get_text(row, "connection"));
	html_format(out, "<input type=hidden name=capability value=\"%s\">",
	            request_percent_encode(request, row_get_text(row, "id")));
	append_setting_button(out, "effect_class", "read", "Enable as read",
	                      bytes_equal_string(effect_class, "read"));
	append_setting_button(out, "effect_class", "write", "Enable as write",
	                      bytes_equal_string(effect_class, "write"));
	append_setting_button(out, "effect_class", "none", "Disable", !effect_class.ptr);
	html_format(out, "</form>");
}

static void
append_tool(struct buffer *out, struct request_context *request, const json_t *row, bool may_manage)
{
	html_format(out, "<section class=\"card tool\"><h3><code>%s</code> ",
	            row_get_text(row, "tool"));
	if (row_get_text(row, "effect_class"))
		html_format(out, "<span class=\"badge success\">enabled as %s</span>",
		            row_get_text(row, "effect_class"));
	else if (bytes_equal_string(row_get_bytes(row, "state"), "discovered"))
		html_format(out, "<span class=\"badge warning\">%s, to review</span>",
		            row_get_text(row, "previous") ? "changed" : "new");
	else
		html_format(out, "<span class=badge>%s</span>", row_get_text(row, "state"));
	html_format(out, "</h3>");
	append_descriptor(out, row_get_bytes(row, "descriptor"), row_get_bytes(row, "previous"));
	if (may_manage)
		append_review_form(out, request, row);
	html_format(out, "</section>");
}

static void
append_tools(struct buffer *out, struct request_context *request,
             const struct connection *connection, bool may_manage)
{
	json_auto_t *rows = capabilities_list(connection, &request->actor, nullptr);
	size_t i, count = 0;
	const json_t *row;

	html_format(out, "<h2>Tools</h2>");
	if (may_manage)
		html_format(out, "<p class=muted>Descriptions and hints come from the server and "
		                 "are not verified. Choose \"Enable as read\" only if you know "
		                 "that the tool modifies no data.</p>");
	json_array_foreach (rows, i, row)
		if (!bytes_equal_string(row_get_bytes(row, "state"), "superseded")) {
			append_tool(out, request, row, may_manage);
			count++;
		}
	if (count == 0)
		html_format(out, "<p class=empty>%s</p>",
		            may_manage ? "No tools have been discovered. Discovery lists the tools "
		                         "without calling any."
		                       : "No tools are enabled.");
}

static void
append_actions(struct buffer *out, struct request_context *request,
               const struct connection *connection)
{
	html_open_form(out, request, "/connections/*/discover", connection->id);
	html_format(out, "<button class=primary>Discover tools</button></form>");
	html_open_form(out, request, "/connections/*/visibility", connection->id);
	append_setting_button(out, "visibility", "private", "Make private", !connection->is_shared);
	append_setting_button(out, "visibility", "shared", "Share with all users",
	                      connection->is_shared);
	html_format(out, "</form>");
}

void
console_show_connection(struct request_context *request)
{
	const struct connection *connection = find_connection(request);
	struct buffer content = {};
	struct api_error api_err;

	if (!connection_check_active(connection, &api_err)) {
		html_send_error(request, &api_err);
		return;
	}
	json_auto_t *details = connection_describe(connection, &request->actor);
	const char *manager = row_get_text(details, "manager");
	bool may_manage = connection_may_manage(connection, &request->actor);

	html_format(&content, "<h1>%s ", connection->name);
	console_append_health(&content, details);
	html_format(&content, "</h1><p class=muted>%s &middot; %s &middot; managed by %s</p>",
	            connection->origin, row_get_text(details, "visibility"),
	            manager ? manager : "the admins");
	if (row_get_text(details, "health_detail"))
		html_format(&content, "<p class=\"notice warning\">%s</p>",
		            row_get_text(details, "health_detail"));
	html_format(&content, "<div class=actions>");
	if (connection_uses_oauth(connection) && connection_may_use(connection, &request->actor))
		html_format(&content, "<a class=button href=\"/connections/%s/connect\">%s</a>",
		            connection->id,
		            json_is_null(json_object_get(details, "credential"))
		                ? "Sign in to this server"
		                : "Sign in again");
	if (may_manage)
		append_actions(&content, request, connection);
	html_format(&content, "</div>");
	append_tools(&content, request, connection, may_manage);
	html_send_page(request, 200, connection->name, PAGE_STANDARD, &content);
}

void
console_redirect_to_connection(struct request_context *request, const char *id)
{
	AUTO_FREE char *location = memory_printf("/connections/%s", id);

	request_send_redirect(request, location);
}

static void
send_result(void *context, json_t *result, const struct api_error *api_err)
{
	struct request_context *request = context;

	if (result)
		console_redirect_to_connection(request, request->path_param.ptr);
	else
		html_send_error(request, api_err);
}

void
console_discover_tools(struct request_context *request)
{
	discovery_run(find_connection(request), &request->actor, send_result, request);
}

void
console_review_tool(struct request_context *request)
{
	const char *id = request_get_field(request, "capability"),
	           *effect = request_get_field(request, "effect_class");
	struct api_error api_err;
	json_auto_t *row = capability_review(
	    request->gateway, &request->actor,
	    request_percent_decode(request, bytes_from_string(id ? id : ""), false),
	    bytes_equal_string(bytes_from_string(effect), "none") ? nullptr
	    : effect                                              ? effect
	                                                          : "",
	    &api_err);

	send_result(request, row, &api_err);
}

void
console_set_visibility(struct request_context *request)
{
	struct api_error api_err;
	bool is_shared;
	bool changed =
	    visibility_parse(json_object_get(request->fields, "visibility"), &is_shared,
	                     &api_err) &&
	    connection_set_shared(find_connection(request), &request->actor, is_shared, &api_err);

	send_result(request, changed ? json_true() : nullptr, &api_err);
}
