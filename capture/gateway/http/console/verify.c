#include "capture/gateway/http/console/verify.h"

#include "capture/gateway/web/html.h"
#include "capture/gateway/web/multipart.h"
#include "capture/gateway/web/receipt_service.h"
#include "formats/base/utf8.h"
#include "verify/report/messages.h"
#include "verify/rules/explain.h"

/* Limit for each section of the page: findings, SUPPORTED receipts and other receipts. */
static constexpr size_t SECTION_ITEMS_MAX = 50;

/* The page lists every file by name. */
static constexpr size_t FILES_MAX = 1000;
/* The longest name on common file systems. */
static constexpr size_t FILE_NAME_MAX_BYTES = 255;

struct html_section {
	struct buffer markup;
	size_t count;
};

struct verdict_page {
	struct sink sink;
	struct arena arena;
	struct {
		struct bytes *items;
		size_t count, capacity;
	} requests;
	struct html_section findings, not_supported, supported;
	enum verdict last_verdict;
	size_t file_count;
	struct buffer headline;
};

static const char *
get_verdict_css_class(enum verdict verdict)
{
	return verdict == VERDICT_SUPPORTED ? "success"
	       : verdict >= VERDICT_UNKNOWN ? "warning"
	                                    : "error";
}

static void
append_file_name(struct buffer *out, struct bytes name)
{
	html_format(out, "<bdi>%.*s</bdi>", BYTES_ARG(utf8_truncate(name, FILE_NAME_MAX_BYTES)));
}

/* Appends `heading` and the names of the files in the form `body`. Returns their count. */
static size_t
append_file_list(struct buffer *out, const char *heading, struct bytes body)
{
	struct multipart_reader reader = multipart_create_reader(body);
	struct multipart_file file;
	size_t file_count = 0;

	while (file_count < FILES_MAX && multipart_read_file(&reader, &file) == MULTIPART_FILE) {
		if (file_count++ == 0)
			html_format(out, "<p id=files>%s: ", heading);
		else
			html_format(out, ", ");
		append_file_name(out, file.name);
	}
	if (file_count > 0)
		html_format(out, "</p>");
	return file_count;
}

static void
on_entry(struct sink *sink, struct checked_entry *checked, const struct source_location *, bool)
{
	struct verdict_page *page = (struct verdict_page *)sink;

	if (checked->entry.record.kind != KIND_CALL)
		return;
	checked->user_data = page->requests.count;
	*LIST_APPEND(&page->requests) = arena_copy_bytes(&page->arena, checked->entry.content);
}

static void
append_field(struct buffer *out, const char *label, struct bytes value)
{
	if (value.ptr)
		html_format(out, "<dt>%s<dd>%.*s", label, BYTES_ARG(value));
}

static void
append_gap(struct bytes gap, void *out)
{
	append_field(out, "Gap", gap);
}

static void
append_message(struct buffer *out, const char *label, const struct checked_entry *checked,
               struct bytes content)
{
	html_format(out, "<h3>%s</h3>", label);
	if (content.ptr)
		html_append_json(out, content);
	else
		html_format(out, "<p class=muted>%s</p>",
		            checked && checked->is_withheld ? "Withheld." : "Not recorded.");
}

static void
append_receipt_details(struct buffer *out, const struct verdict_page *page,
                       const struct receipt *receipt)
{
	const struct record *record = receipt_get_record(receipt);

	html_format(out, "<dl>");
	append_field(out, "Server", record->server);
	append_field(out, "Tool", record->tool);
	append_field(out, "Actor", record->actor);
	append_field(out, "Time", record->time);
	append_field(out, "Operation", bytes_from_string(operation_to_string(receipt->operation)));
	append_field(out, "Reason", receipt->reason);
	receipt_for_each_gap(receipt, append_gap, out);
	html_format(out, "</dl>");
	append_message(out, "Request", receipt->call,
	               page->requests.items[receipt->call->user_data]);
	append_message(out, "Reply", receipt->outcome,
	               receipt->outcome ? receipt->outcome->entry.content : NO_BYTES);
}

