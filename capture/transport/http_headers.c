#include "capture/transport/http_headers.h"

#include <ctype.h>

#include "formats/base/memory.h"

bool
http_is_token(struct bytes name)
{
	for (size_t i = 0; i < name.len; i++)
		if (!isalnum((unsigned char)name.ptr[i]) &&
		    (!name.ptr[i] || !strchr("!#$%&'*+-.^_`|~", name.ptr[i])))
			return false;
	return name.len > 0;
}

bool
http_header_is_valid(struct bytes name, struct bytes value)
{
	for (size_t i = 0; i < value.len; i++)
		if (iscntrl((unsigned char)value.ptr[i]) && value.ptr[i] != '\t')
			return false;
	return http_is_token(name);
}

bool
http_headers_add(struct evkeyvalq *headers, const char *name, struct bytes value)
{
	if (!http_header_is_valid(bytes_from_string(name), value))
		return false;
	/*
	 * Replaces evhttp_add_header(), which needs a NUL-terminated value and validates it again.
	 */
	struct evkeyval *header = memory_realloc(nullptr, 1, sizeof(*header));
	header->key = memory_copy_string(bytes_from_string(name));
	header->value = memory_copy_string(value);
	TAILQ_INSERT_TAIL(headers, header, next);
	return true;
}

bool
http_headers_set(struct evkeyvalq *headers, const char *name, struct bytes value)
{
	while (evhttp_remove_header(headers, name) == 0)
		continue;
	return http_headers_add(headers, name, value);
}

/* Each header is compared with two dozen names, and the first letter decides nearly all cases. */
static bool
names_are_equal(const char *a, const char *b)
{
	return (a[0] | 0x20) == (b[0] | 0x20) && strcasecmp(a, b) == 0;
}

size_t
http_headers_count(const struct evkeyvalq *headers, const char *name)
{
	const struct evkeyval *header;
	size_t count = 0;

	TAILQ_FOREACH (header, headers, next)
		count += names_are_equal(header->key, name);
	return count;
}

static bool
item_has_name(struct bytes item, const char *name)
{
	struct bytes item_name = NO_BYTES;

	if (!bytes_split(&item, ';', &item_name))
		return false;
	item_name = bytes_trim(item_name);
	return item_name.len == strlen(name) &&
	       strncasecmp(item_name.ptr, name, item_name.len) == 0;
}

bool
http_media_type_is(const char *content_type, const char *type)
{
	return item_has_name(bytes_from_string(content_type), type);
}

bool
http_list_contains(const char *list, const char *item)
{
	for (struct bytes rest = bytes_from_string(list), next; bytes_split(&rest, ',', &next);)
		if (item_has_name(next, item))
			return true;
	return false;
}

bool
http_header_is_hop_by_hop(const struct evkeyvalq *headers, const char *name)
{
	static const char *const hop_by_hop_names[] = {
	    "Connection",
	    "Keep-Alive",
	    "Proxy-Authenticate",
	    "Proxy-Connection",
	    "Proxy-Authorization",
	    "TE",
	    "Trailer",
	    "Transfer-Encoding",
	    "Upgrade",
	    "Content-Length",
	    "Content-Encoding",
	    "Accept-Encoding",
	    "Expect",
	    "Host",
	};

	for (size_t i = 0; i < COUNT_OF(hop_by_hop_names); i++)
		if (names_are_equal(name, hop_by_hop_names[i]))
			return true;
	return http_list_contains(evhttp_find_header(headers, "Connection"), name);
}
