#include "capture/gateway/model/address_filter.h"

#include <arpa/inet.h>

#include "formats/base/memory.h"

static constexpr int ADDRESS_BITS = 128;
static constexpr int IPV4_OFFSET = 12; /* byte offset in an IPv4-mapped address */
#define IPV4(a, b, c, d, bits) {{{{[10] = 0xff, 0xff, a, b, c, d}}}, 8 * IPV4_OFFSET + (bits)}
#define IPV6(bits, ...) {{{{__VA_ARGS__}}}, bits}

/* From IANA's special-purpose registries. The first match applies; nullptr means public. */
static const struct {
	struct network network;
	const char *restriction;
} special_ranges[] = {
    {IPV4(0, 0, 0, 0, 8), "unspecified"},
    {IPV4(10, 0, 0, 0, 8), "private"},
    {IPV4(100, 64, 0, 0, 10), "private"},
    {IPV4(127, 0, 0, 0, 8), "loopback"},
    {IPV4(168, 63, 129, 16, 32), "metadata"}, /* Azure, in a public range */
    {IPV4(169, 254, 0, 0, 16), "link-local"},
    {IPV4(172, 16, 0, 0, 12), "private"},
    {IPV4(192, 0, 0, 0, 24), "reserved"},
    {IPV4(192, 0, 2, 0, 24), "reserved"},
    {IPV4(192, 88, 99, 0, 24), "reserved"},
    {IPV4(192, 168, 0, 0, 16), "private"},
    {IPV4(198, 18, 0, 0, 15), "reserved"},
    {IPV4(198, 51, 100, 0, 24), "reserved"},
    {IPV4(203, 0, 113, 0, 24), "reserved"},
    {IPV4(224, 0, 0, 0, 3), "reserved"},
    {IPV4(0, 0, 0, 0, 0), nullptr},
    {IPV6(128, [15] = 1), "loopback"},
    {IPV6(7, 0xfc), "private"},
    {IPV6(10, 0xfe, 0x80), "link-local"},
    {IPV6(23, 0x20, 0x01), "reserved"}, /* includes Teredo */
    {IPV6(32, 0x20, 0x01, 0x0d, 0xb8), "reserved"},
    {IPV6(16, 0x20, 0x02), "reserved"}, /* 6to4, which can embed any IPv4 address */
    {IPV6(20, 0x3f, 0xff), "reserved"},
    {IPV6(3, 0x20), nullptr},
    {IPV6(0, 0), "reserved"},
};

static const struct network ipv4_mapped = IPV4(0, 0, 0, 0, 0);
static const struct network nat64 = IPV6(96, 0x00, 0x64, 0xff, 0x9b);

static bool
network_contains(const struct network *network, const struct in6_addr *address)
{
	unsigned full_bytes = network->prefix_len / 8, remaining_bits = network->prefix_len % 8;

	return memcmp(&network->address, address, full_bytes) == 0 &&
	       (remaining_bits == 0 ||
	        (network->address.s6_addr[full_bytes] ^ address->s6_addr[full_bytes]) >>
	                (8 - remaining_bits) ==
	            0);
}

static struct in6_addr
map_ipv4(const void *ipv4)
{
	struct in6_addr address = ipv4_mapped.address;

	memcpy(address.s6_addr + IPV4_OFFSET, ipv4, sizeof(struct in_addr));
	return address;
}

/*
 * Returns the effective destination after NAT64, or in6addr_any for a family other than IPv4 and
 * IPv6.
 */
static struct in6_addr
get_destination(const struct sockaddr *address)
{
	if (address->sa_family == AF_INET)
		return map_ipv4(&((const struct sockaddr_in *)address)->sin_addr);
	if (address->sa_family != AF_INET6)
		return in6addr_any;
	const struct in6_addr *ipv6 = &((const struct sockaddr_in6 *)address)->sin6_addr;

	return network_contains(&nat64, ipv6) ? map_ipv4(ipv6->s6_addr + IPV4_OFFSET) : *ipv6;
}

bool
network_list_add(struct network_list *networks, const char *cidr, struct error *err)
{
	const char *slash = strchrnul(cidr, '/');
	AUTO_FREE char *text = memory_copy_string(bytes_from_range(cidr, slash));
	struct network network;
	struct in_addr ipv4;
	bool is_ipv4 = inet_pton(AF_INET, text, &ipv4) == 1;
	bool valid = is_ipv4 || inet_pton(AF_INET6, text, &network.address) == 1;
	uint64_t max_bits = is_ipv4 ? ADDRESS_BITS - ipv4_mapped.prefix_len : ADDRESS_BITS,
	         bits = max_bits;

	if (!valid || (*slash && !bytes_parse_uint(bytes_from_string(slash + 1), max_bits, &bits)))
		return FAIL(
		    err, "'%s' is not a network in CIDR notation, such as 127.0.0.0/8 or ::1/128",
		    cidr);
	if (is_ipv4)
		network.address = map_ipv4(&ipv4);
	network.prefix_len = (unsigned)(ADDRESS_BITS - max_bits + bits);
	*LIST_APPEND(networks) = network;
	return true;
}

static bool
network_list_contains(const struct network_list *networks, const struct sockaddr *address)
{
	struct in6_addr destination = get_destination(address);

	/* An IPv6 network such as ::/0 must not match IPv4-mapped addresses. */
	for (size_t i = 0; i < networks->count; i++)
		if (network_contains(&networks->items[i], &destination) &&
		    (networks->items[i].prefix_len >= ipv4_mapped.prefix_len ||
		     !network_contains(&ipv4_mapped, &destination)))
			return true;
	return false;
}

const char *
address_get_restriction(const struct sockaddr *address)
{
	struct in6_addr destination = get_destination(address);
	size_t i = 0;

	while (!network_contains(&special_ranges[i].network, &destination))
		i++;
	return special_ranges[i].restriction;
}

bool
address_is_allowed(void *allowlist, const struct sockaddr *address)
{
	return !address_get_restriction(address) || network_list_contains(allowlist, address);
}

bool
address_is_allowlisted(void *allowlist, const struct sockaddr *address)
{
	return network_list_contains(allowlist, address);
}
