#include "audit/query/filter.h"

#include "formats/base/ascii.h"
#include "formats/base/shell_quote.h"

struct normalized_name {
	char text[32];
};

/* Removes case, spaces, '_' and '-' from `name`, so that "partially-supported" is accepted. */
static struct normalized_name
normalize_name(struct bytes name)
{
	struct normalized_name normalized = {};

	for (size_t i = 0, len = 0; i < name.len && len < sizeof(normalized.text) - 1; i++)
		if (!strchr(" _-", name.ptr[i]))
			normalized.text[len++] = ascii_to_lower(name.ptr[i]);
	return normalized;
}

/* Returns VERDICT_NOT_CHECKED for an unknown `name`. */
static enum verdict
parse_verdict_name(struct bytes name)
{
	static const struct {
		const char *normalized;
		enum verdict verdict;
	} names[] = {
	    {"supported", VERDICT_SUPPORTED}, {"partiallysupported", VERDICT_PARTIAL},
	    {"partial", VERDICT_PARTIAL},     {"outcomeunknown", VERDICT_UNKNOWN},
	    {"unknown", VERDICT_UNKNOWN},     {"untrusted", VERDICT_UNTRUSTED},
	    {"invalid", VERDICT_INVALID},
	};

	for (size_t i = 0; i < COUNT_OF(names); i++)
		if (strcmp(normalize_name(name).text, names[i].normalized) == 0)
			return names[i].verdict;
	return VERDICT_NOT_CHECKED;
}

bool
filter_add_verdicts(struct filter *filter, const char *names, struct error *err)
{
	struct bytes rest = bytes_from_string(names), name = rest;

	do {
		bytes_split(&rest, ',', &name);
		if (parse_verdict_name(name) == VERDICT_NOT_CHECKED)
			return FAIL(
			    err,
			    "--verdict: \"%.*s\" is not one of supported, partial, unknown, "
			    "untrusted and invalid",
			    BYTES_ARG(name));
		filter->verdicts |= 1u << parse_verdict_name(name);
	} while (rest.len > 0);
	return true;
}

/* Returns the bit of filter.operations for `name`, or 0 for an unknown `name`. */
static unsigned
parse_operation_name(struct bytes name)
{
	struct normalized_name normalized = normalize_name(name);

	if (strcmp(normalized.text, "unknown") == 0)
		return 1u << OPERATION_UNKNOWN;
	for (enum operation_status status = OPERATION_SUCCEEDED; status <= OPERATION_UNKNOWN;
	     status++) {
		struct bytes expected = bytes_from_string(operation_to_string(status));

		if (strcmp(normalized.text, normalize_name(expected).text) == 0)
			return 1u << status;
	}
	return 0;
}

bool
filter_add_operations(struct filter *filter, const char *names, struct error *err)
{
	struct bytes rest = bytes_from_string(names), name = rest;

	do {
		bytes_split(&rest, ',', &name);
		if (parse_operation_name(name) == 0)
			return FAIL(err,
			            "--operation: \"%.*s\" is not one of succeeded, failed, "
			            "input_required and unknown",
			            BYTES_ARG(name));
		filter->operations |= parse_operation_name(name);
	} while (rest.len > 0);
	return true;
}

bool
filter_has_period(const struct filter *filter)
{
	return filter->since_us != INT64_MIN || filter->until_us != INT64_MAX;
}

bool
filter_has_call_criteria(const struct filter *filter)
{
	return filter->servers.count + filter->tools.count + filter->actors.count +
	               filter->searches.count >
	           0 ||
	       filter->verdicts != 0 || filter->operations != 0;
}

bool
filter_overlaps_range(const struct filter *filter, int64_t first_us, int64_t last_us)
{
	return last_us >= filter->since_us && first_us < filter->until_us;
}

bool
filter_matches_time(const struct filter *filter, int64_t time_us)
{
	return filter_overlaps_range(filter, time_us, time_us);
}

static bool
matches_name(const struct glob_list *globs, struct bytes name)
{
	return globs->count == 0 || glob_list_matches(globs, name);
}

/* A glob without a colon also matches NAME in `KIND:NAME` and in `KIND:NAME/token:ID`. */
static bool
matches_actor(const struct glob_list *globs, struct bytes actor)
{
	struct bytes rest = actor, kind, name = NO_BYTES;

	if (matches_name(globs, actor))
		return true;
	bytes_split(&rest, ':', &kind);
	bytes_split(&rest, '/', &name);
	for (size_t i = 0; i < globs->count; i++)
		if (!strchr(globs->items[i], ':') && glob_matches(globs->items[i], name, false))
			return true;
	return false;
}

