#include "capture/recorder/request_secrets.h"

#include <event2/http.h>
#include <fnmatch.h>
#include <sodium.h>

#include "capture/recorder/credential_values.h"
#include "capture/transport/url.h"
#include "formats/base/memory.h"

/* Shorter values are seldom credentials, and would mask ordinary words and numbers. */
constexpr size_t VALUE_MIN_BYTES = 8;
constexpr size_t PATH_WORD_MAX_BYTES = 16;

enum url_component {
	COMPONENT_PATH,
	COMPONENT_OTHER,
};

struct masker_update {
	struct masker *masker;
	masker_update_fn *update_secret;
};

static bool
is_possible_secret(const char *text, size_t len, enum url_component component)
{
	if (component == COMPONENT_PATH)
		return len >= PATH_WORD_MAX_BYTES ||
		       (len >= VALUE_MIN_BYTES &&
		        text[strspn(text, "abcdefghijklmnopqrstuvwxyz-/")]);
	return len >= VALUE_MIN_BYTES ||
	       (strpbrk(text, "0123456789") && text[strspn(text, "0123456789.-")]);
}

static void
visit_raw_and_decoded(const char *text, secret_visitor_fn *visit, void *context)
{
	AUTO_FREE char *decoded = evhttp_uridecode(text, 0, nullptr);

	if (!decoded)
		memory_exit_exhausted();
	visit(context, bytes_from_string(text));
	if (*decoded && strcmp(decoded, text) != 0)
		visit(context, bytes_from_string(decoded));
}

static void
visit_url_part(struct bytes part, enum url_component component, secret_visitor_fn *visit,
               void *context)
{
	AUTO_FREE char *text = memory_copy_string(part);

	if (is_possible_secret(text, part.len, component))
		visit_raw_and_decoded(text, visit, context);
}

/* Returns the text after the "=" in `pair`, or all of `pair` if it has none. */
static struct bytes
get_pair_value(struct bytes pair)
{
	const char *equals = memchr(pair.ptr, '=', pair.len);

	return equals ? bytes_from_range(equals + 1, pair.ptr + pair.len) : pair;
}

/* libcurl sends the user and password of a URL in an Authorization header, in base64. */
static void
visit_basic_credentials(const struct url *url, secret_visitor_fn *visit, void *context)
{
	AUTO_FREE char *pair =
	    memory_printf("%s:%s", url->user, url->password ? url->password : "");
	size_t len;
	AUTO_FREE char *decoded = evhttp_uridecode(pair, 0, &len);

	if (!decoded)
		memory_exit_exhausted();
	size_t size = sodium_base64_encoded_len(len, sodium_base64_VARIANT_ORIGINAL);
	AUTO_FREE char *encoded = memory_calloc(size);
	sodium_bin2base64(encoded, size, (unsigned char *)decoded, len,
	                  sodium_base64_VARIANT_ORIGINAL);
	visit(context, bytes_from_string(encoded));
}

void
request_secrets_visit_url(const char *text, secret_visitor_fn *visit, void *context)
{
	[[gnu::cleanup(url_free)]] struct url url = {};
	struct error ignored;
	struct bytes part;

	if (!text || !url_parse(text, &url, &ignored))
		return;
	if (url.password && *url.password)
		visit_raw_and_decoded(url.password, visit, context);
	if (url.user && *url.user)
		visit_basic_credentials(&url, visit, context);
	visit_url_part(bytes_from_string(url.user), COMPONENT_OTHER, visit, context);
	visit_url_part(bytes_from_string(url.path), COMPONENT_PATH, visit, context);
	for (struct bytes rest = bytes_from_string(url.path); bytes_split(&rest, '/', &part);)
		visit_url_part(part, COMPONENT_PATH, visit, context);
	visit_url_part(bytes_from_string(url.query), COMPONENT_OTHER, visit, context);
	for (struct bytes rest = bytes_from_string(url.query); bytes_split(&rest, '&', &part);)
		visit_url_part(get_pair_value(part), COMPONENT_OTHER, visit, context);
}

/*
 * Any unlisted header may hold a credential. Mcp-Param-* repeats an argument, and is classified by
 * name.
 */
static bool
is_public_header(const char *name)
{
	static const char *const patterns[] = {
	    "Accept*",       "Content-*",   "Mcp-Protocol-Version",
	    "Mcp-Method",    "Mcp-Name",    "Mcp-Param-*",
	    "User-Agent",    "Host",        "Origin",
	    "Cache-Control", "Pragma",      "Sec-*",
	    "Last-Event-ID", "traceparent", "tracestate",
	    "X-Forwarded-*",
	};

	for (size_t i = 0; i < COUNT_OF(patterns); i++)
		if ((patterns[i][0] | 0x20) == (name[0] | 0x20) &&
		    fnmatch(patterns[i], name, FNM_CASEFOLD) == 0)
			return true;
	return false;
}

void
request_secrets_visit_header(const char *name, struct bytes value, secret_visitor_fn *visit,
                             void *context)
{
	struct bytes cookie;

	if (value.len < VALUE_MIN_BYTES)
		return;
	if (is_public_header(name) &&
	    !credential_is_secret_member(credential_classify_name(bytes_from_string(name)), value))
		return;
	visit(context, value);
	while (strcasecmp(name, "Cookie") == 0 && bytes_split(&value, ';', &cookie))
		if (get_pair_value(cookie).len >= VALUE_MIN_BYTES)
			visit(context, get_pair_value(cookie));
}

static void
apply_update(void *context, struct bytes secret)
{
	const struct masker_update *update = context;

	update->update_secret(update->masker, secret);
}

void
request_secrets_update_url(struct masker *masker, masker_update_fn *update_secret, const char *url)
{
	request_secrets_visit_url(url, apply_update,
	                          &(struct masker_update){masker, update_secret});
}

void
request_secrets_update_header(struct masker *masker, masker_update_fn *update_secret,
                              const char *name, struct bytes value)
{
	request_secrets_visit_header(name, value, apply_update,
	                             &(struct masker_update){masker, update_secret});
}
