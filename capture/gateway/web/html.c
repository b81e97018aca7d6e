#include "capture/gateway/web/html.h"

#include <ctype.h>

#include "capture/gateway/web/cookie.h"
#include "formats/base/escape.h"
#include "formats/base/utf8.h"
#include "formats/json/pretty_printer.h"
#include "formats/json/span.h"

static constexpr size_t DISPLAY_MAX_BYTES = 64 * KIB;
/* Values nested deeper stay on one line, so that indentation cannot multiply the output size. */
static constexpr int INDENT_DEPTH_MAX = 12;
#define BASE_CSP "default-src 'none'; style-src 'self'; base-uri 'none'; frame-ancestors 'none'"

void
html_format(struct buffer *out, const char *format, ...)
{
	va_list values;

	va_start(values, format);
	for (const char *conversion; (conversion = strchr(format, '%'));
	     format = strchr(conversion, 's') + 1) {
		int len = conversion[1] == '.' ? va_arg(values, int) : -1;
		const char *text = va_arg(values, const char *);

		buffer_append(out, bytes_from_range(format, conversion));
		escape_markup(out, len < 0 ? bytes_from_string(text)
		                           : (struct bytes){text, (size_t)len});
	}
	va_end(values);
	buffer_append_string(out, format);
}

static void
html_append_lines(struct buffer *out, struct bytes text)
{
	for (const char *end; text.len > 0 && (end = memchr(text.ptr, '\n', text.len));) {
		struct bytes line = bytes_from_range(text.ptr, end);

		escape_markup(out, line);
		buffer_append_char(out, '\n');
		text = bytes_skip(text, line.len + 1);
	}
	escape_markup(out, text);
}

void
html_indent_json(struct buffer *out, struct bytes json)
{
	struct pretty_printer printer = {.out = out, .max_depth = INDENT_DEPTH_MAX};

	if (json.len == 0)
		return;
	if (json.len > DISPLAY_MAX_BYTES || !pretty_printer_append(&printer, json, 0))
		buffer_append(out, json);
}

void
html_append_json(struct buffer *out, struct bytes json)
{
	[[gnu::cleanup(buffer_free)]] struct buffer text = {};

	html_indent_json(&text, json);
	struct bytes truncated = utf8_truncate(buffer_get_bytes(&text), DISPLAY_MAX_BYTES);
	buffer_append_string(out, "<pre>");
	html_append_lines(out, truncated);
	buffer_append_string(out, "</pre>");
	if (truncated.len < text.len)
		buffer_printf(out, "<p class=muted>Truncated; the total size is %zu bytes.</p>",
		              json.len);
}

static void
append_element(struct buffer *out, const char *tag, struct bytes text)
{
	if (text.len == 0)
		return;
	buffer_printf(out, "<%s>", tag);
	html_append_lines(out, text);
	buffer_printf(out, "</%s>", tag);
}

static bool
is_boundary(struct bytes text, size_t offset, enum diff_granularity granularity)
{
	return offset == 0 || offset == text.len || text.ptr[offset - 1] == '\n' ||
	       (granularity == DIFF_BY_WORD && (isspace((unsigned char)text.ptr[offset]) ||
	                                        isspace((unsigned char)text.ptr[offset - 1])));
}

/* Marks a single range, from the first to the last differing word or line. */
void
html_append_diff(struct buffer *out, struct bytes old_text, struct bytes new_text,
                 enum diff_granularity granularity)
{
	size_t min_len = old_text.len < new_text.len ? old_text.len : new_text.len, prefix_len = 0,
	       suffix_len = 0;

	while (prefix_len < min_len && old_text.ptr[prefix_len] == new_text.ptr[prefix_len])
		prefix_len++;
	while (!(is_boundary(new_text, prefix_len, granularity) &&
	         is_boundary(old_text, prefix_len, granularity)))
		prefix_len--;
	while (suffix_len < min_len - prefix_len && old_text.ptr[old_text.len - 1 - suffix_len] ==
	                                                new_text.ptr[new_text.len - 1 - suffix_len])
		suffix_len++;
	while (suffix_len > 0 && !(is_boundary(new_text, new_text.len - suffix_len, granularity) &&
	                           is_boundary(old_text, old_text.len - suffix_len, granularity)))
		suffix_len--;
	html_append_lines(out, (struct bytes){new_text.ptr, prefix_len});
	append_element(
	    out, "del",
	    (struct bytes){old_text.ptr + prefix_len, old_text.len - prefix_len - suffix_len});
	append_element(
	    out, "ins",
	    (struct bytes){new_text.ptr + prefix_len, new_text.len - prefix_len - suffix_len});
	html_append_lines(out, bytes_skip(new_text, new_text.len - suffix_len));
}

