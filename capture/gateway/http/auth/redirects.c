#include "capture/gateway/http/auth/redirects.h"

#include <ctype.h>

#include "capture/transport/http_checks.h"
#include "capture/transport/url.h"

static constexpr size_t REDIRECT_MAX_BYTES = 1024;

/* Returns false if `uri` contains a character that browsers strip or reinterpret. */
static bool
has_only_safe_chars(const char *uri)
{
	for (; *uri; uri++)
		if (!isgraph((unsigned char)*uri) || strchr("\\#\"<>", *uri))
			return false;
	return true;
}

struct bytes
redirect_get_origin(const char *uri)
{
	const char *authority = strchrnul(uri, ':');

	authority += strspn(authority, ":/");
	return bytes_from_range(uri, authority + strcspn(authority, "/?"));
}

static bool
parse_loopback_host(const char *uri, struct bytes *host)
{
	struct bytes origin = redirect_get_origin(uri), port;

	return bytes_starts_with(origin, BYTES("http://")) &&
	       http_split_authority(bytes_skip(origin, strlen("http://")), host, &port) &&
	       url_host_is_loopback(*host);
}

bool
redirect_is_loopback(const char *uri)
{
	struct bytes host;

	return parse_loopback_host(uri, &host);
}

const char *
redirect_validate_uri(const char *uri)
{
	/*
	 * Any other scheme is treated as a private-use scheme, such as vscode: or com.example.app:.
	 */
	static const char *const unsafe_schemes[] = {
	    "about", "blob",       "chrome",   "data",        "file", "filesystem", "ftp",
	    "http",  "javascript", "vbscript", "view-source", "ws",   "wss"};
	struct bytes scheme = {uri, strspn(uri, "abcdefghijklmnopqrstuvwxyz0123456789+-.")};
	struct bytes origin = redirect_get_origin(uri);

	if (strlen(uri) > REDIRECT_MAX_BYTES || !has_only_safe_chars(uri) ||
	    !islower((unsigned char)uri[0]) || uri[scheme.len] != ':')
		return "a redirect URI must be absolute, with at most 1,024 printable ASCII "
		       "characters and no fragment, backslash, quote or angle bracket";
	if (memchr(origin.ptr, '@', origin.len))
		return "a redirect URI must not contain a user name or password";
	if (bytes_equal_string(scheme, "https") && (!bytes_starts_with(origin, BYTES("https://")) ||
	                                            strchr("/?", uri[strlen("https://")])))
		return "an https redirect URI must have a host";
	for (size_t i = 0; i < COUNT_OF(unsafe_schemes); i++)
		if (bytes_equal_string(scheme, unsafe_schemes[i]) && !redirect_is_loopback(uri))
			return "a redirect URI must use https, http on loopback, or a private-use "
			       "scheme";
	return nullptr;
}

bool
redirect_matches(const char *registered, const char *requested)
{
	struct bytes registered_host, requested_host;

	return strcmp(registered, requested) == 0 ||
	       (parse_loopback_host(registered, &registered_host) &&
	        parse_loopback_host(requested, &requested_host) &&
	        bytes_equal(registered_host, requested_host) &&
	        strcmp(registered + redirect_get_origin(registered).len,
	               requested + redirect_get_origin(requested).len) == 0);
}

bool
redirect_is_local_path(const char *path)
{
	return path[0] == '/' && path[1] != '/' && has_only_safe_chars(path);
}
