/* The part of a request or reply that explains an exception in the HTML report. */
#ifndef AUDIT_HTML_EXCERPT_H
#define AUDIT_HTML_EXCERPT_H

#include "formats/base/buffer.h"

/*
 * Appends the arguments of `request` as a <dt> and a <dd>, or the entire `request` if it has no
 * arguments. Omits the middle of long text, and states how many bytes it omits.
 */
void excerpt_append_request(struct buffer *out, struct bytes request);
/*
 * Appends the JSON-RPC error or the decoded text blocks of `reply` as a <dt> and a <dd>, or the
 * entire `reply` if it has neither. Omits the middle of long text, and states how many bytes it
 * omits.
 */
void excerpt_append_reply(struct buffer *out, struct bytes reply);

#endif
