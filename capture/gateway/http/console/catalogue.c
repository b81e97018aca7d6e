#include "capture/gateway/http/console/catalogue.h"

#include "capture/catalogue/search_terms.h"
#include "capture/gateway/http/console/connection.h"
#include "capture/gateway/web/catalogue_service.h"
#include "capture/gateway/web/html.h"

static void
append_search_form(struct buffer *out, const struct request_context *request, const json_t *summary)
{
	const char *query = request_get_field(request, "q"),
	           *requested = request_get_field(request, "category");
	struct bytes selected =
	    bytes_from_string(requested ? catalogue_find_category(requested) : nullptr);
	const json_t *category;
	size_t i;

	html_format(out,
	            "<form class=search action=\"/catalogue\"><input type=search name=q "
	            "value=\"%s\" aria-label=Search placeholder=\"something for tracking "
	            "bugs\"><select name=category aria-label=Category>"
	            "<option value=\"\">All categories",
	            query ? query : "");
	json_array_foreach (json_object_get(summary, "categories"), i, category) {
		const char *name = row_get_text(category, "name");

		html_format(out, "<option value=\"%s\"%s>%s", name,
		            bytes_equal_string(selected, name) ? " selected" : "", name);
		buffer_printf(out, " (%lld)", (long long)row_get_int(category, "entries"));
	}
	html_format(out, "</select><button class=primary>Search</button></form>");
}

static void
append_install_form(struct buffer *out, struct request_context *request, const json_t *entry)
{
	struct bytes kind = row_get_bytes(entry, "credential");
	bool needs_secret =
	    bytes_equal_string(kind, "bearer") || bytes_equal_string(kind, "header");

	html_open_form(out, request, "/catalogue", nullptr);
	html_format(out, "<input type=hidden name=entry value=\"%s\">",
	            request_percent_encode(request, row_get_text(entry, "name")));
	if (needs_secret)
		html_format(
		    out,
		    "<label class=field>%s, which will be sent to %s"
		    "<input type=password name=secret autocomplete=new-password required></label>",
		    row_get_text(entry, "header") ? row_get_text(entry, "header") : "Token",
		    row_get_text(entry, "host"));
	html_format(out, "<button>Install</button>");
	if (bytes_equal_string(kind, "unknown"))
		html_format(
		    out, "<button name=oauth2 value=yes>Install, and sign in with OAuth</button>");
	html_format(out, "</form>");
}

static void
append_entry(struct buffer *out, struct request_context *request, const json_t *entry)
{
	html_format(
	    out,
	    "<section class=\"card entry\"><h3><bdi>%s</bdi> <span class=\"badge %s\">%s</span>",
	    row_get_text(entry, "title"),
	    bytes_equal_string(row_get_bytes(entry, "badge"), "own-domain") ? "success" : "",
	    row_get_text(entry, "badge"));
	if (bytes_equal_string(row_get_bytes(entry, "status"), "deprecated"))
		html_format(out, " <span class=\"badge warning\">deprecated</span>");
	html_format(out,
	            "</h3><p><bdi>%s</bdi></p><p class=muted><strong>%s</strong> &middot; %s "
	            "&middot; <code>%s</code><br>%s</p>",
	            row_get_text(entry, "description"), row_get_text(entry, "host"),
	            row_get_text(entry, "category"), row_get_text(entry, "name"),
	            row_get_text(entry, "badge_text"));
	if (row_get_text(entry, "unusable"))
		html_format(out, "<p class=\"notice warning\">%s</p>",
		            row_get_text(entry, "unusable"));
	else
		append_install_form(out, request, entry);
	html_format(out, "</section>");
}

static void
append_next_page_link(struct buffer *out, const struct request_context *request,
                      const json_t *results)
{
	uint64_t next_offset = 0;
	[[gnu::cleanup(buffer_free)]] struct buffer url = {};
	struct api_error ignored;

	if (!member_parse_number(request->fields, "offset", 0, INT32_MAX, &next_offset, &ignored))
		return;
	next_offset += json_array_size(json_object_get(results, "entries"));
	if ((int64_t)next_offset >= row_get_int(results, "total"))
		return;
	buffer_printf(&url, "/catalogue?offset=%llu", (unsigned long long)next_offset);
	url_append_param(&url, "q", request_get_field(request, "q"));
	url_append_param(&url, "category", request_get_field(request, "category"));
	html_format(out, "<a class=button href=\"%s\">Next page</a>", buffer_get_string(&url));
}

static bool
search_catalogue(struct background_job *job)
{
	json_t *results = catalogue_service_search(job);

	if (results)
		json_object_set_new(results, "summary",
		                    catalogue_get_summary(job->request->server->job_catalogue));
	job->result = results;
	return results != nullptr;
}

static void
send_results_page(struct background_job *job)
{
	const json_t *results = job->result, *summary = json_object_get(results, "summary"), *entry;
	struct request_context *request = job->request;
	struct buffer content = {};
	size_t i;

	if (!job->succeeded) {
		html_send_error(request, &job->api_err);
		return;
	}
	html_format(&content,
	            "<h1>Catalogue</h1><p>Remote servers from the MCP registry, as described by "
	            "their publishers. A badge identifies the publisher and does not mean that the "
	            "server is safe. Installing a server enables none of its tools.</p>");
	append_search_form(&content, request, summary);
	if (row_get_int(summary, "entries") == 0)
		html_format(&content, "<p class=empty>The catalogue is empty. Download it with "
		                      "<code>ardyn-capture catalogue sync</code>.</p>");
	else
		buffer_printf(&content, "<p class=muted role=status>%lld found</p>",
		              (long long)row_get_int(results, "total"));
	json_array_foreach (json_object_get(results, "entries"), i, entry)
		append_entry(&content, request, entry);
	append_next_page_link(&content, request, results);
	html_send_page(request, 200, "Catalogue", PAGE_STANDARD, &content);
}

void
console_show_catalogue(struct request_context *request)
{
	struct api_error api_err;

	if (request_read_query(request, &api_err))
		background_job_start(
		    (struct background_job){.queue = JOB_QUEUE_CATALOGUE,
		                            .run = search_catalogue,
		                            .on_done = send_results_page,
		                            .request = request,
		                            .params = json_incref(request->fields)});
	else
		html_send_error(request, &api_err);
}

static void
on_installed(void *request, json_t *connection, const struct api_error *api_err)
{
	if (connection)
		console_redirect_to_connection(request, row_get_text(connection, "id"));
	else
		html_send_error(request, api_err);
}

void
console_install_entry(struct request_context *request)
{
	const char *entry = request_get_field(request, "entry");
	json_auto_t *options =
	    json_pack("{s:s*, s:b}", "secret", request_get_field(request, "secret"), "oauth2",
	              request_get_field(request, "oauth2") != nullptr);

	catalogue_service_install(
	    request,
	    request_percent_decode(request, bytes_from_string(entry ? entry : ""), false).ptr,
	    options, on_installed);
}
