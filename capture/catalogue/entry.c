#include "capture/catalogue/entry.h"

#include <ctype.h>

#include "capture/catalogue/search_terms.h"
#include "capture/database/database.h"
#include "capture/state/connection_store.h"
#include "capture/transport/url.h"
#include "formats/base/escape.h"
#include "formats/base/utf8.h"

#define GITHUB_NAMESPACE "io.github."

bool
entry_name_is_valid(struct bytes name)
{
	size_t slash_count = 0;

	for (size_t i = 0; i < name.len; i++) {
		slash_count += name.ptr[i] == '/';
		if (!isalnum((uint8_t)name.ptr[i]) && !memchr("._-/", name.ptr[i], 4))
			return false;
	}
	return name.len > 0 && name.len <= ENTRY_NAME_MAX_BYTES && slash_count <= 1 &&
	       isalnum((uint8_t)name.ptr[0]) && name.ptr[name.len - 1] != '/';
}

void
entry_set_text(json_t *entry, const char *member, struct bytes text)
{
	[[gnu::cleanup(buffer_free)]] struct buffer single_line = {}, escaped = {};

	buffer_append(&single_line, utf8_truncate(text, ENTRY_TEXT_MAX_BYTES));
	for (size_t i = 0; i < single_line.len; i++)
		if (isspace((uint8_t)single_line.ptr[i]))
			single_line.ptr[i] = ' ';
	escape_terminal(&escaped, bytes_trim(buffer_get_bytes(&single_line)));
	if (escaped.len > 0)
		json_object_set_new(entry, member, jansson_new_string(buffer_get_bytes(&escaped)));
	else
		json_object_del(entry, member);
}

bool
entry_set_url(json_t *entry, struct bytes text, bool *is_https)
{
	struct error ignored;
	[[gnu::cleanup(url_free)]] struct url url = {};

	/* Accept only printable ASCII, so that a homoglyph cannot spoof the displayed host. */
	for (size_t i = 0; i < text.len; i++)
		if (text.ptr[i] <= ' ' || text.ptr[i] > '~')
			return false;
	AUTO_FREE char *copy = memory_copy_string(text.ptr ? text : BYTES(""));

	if (text.len > ENTRY_URL_MAX_BYTES || !url_parse(copy, &url, &ignored))
		return false;
	if (url.user || url.password)
		return false;
	json_object_set_new(entry, "url", json_string(copy));
	entry_set_text(entry, "host", bytes_from_string(url.host));
	*is_https = url.is_https;
	return true;
}

static const char *
get_short_name(const json_t *entry)
{
	const char *name = row_get_text(entry, "name"), *slash = strchr(name, '/');

	return slash ? slash + 1 : name;
}

void
entry_fill_defaults(json_t *entry)
{
	const char *unqualified_name = get_short_name(entry);
	bool is_generic_name = strcmp(unqualified_name, "mcp") == 0 ||
	                       strcmp(unqualified_name, "server") == 0 ||
	                       strcmp(unqualified_name, "mcp-server") == 0;

	if (!row_get_text(entry, "title"))
		entry_set_text(entry, "title",
		               bytes_from_string(is_generic_name ? row_get_text(entry, "name")
		                                                 : unqualified_name));
	if (row_get_text(entry, "category"))
		return;
	AUTO_FREE char *text =
	    memory_printf("%s %s %.*s", unqualified_name, row_get_text(entry, "title"),
	                  BYTES_ARG(row_get_bytes(entry, "description")));

	entry_set_text(entry, "category", bytes_from_string(search_terms_guess_category(text)));
}

/* Returns the domain of `name` with a leading dot: .api.example.com for com.example.api/notes. */
static char *
convert_namespace_to_domain(const char *name)
{
	struct buffer domain = {};

	for (size_t end = strcspn(name, "/"), start; end > 0; end = start > 0 ? start - 1 : 0) {
		for (start = end; start > 0 && name[start - 1] != '.';)
			start--;
		buffer_printf(&domain, ".%.*s", (int)(end - start), name + start);
	}
	return buffer_get_string(&domain);
}

static void
set_badge(json_t *entry, const char *badge, json_t *text)
{
	json_object_set_new(entry, "badge", json_string(badge));
	json_object_set_new(entry, "badge_text", text);
}

