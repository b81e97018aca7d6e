/* Operations on libevent's header lists. Iterate with TAILQ_FOREACH(header, list, next). */
#ifndef CAPTURE_TRANSPORT_HTTP_HEADERS_H
#define CAPTURE_TRANSPORT_HTTP_HEADERS_H

#include <sys/queue.h>

#include <event2/http.h>
#include <event2/keyvalq_struct.h>

#include "formats/base/bytes.h"

/* Declares an empty list, which must not be moved. evhttp_clear_headers() frees its content. */
#define HTTP_HEADERS(name) struct evkeyvalq name = TAILQ_HEAD_INITIALIZER(name)

bool http_is_token(struct bytes name);
/* Returns true if `name` is a token and `value` has no control character other than tab. */
bool http_header_is_valid(struct bytes name, struct bytes value);
/* Appends a copy of `name` and `value`. Returns false, and adds nothing, if they are invalid. */
bool http_headers_add(struct evkeyvalq *headers, const char *name, struct bytes value);
/*
 * Removes all headers called `name` and appends one with `value`. Returns false if it is invalid.
 */
bool http_headers_set(struct evkeyvalq *headers, const char *name, struct bytes value);
size_t http_headers_count(const struct evkeyvalq *headers, const char *name);
/* Returns true if `name` concerns one connection or its framing, and so must not be forwarded. */
bool http_header_is_hop_by_hop(const struct evkeyvalq *headers, const char *name);
/* Returns true if `content_type`, which may be nullptr, is `type`. Ignores parameters. */
bool http_media_type_is(const char *content_type, const char *type);
/*
 * Returns true if the comma-separated `list`, which may be nullptr, has `item`. Ignores parameters.
 */
bool http_list_contains(const char *list, const char *item);

#endif
