/* Checks that every listener applies before routing. Pure functions of a request's headers. */
#ifndef CAPTURE_TRANSPORT_HTTP_CHECKS_H
#define CAPTURE_TRANSPORT_HTTP_CHECKS_H

#include "capture/transport/http_headers.h"

struct http_allowlist {
	/*
	 * `hosts` and `origins` are nullptr-terminated arrays, or nullptr. Loopback hosts and the
	 * listener's own origin are always allowed.
	 */
	const char *const *hosts;   /* names without a port */
	const char *const *origins; /* such as "https://app.example.com" */
	bool allow_any_address;     /* Host may be any IP address, which cannot be rebound */
	bool allow_any_host;        /* for a server that grants nothing by network position */
};

/*
 * Returns why HTTP parsers could disagree on the framing or meaning of `headers`, or nullptr.
 * `extra_names` lists further single-valued headers; it is nullptr-terminated, or nullptr.
 */
const char *http_find_framing_error(const struct evkeyvalq *headers,
                                    const char *const *extra_names);
/* Checks the Host header `host`, which may be nullptr, to prevent DNS rebinding. */
bool http_host_is_allowed(const char *host, const struct http_allowlist *allowlist);
/*
 * Returns true if `origin` is nullptr, is in `allowlist`, or matches `host`, the request's already
 * allowed Host header.
 */
bool http_origin_is_allowed(const char *origin, const char *host,
                            const struct http_allowlist *allowlist);
/* Splits `authority`, HOST or HOST:PORT. IPv6 keeps its brackets; a missing *port is absent. */
[[nodiscard]] bool http_split_authority(struct bytes authority, struct bytes *host,
                                        struct bytes *port);

#endif