/* The registry verifies the owner of a namespace, but not the owner of a server's URL. */
static void
add_badge(json_t *entry)
{
	const char *name = row_get_text(entry, "name");
	AUTO_FREE char *domain = convert_namespace_to_domain(name);
	AUTO_FREE char *host = memory_printf(".%s", row_get_text(entry, "host"));

	if (row_get_int(entry, "is_local")) {
		set_badge(entry, "local", json_string("Its URL was entered manually."));
	} else if (bytes_starts_with(bytes_from_string(name), BYTES(GITHUB_NAMESPACE))) {
		const char *account = name + strlen(GITHUB_NAMESPACE);

		set_badge(
		    entry, "github",
		    json_sprintf(
		        "Published from the GitHub account %.*s, which may not run the server.",
		        (int)strcspn(account, "/"), account));
	} else if (bytes_ends_with_nocase(bytes_from_string(host), domain)) {
		set_badge(entry, "own-domain",
		          json_sprintf("Published by whoever controls %s, and hosted there.",
		                       domain + 1));
	} else {
		set_badge(entry, "domain",
		          json_sprintf("Published by whoever controls %s, but hosted elsewhere.",
		                       domain + 1));
	}
}

void
entry_add_derived_members(json_t *entry)
{
	static const char *const nullable_members[] = {"website", "header", "header_template",
	                                               "unusable"};
	static const char *const string_members[] = {"description", "version"};

	struct bytes stored_headers = row_get_bytes(entry, "public_headers");
	struct error ignored;
	json_t *public_headers =
	    stored_headers.ptr ? jansson_parse(stored_headers, &ignored) : nullptr;

	json_object_set_new(entry, "public_headers",
	                    public_headers ? public_headers : json_object());
	add_badge(entry);
	for (size_t i = 0; i < COUNT_OF(nullable_members); i++)
		if (!row_get_text(entry, nullable_members[i]))
			json_object_set_new(entry, nullable_members[i], json_null());
	for (size_t i = 0; i < COUNT_OF(string_members); i++)
		if (!row_get_text(entry, string_members[i]))
			json_object_set_new(entry, string_members[i], json_string(""));
	json_object_set_new(entry, "edited", json_boolean(row_get_int(entry, "edited")));
	json_object_del(entry, "is_local");
}

static json_t *
build_credential(const json_t *entry, const char *secret, bool use_oauth2)
{
	if (use_oauth2)
		return json_pack("{ss}", "kind", "oauth2");
	if (!secret)
		return nullptr;
	const char *header = row_get_text(entry, "header");

	return json_pack("{ss ss* ss* so}", "kind", header ? "header" : "bearer", "name", header,
	                 "template", row_get_text(entry, "header_template"), "value",
	                 jansson_new_string(bytes_from_string(secret)));
}

json_t *
catalogue_build_connection_request(const json_t *entry, const char *name, const char *secret,
                                   bool use_oauth2, struct error *err)
{
	struct bytes kind = row_get_bytes(entry, "credential");
	const char *header = row_get_text(entry, "header");
	json_t *public_headers = json_object_get(entry, "public_headers");

	use_oauth2 = use_oauth2 || (!secret && bytes_equal_string(kind, "oauth2"));
	if (row_get_text(entry, "unusable"))
		error_set(err, "the entry cannot be installed unmodified: %s",
		          row_get_text(entry, "unusable"));
	else if (use_oauth2 && secret)
		error_set(err, "a secret and OAuth are mutually exclusive");
	else if (!use_oauth2 && !secret && !bytes_equal_string(kind, "unknown"))
		error_set(err, "the entry requires %s%s",
		          header ? "a value for the header " : "a bearer token",
		          header ? header : "");
	else
		return json_pack("{ss so s{ss sO*} so*}", "family", "mcp", "name",
		                 jansson_new_string(
		                     name ? bytes_from_string(name)
		                          : bytes_trim(utf8_truncate(row_get_bytes(entry, "title"),
		                                                     CONNECTION_NAME_MAX_BYTES))),
		                 "config", "endpoint", row_get_text(entry, "url"), "public_headers",
		                 json_object_size(public_headers) > 0 ? public_headers : nullptr,
		                 "credential", build_credential(entry, secret, use_oauth2));
	return nullptr;
}
