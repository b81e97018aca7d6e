/* HTML generation. All interpolated text is escaped, including invisible characters. */
#ifndef CAPTURE_GATEWAY_WEB_HTML_H
#define CAPTURE_GATEWAY_WEB_HTML_H

#include "capture/gateway/web/request_context.h"

enum diff_granularity {
	DIFF_BY_WORD,
	DIFF_BY_LINE,
};

/*
 * Appends the markup `format` to `out`. Only %s and %.*s are supported; their arguments are
 * escaped, and nullptr is treated as an empty string.
 */
void html_format(struct buffer *out, const char *format, ...) PRINTF_LIKE(2, 3);
/*
 * Appends `json` pretty-printed, or unchanged if it is invalid or too large. The output is not
 * escaped.
 */
void html_indent_json(struct buffer *out, struct bytes json);
/* Appends `json` pretty-printed and escaped in a <pre> element, truncated to 64 KiB. */
void html_append_json(struct buffer *out, struct bytes json);
/* Appends `new_text` escaped, with its differences from `old_text` in <del> and <ins>. */
void html_append_diff(struct buffer *out, struct bytes old_text, struct bytes new_text,
                      enum diff_granularity granularity);
/*
 * Appends the start tag of a POST form and its CSRF token. Unless `path_param` is nullptr, it
 * replaces the '*' in `action`.
 */
void html_open_form(struct buffer *out, struct request_context *request, const char *action,
                    const char *path_param);

enum page_layout {
	PAGE_STANDARD,
	PAGE_NARROW,     /* sign-in or consent; its form may redirect to another site */
	PAGE_WITH_SCRIPT /* loads verify.js, for drag and drop */
};

/* Sends `content` inside the page template. Frees `content` and `request`. */
void html_send_page(struct request_context *request, int status, const char *title,
                    enum page_layout layout, struct buffer *content);
/* Sends an error page for `api_err` and frees `request`. */
void html_send_error(struct request_context *request, const struct api_error *api_err);

#endif