static void
on_receipt(struct sink *sink, const struct receipt *receipt)
{
	struct verdict_page *page = (struct verdict_page *)sink;
	struct html_section *section =
	    receipt->verdict == VERDICT_SUPPORTED ? &page->supported : &page->not_supported;
	struct receipt_id id = receipt_format_id(receipt);
	[[gnu::cleanup(buffer_free)]] struct buffer explanation = {};
	struct buffer *out = &section->markup;

	page->last_verdict = receipt->verdict;
	if (section->count++ >= SECTION_ITEMS_MAX)
		return;
	explain_receipt(&explanation, receipt);
	html_format(out,
	            "<section class=\"card receipt\"><h2><span class=\"badge %s\">%s</span> "
	            "<code>%s</code></h2>"
	            "<p class=sentence>%s.</p>",
	            get_verdict_css_class(receipt->verdict), receipt_get_verdict_label(receipt),
	            id.text, buffer_get_string(&explanation));
	html_format(out, "<p class=\"muted source\">In ");
	append_file_name(out, receipt->location.source);
	html_format(out, "</p>");
	/* Hide altered or untrusted content, which a reader could mistake for verified data. */
	if ((receipt->classes & CLASS_FAIL) || !receipt->call)
		html_format(out, "<p class=muted>The request and reply are not shown because they "
		                 "could not be verified.</p>");
	else
		append_receipt_details(out, page, receipt);
	html_format(out, "</section>");
}

static void
on_finding(struct sink *sink, const struct finding *finding)
{
	struct html_section *section = &((struct verdict_page *)sink)->findings;

	if (section->count++ >= SECTION_ITEMS_MAX)
		return;
	html_format(&section->markup, "<p class=\"notice %s\"><code>%s</code> ",
	            finding->rule->issue_class < FIRST_ALLOWABLE_CLASS ? "error" : "warning",
	            finding->rule->code);
	if (finding->location.source.ptr) {
		append_file_name(&section->markup, finding->location.source);
		html_format(&section->markup, finding->location.line ? ", " : ": ");
	}
	if (finding->location.line)
		buffer_printf(&section->markup,
		              "line %llu: ", (unsigned long long)finding->location.line);
	html_format(&section->markup, "%s</p>", finding->message);
}

static void
on_end(struct sink *sink, const struct summary *summary)
{
	struct verdict_page *page = (struct verdict_page *)sink;
	/*
	 * The headline is a single receipt's verdict only if the file has no more severe finding.
	 */
	bool is_single = summary->receipt_count == 1 && page->file_count == 1 &&
	                 (page->findings.count == 0 || page->last_verdict <= VERDICT_UNTRUSTED);
	const char *css_class = summary->exit_status == STATUS_PASSED       ? "success"
	                        : summary->exit_status == STATUS_INCOMPLETE ? "warning"
	                                                                    : "error";
	[[gnu::cleanup(buffer_free)]] struct buffer conclusion = {};

	/* format_conclusion() would recommend command-line options, which do not apply here. */
	if (summary->exit_status == STATUS_INCOMPLETE)
		buffer_append_string(&conclusion, "The evidence is authentic, but has gaps.");
	else
		format_conclusion(&conclusion, summary);
	if (!is_single) {
		buffer_append_char(&conclusion, ' ');
		format_verdict_counts(&conclusion, summary);
		buffer_append_char(&conclusion, '.');
	}
	html_format(
	    &page->headline,
	    "<section class=\"verdict %s\" role=status><h1 id=verdict>%s</h1><p>%s</p></section>",
	    css_class,
	    is_single ? verdict_get_name(page->last_verdict) : messages_get_result(summary),
	    buffer_get_string(&conclusion));
}

static void
append_upload_form(struct buffer *out)
{
	buffer_printf(
	    out,
	    "<form method=post action=\"/verify\" enctype=multipart/form-data data-max-bytes=%zu>"
	    "<label class=drop-zone><strong>Drop receipts or logs here, or choose them</strong>"
	    "<input type=file name=file multiple required>"
	    "<span class=muted>Uncompressed, and at most %zu MiB in total. Files are not "
	    "stored.</span></label>"
	    "<button class=primary>Verify</button></form>",
	    UPLOAD_MAX_BYTES, UPLOAD_MAX_BYTES / MIB);
}

void
console_show_verify_form(struct request_context *request)
{
	struct buffer content = {};

	html_format(&content, "<div id=result><h1>Verify a receipt</h1><p>This checks that a "
	                      "receipt was signed by this gateway and has not been altered, and "
	                      "shows the recorded request and reply.</p></div>");
	append_upload_form(&content);
	html_format(&content, "<p class=muted>A receipt shows what the server replied, not that "
	                      "the tool did what it reported. To verify without trusting this "
	                      "gateway, run <code>ardyn-verify</code> offline.</p>");
	html_send_page(request, 200, "Verify", PAGE_WITH_SCRIPT, &content);
}