void
html_open_form(struct buffer *out, struct request_context *request, const char *action,
               const char *path_param)
{
	struct digest token = cookie_get_csrf_token(request);
	const char *wildcard = path_param ? strchr(action, '*') : action + strlen(action);

	html_format(
	    out,
	    "<form method=post action=\"%.*s%s%s\"><input type=hidden name=csrf value=\"%.*s\">",
	    BYTES_ARG(bytes_from_range(action, wildcard)), path_param ? path_param : "",
	    path_param ? wildcard + 1 : "", BYTES_ARG(digest_get_hex(&token)));
}

static void
append_header(struct buffer *out, struct request_context *request, enum page_layout layout)
{
	buffer_append_string(out, "<header><span class=brand>Ardyn <span>gateway</span></span>");
	if (layout != PAGE_NARROW)
		buffer_append_string(
		    out, "<nav><a href=\"/\">Connections</a><a href=\"/catalogue\">Catalogue</a>"
		         "<a href=\"/verify\">Verify</a></nav>");
	if (layout != PAGE_NARROW && request->actor.id) {
		html_open_form(out, request, "/sign-out", nullptr);
		html_format(
		    out, "<span class=muted>%s</span> <button class=link>Sign out</button></form>",
		    actor_get_name(&request->actor));
	}
	buffer_append_string(out, "</header>");
}

void
html_send_page(struct request_context *request, int status, const char *title,
               enum page_layout layout, struct buffer *content)
{
	/* Browsers also apply `form-action` to redirects that follow a form submission. */
	static const char *const policies[] = {
	    [PAGE_STANDARD] = BASE_CSP "; form-action 'self'",
	    [PAGE_NARROW] = BASE_CSP,
	    [PAGE_WITH_SCRIPT] = BASE_CSP "; form-action 'self'; script-src 'self'",
	};
	[[gnu::cleanup(buffer_free)]] struct buffer page = {};

	html_format(
	    &page,
	    "<!doctype html><html lang=en><meta charset=utf-8>"
	    "<meta name=viewport content=\"width=device-width, initial-scale=1\">"
	    "<title>%s - Ardyn gateway</title><link rel=stylesheet href=\"/assets/style.css\">",
	    title);
	if (layout == PAGE_WITH_SCRIPT)
		buffer_append_string(&page,
		                     "<script src=\"/assets/verify.js\" type=module></script>");
	append_header(&page, request, layout);
	buffer_append_string(&page, layout == PAGE_NARROW ? "<main class=narrow>" : "<main>");
	buffer_append(&page, buffer_get_bytes(content));
	buffer_append_string(&page, "</main></html>\n");
	http_add_response_header(request->http, "Content-Security-Policy", policies[layout]);
	http_add_response_header(request->http, "X-Frame-Options", "DENY");
	/*
	 * With no-referrer, browsers would submit our forms with "Origin: null", which is rejected.
	 */
	http_add_response_header(request->http, "Referrer-Policy", "same-origin");
	request_send_response(request, status, "text/html; charset=utf-8", buffer_get_bytes(&page));
	buffer_free(content);
}

void
html_send_error(struct request_context *request, const struct api_error *api_err)
{
	struct buffer content = {};

	html_format(&content,
	            "<h1>Request failed</h1><p class=\"notice error\" role=alert>%s</p>"
	            "<p class=muted>Code: <code>%s</code></p>",
	            api_err->error.message, api_error_get_name(api_err->code));
	request_add_retry_after(request, api_err->retry_after_s);
	html_send_page(request, api_error_get_http_status(api_err->code), "Error", PAGE_STANDARD,
	               &content);
}
