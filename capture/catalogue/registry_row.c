#include "capture/catalogue/registry_row.h"

#include "capture/catalogue/entry.h"
#include "capture/catalogue/remote_inputs.h"

#define OFFICIAL_META "io.modelcontextprotocol.registry/official"

static struct bytes
get_string_member(struct span object, const char *member, struct arena *arena)
{
	return span_decode_string(span_get_member(object, member), arena);
}

/* Returns the entry members for `remote`, or nullptr if it has no valid https URL or template. */
static json_t *
parse_remote(struct span remote, struct arena *arena)
{
	struct bytes url = remote_inputs_expand_url(remote, arena);
	json_t *candidate = json_object();
	bool is_https = false;

	remote_inputs_read_headers(candidate, remote, arena);
	if (bytes_starts_with(url, BYTES("https://")) && bytes_contains(url, BYTES("{"))) {
		if (!entry_set_url(candidate, url, &is_https))
			entry_set_text(candidate, "host", BYTES("(to be filled in)"));
		entry_set_text(candidate, "url", url);
		entry_set_text(candidate, "unusable", BYTES("its URL has placeholders to fill in"));
	} else if (!entry_set_url(candidate, url, &is_https) || !is_https) {
		json_decref(candidate);
		return nullptr;
	}
	if (!span_equals_string(span_get_member(remote, "type"), "streamable-http"))
		entry_set_text(candidate, "unusable", BYTES("it does not offer Streamable HTTP"));
	return candidate;
}

/* Copies to `entry` the first usable remote, or else the first. Fails if all are malformed. */
static bool
parse_remotes(json_t *entry, struct span remotes, struct arena *arena)
{
	struct scanner items = span_iterate(remotes);
	json_auto_t *best = nullptr;
	bool has_remote = false;

	for (struct span remote; span_next_element(&items, &remote); has_remote = true) {
		json_auto_t *candidate = parse_remote(remote, arena);

		if (candidate && (!best || (json_object_get(best, "unusable") &&
		                            !json_object_get(candidate, "unusable")))) {
			json_decref(best);
			best = json_incref(candidate);
		}
	}
	if (best)
		json_object_update(entry, best);
	return best || !has_remote;
}

static void
parse_website(json_t *entry, struct span server, struct arena *arena)
{
	struct bytes text = get_string_member(server, "websiteUrl", arena);
	json_auto_t *website = json_object();
	bool is_https;

	if (text.len == 0)
		text = get_string_member(span_get_member(server, "repository"), "url", arena);
	if (entry_set_url(website, text, &is_https))
		json_object_set(entry, "website", json_object_get(website, "url"));
}

bool
registry_row_parse(struct span row, struct registry_row *out)
{
	static const char *const string_members[] = {"name", "title", "description", "version"};
	struct span server = span_get_member(row, "server");
	struct span meta = span_get_member(span_get_member(row, "_meta"), OFFICIAL_META);
	struct span status = span_get_member(meta, "status");
	[[gnu::cleanup(arena_free)]] struct arena arena = {};
	struct bytes name = get_string_member(server, "name", &arena);

	*out = (struct registry_row){.is_deleted = span_equals_string(status, "deleted"),
	                             .is_latest =
	                                 span_get_member(meta, "isLatest").type != SPAN_FALSE};
	if (entry_name_is_valid(name) && bytes_contains(name, BYTES("/"))) {
		json_t *entry = out->entry = json_object();

		for (size_t i = 0; i < COUNT_OF(string_members); i++)
			entry_set_text(entry, string_members[i],
			               get_string_member(server, string_members[i], &arena));
		entry_set_text(entry, "status",
		               span_equals_string(status, "deprecated") ? BYTES("deprecated")
		                                                        : BYTES("active"));
		out->is_malformed =
		    !parse_remotes(entry, span_get_member(server, "remotes"), &arena);
	}
	/* Most rows are package-only, and only their name and version are stored. */
	if (json_object_get(out->entry, "url")) {
		parse_website(out->entry, server, &arena);
		entry_fill_defaults(out->entry);
	}
	return out->entry != nullptr;
}
