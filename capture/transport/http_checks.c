#include "capture/transport/http_checks.h"

#include "capture/transport/url.h"

const char *
http_find_framing_error(const struct evkeyvalq *headers, const char *const *extra_names)
{
	static const char *const singleton_names[] = {
	    "Content-Length", "Transfer-Encoding", "Content-Type",  "Host",
	    "Origin",         "Authorization",     "Last-Event-ID",
	};
	const char *length = evhttp_find_header(headers, "Content-Length");
	const char *encoding = evhttp_find_header(headers, "Transfer-Encoding");
	const struct evkeyval *header;
	uint64_t ignored;

	TAILQ_FOREACH (header, headers, next)
		if (!http_header_is_valid(bytes_from_string(header->key),
		                          bytes_from_string(header->value)))
			return "a header has a malformed name or value";
	for (size_t i = 0; i < COUNT_OF(singleton_names); i++)
		if (http_headers_count(headers, singleton_names[i]) > 1)
			return "a single-valued header is repeated";
	for (; extra_names && *extra_names; extra_names++)
		if (http_headers_count(headers, *extra_names) > 1)
			return "a single-valued header is repeated";
	if (length && encoding)
		return "Content-Length and Transfer-Encoding are both present";
	if (length && !bytes_parse_uint(bytes_from_string(length), INT64_MAX, &ignored))
		return "Content-Length is not a decimal integer";
	if (encoding && strcasecmp(encoding, "chunked") != 0)
		return "Transfer-Encoding must be exactly chunked";
	return nullptr;
}

bool
http_split_authority(struct bytes authority, struct bytes *host, struct bytes *port)
{
	const char *colon = authority.len ? memrchr(authority.ptr, ':', authority.len) : nullptr;
	uint64_t ignored;

	*host = authority;
	*port = NO_BYTES;
	if (colon && authority.ptr[authority.len - 1] != ']') {
		*host = bytes_from_range(authority.ptr, colon);
		*port = bytes_skip(authority, host->len + 1);
		if (!bytes_parse_uint(*port, UINT16_MAX, &ignored))
			return false;
	}
	return host->len > 0 && (host->ptr[0] == '[' || !memchr(host->ptr, ':', host->len));
}

static bool
list_contains(struct bytes name, const char *const *list)
{
	for (; list && *list; list++)
		if (strlen(*list) == name.len && bytes_ends_with_nocase(name, *list))
			return true;
	return false;
}

bool
http_host_is_allowed(const char *host, const struct http_allowlist *allowlist)
{
	struct bytes name, port;

	return http_split_authority(bytes_from_string(host), &name, &port) &&
	       (allowlist->allow_any_host || url_host_is_loopback(name) ||
	        list_contains(name, allowlist->hosts) ||
	        (allowlist->allow_any_address && url_host_is_address(name)));
}

bool
http_origin_is_allowed(const char *origin, const char *host, const struct http_allowlist *allowlist)
{
	struct bytes origin_name, origin_port, name, port;

	if (!origin || list_contains(bytes_from_string(origin), allowlist->origins))
		return true;
	if (!bytes_starts_with(bytes_from_string(origin), BYTES("http://")))
		return false;
	origin += strlen("http://");
	/* A page on another loopback port belongs to another program. */
	return strcasecmp(origin, host) == 0 ||
	       (http_split_authority(bytes_from_string(origin), &origin_name, &origin_port) &&
	        http_split_authority(bytes_from_string(host), &name, &port) &&
	        bytes_equal(origin_port, port) && url_host_is_loopback(origin_name) &&
	        url_host_is_loopback(name));
}