static void
move_section(struct buffer *out, struct html_section *section)
{
	buffer_append(out, buffer_get_bytes(&section->markup));
	if (section->count > SECTION_ITEMS_MAX)
		buffer_printf(out, "<p class=empty>%zu more not shown.</p>",
		              section->count - SECTION_ITEMS_MAX);
	buffer_free(&section->markup);
}

static bool
write_verdict_page(struct background_job *job)
{
	struct verdict_page page = {.sink = {.entry = on_entry,
	                                     .receipt = on_receipt,
	                                     .finding = on_finding,
	                                     .error = on_finding,
	                                     .end = on_end}};
	struct buffer *content = &job->output;
	[[gnu::cleanup(buffer_free)]] struct buffer file_list = {};

	page.file_count = append_file_list(&file_list, "Checked", job->input);
	receipt_service_verify_form(job, job->input, &page.sink);
	html_format(content, "<div id=result>");
	buffer_append(content, buffer_get_bytes(&page.headline));
	buffer_append(content, buffer_get_bytes(&file_list));
	move_section(content, &page.findings);
	move_section(content, &page.not_supported);
	move_section(content, &page.supported);
	html_format(content, "<h2>Verify more</h2></div>");
	append_upload_form(content);
	buffer_free(&page.headline);
	arena_free(&page.arena);
	free(page.requests.items);
	return true;
}

static void
send_not_checked_page(struct request_context *request, const struct api_error *api_err)
{
	struct buffer content = {};

	html_format(&content,
	            "<div id=result><section class=\"verdict error\" role=alert><h1 id=verdict>NOT "
	            "CHECKED</h1>"
	            "<p class=sentence>%s.</p></section>",
	            api_err->error.message);
	append_file_list(&content, "Not checked", http_get_body(request->http));
	html_format(&content, "</div>");
	append_upload_form(&content);
	html_send_page(request, api_error_get_http_status(api_err->code), "Verify",
	               PAGE_WITH_SCRIPT, &content);
}

static void
send_verdict_page(struct background_job *job)
{
	if (job->succeeded)
		html_send_page(job->request, 200, "Verdict", PAGE_WITH_SCRIPT, &job->output);
	else
		send_not_checked_page(job->request, &job->api_err);
}

static bool
write_report(struct background_job *job)
{
	receipt_service_verify(job, job->input, nullptr);
	return true;
}

/* Returns true only if every file in the form `body` can be checked. */
static bool
check_form(struct bytes body, struct api_error *api_err)
{
	struct multipart_reader reader = multipart_create_reader(body);
	struct multipart_file file;
	struct api_error cause;
	size_t file_count = 0, total_bytes = 0;
	enum multipart_result result;

	while ((result = multipart_read_file(&reader, &file)) == MULTIPART_FILE) {
		if (!receipt_service_check_upload(file.content, &cause)) {
			api_err->code = cause.code;
			api_err->retry_after_s = 0;
			return FAIL(&api_err->error, "cannot check %.*s: %s",
			            BYTES_ARG(utf8_truncate(file.name, FILE_NAME_MAX_BYTES)),
			            cause.error.message);
		}
		file_count++;
		total_bytes += file.content.len;
		if (file_count > FILES_MAX || total_bytes > UPLOAD_MAX_BYTES)
			return API_FAIL(
			    api_err, TOO_LARGE,
			    "the limit is %zu files and %zu MiB in total; check them with "
			    "ardyn-verify",
			    FILES_MAX, UPLOAD_MAX_BYTES / MIB);
	}
	if (result == MULTIPART_MALFORMED)
		return API_FAIL(api_err, INVALID_REQUEST,
		                "the form data is incomplete or malformed");
	return file_count > 0 || API_FAIL(api_err, INVALID_REQUEST, "the form has no file");
}

void
console_verify_upload(struct request_context *request)
{
	bool is_form = http_media_type_is(http_get_header(request->http, "Content-Type"),
	                                  "multipart/form-data");
	struct bytes body = http_get_body(request->http);
	struct api_error api_err;

	if (!(is_form ? check_form : receipt_service_check_upload)(body, &api_err))
		(is_form ? send_not_checked_page : request_send_error)(request, &api_err);
	else
		receipt_service_start_verify((struct background_job){
		    .run = is_form ? write_verdict_page : write_report,
		    .on_done = is_form ? send_verdict_page : background_job_send_response,
		    .request = request,
		    .input = body});
}