/* Returns true if `glob` is `SERVER/TOOL`, or `SERVER / TOOL` as reports print it, and matches. */
static bool
matches_qualified_tool(const char *glob, const struct record *record)
{
	const char *slash = strrchr(glob, '/');

	if (!slash || !glob_matches(slash + 1 + strspn(slash + 1, " "), record->tool, false))
		return false;
	AUTO_FREE char *server_glob = memory_copy_string(bytes_trim(bytes_from_range(glob, slash)));
	return glob_matches(server_glob, record->server, false);
}

bool
filter_matches_tool(const struct filter *filter, const struct record *record)
{
	if (!matches_name(&filter->servers, record->server))
		return false;
	if (matches_name(&filter->tools, record->tool))
		return true;
	for (size_t i = 0; i < filter->tools.count; i++)
		if (matches_qualified_tool(filter->tools.items[i], record))
			return true;
	return false;
}

bool
filter_matches_names(const struct filter *filter, const struct record *record)
{
	return filter_matches_tool(filter, record) && matches_actor(&filter->actors, record->actor);
}

bool
filter_matches_verdict(const struct filter *filter, enum verdict verdict)
{
	return filter->verdicts == 0 || (filter->verdicts & 1u << verdict);
}

bool
filter_matches_operation(const struct filter *filter, enum operation_status operation)
{
	return filter->operations == 0 || (filter->operations & 1u << operation);
}

enum match_result
filter_search(const struct filter *filter, struct bytes content)
{
	enum match_result result = MATCH_NOT_FOUND;

	for (size_t i = 0; i < filter->searches.count && result != MATCH_FOUND; i++) {
		enum match_result match =
		    search_pattern_match_decoded(filter->searches.items[i].pattern, content);

		result = match == MATCH_NOT_FOUND ? result : match;
	}
	return result;
}

bool
labels_contain(struct bytes labels, const char *key_glob)
{
	struct scanner members = span_iterate((struct span){labels, SPAN_OBJECT, false});
	const char *equals = strchr(key_glob, '=');
	struct span name, value;
	[[gnu::cleanup(arena_free)]] struct arena arena = {};
	bool is_match = false;

	while (labels.ptr && equals && !is_match && span_next_member(&members, &name, &value))
		is_match = span_equals(name, bytes_from_range(key_glob, equals)) &&
		           glob_matches(equals + 1, span_decode_string(value, &arena), false);
	return is_match;
}

bool
filter_matches_labels(const struct filter *filter, struct bytes labels)
{
	for (size_t i = 0; i < filter->labels.count; i++)
		if (!labels_contain(labels, filter->labels.items[i]))
			return false;
	return true;
}

static void
append_option(struct buffer *out, const char *name, const char *value)
{
	buffer_printf(out, "%s--%s ", out->len > 0 ? " " : "", name);
	shell_append_quoted(out, bytes_from_string(value));
}

static void
append_glob_options(struct buffer *out, const char *name, const struct glob_list *globs)
{
	for (size_t i = 0; i < globs->count; i++)
		append_option(out, name, globs->items[i]);
}

void
filter_append_options(const struct filter *filter, struct buffer *out)
{
	append_glob_options(out, "label", &filter->labels);
	append_glob_options(out, "server", &filter->servers);
	append_glob_options(out, "tool", &filter->tools);
	append_glob_options(out, "actor", &filter->actors);
	for (enum verdict verdict = 0; verdict < VERDICT_COUNT; verdict++)
		if (filter->verdicts & 1u << verdict)
			append_option(out, "verdict", verdict_get_name(verdict));
	for (enum operation_status status = OPERATION_SUCCEEDED; status <= OPERATION_UNKNOWN;
	     status++)
		if (filter->operations & 1u << status)
			append_option(out, "operation", operation_to_string(status));
	for (size_t i = 0; i < filter->searches.count; i++)
		append_option(out, filter->searches.items[i].option_name,
		              filter->searches.items[i].text);
}

void
filter_free(struct filter *filter)
{
	for (size_t i = 0; i < filter->searches.count; i++)
		search_pattern_free(filter->searches.items[i].pattern);
	free(filter->searches.items);
	free(filter->servers.items);
	free(filter->tools.items);
	free(filter->actors.items);
	free(filter->labels.items);
}

enum verdict
entry_get_verdict(const struct checked_entry *checked)
{
	if (checked_entry_get_problems(checked) != 0)
		return VERDICT_INVALID;
	return checked->trust_status == KEY_TRUSTED ? VERDICT_SUPPORTED : VERDICT_UNTRUSTED;
}
