/* Tests of the address filter's pure functions. No test opens a socket or resolves a name. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <arpa/inet.h>
#include <cmocka.h>
#include <stdlib.h>

#include "capture/gateway/model/address_filter.h"

static const struct sockaddr *
parse_address(const char *text)
{
	static struct sockaddr_in ipv4 = {.sin_family = AF_INET};
	static struct sockaddr_in6 ipv6 = {.sin6_family = AF_INET6};

	if (inet_pton(AF_INET, text, &ipv4.sin_addr) == 1)
		return (struct sockaddr *)&ipv4;
	assert_int_equal(inet_pton(AF_INET6, text, &ipv6.sin6_addr), 1);
	return (struct sockaddr *)&ipv6;
}

static void
test_restriction_matches_range_boundaries(void **)
{
	static const char *const cases[][2] = {
	    {"0.0.0.0", "unspecified"},
	    {"0.255.255.255", "unspecified"},
	    {"1.0.0.0", "public"},
	    {"9.255.255.255", "public"},
	    {"10.0.0.0", "private"},
	    {"10.255.255.255", "private"},
	    {"11.0.0.0", "public"},
	    {"100.63.255.255", "public"},
	    {"100.64.0.0", "private"},
	    {"100.100.100.200", "private"},
	    {"100.127.255.255", "private"},
	    {"100.128.0.0", "public"},
	    {"126.255.255.255", "public"},
	    {"127.0.0.1", "loopback"},
	    {"127.255.255.255", "loopback"},
	    {"128.0.0.0", "public"},
	    {"168.63.129.16", "metadata"},
	    {"168.63.129.17", "public"},
	    {"169.253.255.255", "public"},
	    {"169.254.169.254", "link-local"},
	    {"169.255.0.0", "public"},
	    {"172.15.255.255", "public"},
	    {"172.16.0.0", "private"},
	    {"172.31.255.255", "private"},
	    {"172.32.0.0", "public"},
	    {"192.0.0.192", "reserved"},
	    {"192.0.1.0", "public"},
	    {"192.167.255.255", "public"},
	    {"192.168.0.1", "private"},
	    {"192.169.0.0", "public"},
	    {"198.19.255.255", "reserved"},
	    {"198.20.0.0", "public"},
	    {"223.255.255.255", "public"},
	    {"224.0.0.1", "reserved"},
	    {"255.255.255.255", "reserved"},
	    {"::", "reserved"},
	    {"::1", "loopback"},
	    {"::127.0.0.1", "reserved"},
	    {"::ffff:127.0.0.1", "loopback"},
	    {"::ffff:169.254.169.254", "link-local"},
	    {"::ffff:1.0.0.0", "public"},
	    {"64:ff9b::10.0.0.1", "private"},
	    {"64:ff9b::1.0.0.0", "public"},
	    {"64:ff9b:1::1", "reserved"},
	    {"2001::1", "reserved"},
	    {"2001:200::", "public"},
	    {"2001:db8::1", "reserved"},
	    {"2002:7f00:1::", "reserved"},
	    {"2600::", "public"},
	    {"fc00::", "private"},
	    {"fd00:ec2::254", "private"},
	    {"fe80::1", "link-local"},
	    {"febf::1", "link-local"},
	    {"fec0::1", "reserved"},
	    {"ff02::1", "reserved"},
	};

	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		const char *restriction = address_get_restriction(parse_address(cases[i][0]));

		if (strcmp(restriction ? restriction : "public", cases[i][1]) != 0)
			fail_msg("%s is not %s", cases[i][0], cases[i][1]);
		assert_int_equal(
		    address_is_allowed(&(struct network_list){}, parse_address(cases[i][0])),
		    !restriction);
	}
	assert_non_null(address_get_restriction(&(struct sockaddr){.sa_family = AF_UNIX}));
}

static void
test_allowlist_permits_only_its_networks(void **)
{
	static const struct {
		const char *cidr, *inside, *outside;
	} cases[] = {
	    {"127.0.0.0/8", "127.9.9.9", "::1"},
	    {"127.0.0.1", "::ffff:127.0.0.1", "127.0.0.2"},
	    {"10.1.2.3/23", "10.1.3.255", "10.1.4.0"},
	    {"0.0.0.0/0", "10.0.0.1", "fd00::1"},
	    {"::/0", "fd00::1", "10.0.0.1"},
	    {"fd00::/9", "fd7f::1", "fd80::1"},
	};
	struct error err;

	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		struct network_list allowed = {};

		assert_true(network_list_add(&allowed, cases[i].cidr, &err));
		assert_true(address_is_allowed(&allowed, parse_address(cases[i].inside)));
		assert_false(address_is_allowed(&allowed, parse_address(cases[i].outside)));
		free(allowed.items);
	}
}

static void
test_allowlist_check_rejects_public_address(void **)
{
	struct network_list allowed = {};
	struct error err;

	assert_true(network_list_add(&allowed, "127.0.0.0/8", &err));
	assert_true(address_is_allowlisted(&allowed, parse_address("127.0.0.1")));
	assert_false(address_is_allowlisted(&allowed, parse_address("1.0.0.0")));
	free(allowed.items);
}

static void
test_network_list_rejects_invalid_cidr(void **)
{
	static const char *const cases[] = {"",          "/8",          "10.0.0.0/", "10.0.0.0/33",
	                                    "10.0.0/8",  "::1/129",     "localhost", "10.0.0.0/-1",
	                                    "010.0.0.0", "10.0.0.0/8/8"};
	struct network_list allowed = {};
	struct error err;

	for (size_t i = 0; i < COUNT_OF(cases); i++)
		assert_false(network_list_add(&allowed, cases[i], &err));
	assert_int_equal(allowed.count, 0);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
	    cmocka_unit_test(test_restriction_matches_range_boundaries),
	    cmocka_unit_test(test_allowlist_permits_only_its_networks),
	    cmocka_unit_test(test_allowlist_check_rejects_public_address),
	    cmocka_unit_test(test_network_list_rejects_invalid_cidr),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
