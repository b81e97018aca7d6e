/* SSRF protection: the addresses that the gateway may connect to for a user-supplied URL. */
#ifndef CAPTURE_GATEWAY_MODEL_ADDRESS_FILTER_H
#define CAPTURE_GATEWAY_MODEL_ADDRESS_FILTER_H

#include <netinet/in.h>

#include "formats/base/error.h"

/* A CIDR block. IPv4 is stored as IPv4-mapped IPv6, as a dual-stack socket addresses it. */
struct network {
	struct in6_addr address;
	unsigned prefix_len;
};

/* Zero-initialize before use. The owner frees `items`. */
struct network_list {
	struct network *items;
	size_t count, capacity;
};

/* Parses `cidr`, either ADDRESS/BITS or a single address, and appends it to `networks`. */
[[nodiscard]] bool network_list_add(struct network_list *networks, const char *cidr,
                                    struct error *err);
/* Returns the class of `address`, such as "private" or "loopback", or nullptr if it is public. */
const char *address_get_restriction(const struct sockaddr *address);

/*
 * Returns true if `address` is public or in `allowlist`, a struct network_list. The signature is
 * that of the address filter in struct http_client_options.
 */
bool address_is_allowed(void *allowlist, const struct sockaddr *address);
/*
 * Returns true if `address` is in `allowlist`, a struct network_list. This is the address filter
 * for credentials sent without TLS, which must not cross the public internet.
 */
bool address_is_allowlisted(void *allowlist, const struct sockaddr *address);

#endif
