/*
 * A self-contained HTML page, whose Content Security Policy allows only its embedded script and
 * style.
 */
#ifndef AUDIT_HTML_PAGE_H
#define AUDIT_HTML_PAGE_H

#include "formats/base/buffer.h"

/* The size limit of a page, so that it opens quickly and can be sent by email. */
constexpr size_t PAGE_MAX_BYTES = 5 * MIB;

/* Appends the document head. `title` must be trusted text: it is not escaped. */
void page_begin(struct buffer *out, const char *title);
void page_end(struct buffer *out);
/* Appends the untrusted `text`, truncated to `max_bytes` and escaped. */
void page_append_text(struct buffer *out, struct bytes text, size_t max_bytes);
/* Appends `term` and the untrusted `text` as a <dt> and a <dd>, unless `text` is absent. */
void page_append_term(struct buffer *out, const char *term, struct bytes text, size_t max_bytes);
/* Appends `count` with thousands separators: 1,234,567. */
void page_append_count(struct buffer *out, uint64_t count);
/*
 * Appends a notice that `count` items were omitted, unless `count` is 0. `commands_html` names the
 * commands that list them, and is not escaped.
 */
void page_append_omitted_notice(struct buffer *out, uint64_t count, const char *description,
                                const char *commands_html);

#endif
