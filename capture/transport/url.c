#include "capture/transport/url.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <curl/curl.h>
#include <event2/http.h>

#include "formats/base/memory.h"

static char *
copy_component(CURLU *parsed, CURLUPart component, unsigned flags)
{
	char *part = nullptr;

	if (curl_url_get(parsed, component, &part, flags) != CURLUE_OK)
		return nullptr;
	char *copy = memory_copy_string(bytes_from_string(part));
	curl_free(part);
	return copy;
}

static bool
copy_components(CURLU *parsed, struct url *out, struct error *err)
{
	AUTO_FREE char *scheme = copy_component(parsed, CURLUPART_SCHEME, 0);
	bool is_https = bytes_equal_string(bytes_from_string(scheme), "https"),
	     is_http = bytes_equal_string(bytes_from_string(scheme), "http");

	if (is_http || is_https)
		out->host = copy_component(parsed, CURLUPART_HOST, 0);
	if (!out->host)
		return FAIL(err, "the URL must start with http:// or https:// and a host");
	for (char *cursor = out->host; *cursor; cursor++)
		*cursor = (char)tolower((unsigned char)*cursor);

	AUTO_FREE char *port = copy_component(parsed, CURLUPART_PORT, CURLU_NO_DEFAULT_PORT);
	out->origin = memory_printf("%s://%s%s%s", is_https ? "https" : "http", out->host,
	                            port ? ":" : "", port ? port : "");
	curl_url_set(parsed, CURLUPART_FRAGMENT, nullptr, 0);
	out->is_https = is_https;
	out->text = copy_component(parsed, CURLUPART_URL, 0);
	out->path = copy_component(parsed, CURLUPART_PATH, 0);
	out->query = copy_component(parsed, CURLUPART_QUERY, 0);
	out->user = copy_component(parsed, CURLUPART_USER, CURLU_URLDECODE);
	out->password = copy_component(parsed, CURLUPART_PASSWORD, CURLU_URLDECODE);
	if (!out->text || !out->path)
		memory_exit_exhausted();
	return true;
}

bool
url_resolve(const char *base, const char *reference, struct url *out, struct error *err)
{
	CURLU *parsed = curl_url();

	*out = (struct url){};
	if (!parsed)
		memory_exit_exhausted();
	CURLUcode code = curl_url_set(parsed, CURLUPART_URL, base, 0);
	if (code == CURLUE_OK && reference)
		code = curl_url_set(parsed, CURLUPART_URL, reference, 0);
	bool valid = code == CURLUE_OK
	                 ? copy_components(parsed, out, err)
	                 : FAIL(err, "not an http:// or https:// URL: %s", curl_url_strerror(code));
	curl_url_cleanup(parsed);
	return valid;
}

bool
url_parse(const char *text, struct url *out, struct error *err)
{
	return url_resolve(text, nullptr, out, err);
}

void
url_free(struct url *url)
{
	free(url->text);
	free(url->origin);
	free(url->host);
	free(url->path);
	free(url->query);
	free(url->user);
	free(url->password);
	*url = (struct url){};
}

/* Parses `host` into *address. Returns its address family, or AF_UNSPEC for a host name. */
static int
parse_address(struct bytes host, struct in6_addr *address)
{
	char text[INET6_ADDRSTRLEN] = "";

	if (host.len >= 2 && host.ptr[0] == '[' && host.ptr[host.len - 1] == ']')
		host = (struct bytes){host.ptr + 1, host.len - 2};
	if (host.len == 0 || host.len >= sizeof(text))
		return AF_UNSPEC;
	memcpy(text, host.ptr, host.len);
	if (inet_pton(AF_INET, text, address) == 1)
		return AF_INET;
	return inet_pton(AF_INET6, text, address) == 1 ? AF_INET6 : AF_UNSPEC;
}

bool
url_host_is_loopback(struct bytes host)
{
	struct in6_addr address;

	switch (parse_address(host, &address)) {
	case AF_INET:
		return address.s6_addr[0] == IN_LOOPBACKNET;
	case AF_INET6:
		return IN6_IS_ADDR_LOOPBACK(&address);
	default:
		return host.len == strlen("localhost") && bytes_ends_with_nocase(host, "localhost");
	}
}

bool
url_host_is_address(struct bytes host)
{
	struct in6_addr address;

	return parse_address(host, &address) != AF_UNSPEC;
}

void
url_append_encoded(struct buffer *out, struct bytes text)
{
	AUTO_FREE char *encoded = evhttp_uriencode(text.ptr, (ev_ssize_t)text.len, false);

	if (!encoded)
		memory_exit_exhausted();
	buffer_append_string(out, encoded);
}

void
url_append_param(struct buffer *query, const char *name, const char *value)
{
	if (!value)
		return;
	buffer_printf(query, "%s%s=", query->len > 0 ? "&" : "", name);
	url_append_encoded(query, bytes_from_string(value));
}
