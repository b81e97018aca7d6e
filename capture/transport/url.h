/* http and https URLs, parsed by libcurl, which also fetches them. */
#ifndef CAPTURE_TRANSPORT_URL_H
#define CAPTURE_TRANSPORT_URL_H

#include "formats/base/buffer.h"
#include "formats/base/error.h"

/* A parsed URL, which owns its strings. */
struct url {
	char *text;   /* the complete URL, without a fragment */
	char *origin; /* lower case, no default port; the only part that is safe to log */
	char *host;   /* an IPv6 address keeps its brackets */
	char *path;   /* starts with '/' */
	char *query;  /* `query`, `user` and `password` may be nullptr */
	char *user, *password;
	bool is_https;
};

/* Parses `text`. On failure *out is empty, and `err` omits the URL, which may contain a secret. */
[[nodiscard]] bool url_parse(const char *text, struct url *out, struct error *err);
/*
 * Resolves `reference`, such as a Location header, against `base`. On failure *out is empty, and
 * `err` omits both URLs.
 */
[[nodiscard]] bool url_resolve(const char *base, const char *reference, struct url *out,
                               struct error *err);
void url_free(struct url *url);
/* Appends `text` to `out`, percent-encoding all but letters, digits and -._~ */
void url_append_encoded(struct buffer *out, struct bytes text);
/*
 * Appends `name`=`value`, with `value` percent-encoded, to the query or form body `query`, after an
 * '&' unless `query` is empty. Does nothing if `value` is nullptr.
 */
void url_append_param(struct buffer *query, const char *name, const char *value);
/* Returns true if `host` is "localhost" or a loopback address. IPv6 may be in brackets. */
bool url_host_is_loopback(struct bytes host);
/* Returns true if `host` is an IPv4 or IPv6 address, and false for a host name. */
bool url_host_is_address(struct bytes host);

#endif
