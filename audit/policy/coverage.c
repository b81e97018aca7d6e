#include "audit/policy/coverage.h"

#include <stdio.h>

#include "audit/policy/argument_schema.h"
#include "formats/base/composite_key.h"

/* The sets of processed names are caches. They are cleared at this size to bound memory. */
constexpr size_t NAME_CACHE_MAX_COUNT = 10000;

/* One tool glob of one rule. */
struct tool_selector {
	char rule_name[48];
	const char *glob;
	enum match_mode mode;
	const struct argument_rule *argument_rule; /* nullptr for other rules */
	bool requires_call;                        /* a descriptor alone does not apply the rule */

	bool has_tool, has_call, has_argument, has_server;
	bool has_excluding_schema, may_declare_path;
	/* The first tool of each category, as `server / tool`, or empty. */
	struct buffer tool_on_other_server, tool_with_similar_name;
};

struct rule_coverage {
	struct {
		struct tool_selector *items;
		size_t count, capacity;
	} selectors;
	struct map server_cache, call_cache, descriptor_cache;
	struct buffer key;
};

static void
add_selectors(struct rule_coverage *coverage, const struct glob_list *globs,
              struct tool_selector prototype)
{
	for (size_t i = 0; i < globs->count; i++) {
		prototype.glob = globs->items[i];
		*LIST_APPEND(&coverage->selectors) = prototype;
	}
}

static void
add_item_selectors(struct rule_coverage *coverage, const char *member_name, size_t index,
                   const struct glob_list *globs, const struct argument_rule *argument_rule)
{
	struct tool_selector prototype = {.glob = "*",
	                                  .mode = MATCH_FOR_DENY,
	                                  .argument_rule = argument_rule,
	                                  .requires_call = true};

	snprintf(prototype.rule_name, sizeof(prototype.rule_name), "%s item %zu", member_name,
	         index + 1);
	if (globs->count == 0)
		*LIST_APPEND(&coverage->selectors) = prototype;
	add_selectors(coverage, globs, prototype);
}

struct rule_coverage *
coverage_create(const struct policy *policy)
{
	struct rule_coverage *coverage = memory_calloc(sizeof(*coverage));

	coverage->server_cache = MAP_OF(char);
	coverage->call_cache = MAP_OF(char);
	coverage->descriptor_cache = MAP_OF(char);
	add_selectors(coverage, &policy->denied,
	              (struct tool_selector){.rule_name = "tools.deny", .mode = MATCH_FOR_DENY});
	for (size_t i = 0; i < policy->arguments.count; i++)
		add_item_selectors(coverage, "arguments", i, &policy->arguments.items[i].tools,
		                   &policy->arguments.items[i]);
	for (size_t i = 0; i < policy->limits.count; i++)
		add_item_selectors(coverage, "limits", i, &policy->limits.items[i].tools, nullptr);
	add_selectors(coverage, &policy->allowed,
	              (struct tool_selector){.rule_name = "tools.allow", .mode = MATCH_FOR_ALLOW});
	add_selectors(
	    coverage, &policy->read_only,
	    (struct tool_selector){.rule_name = "tools.read_only", .mode = MATCH_FOR_ALLOW});
	return coverage;
}

/* Returns true if `key` was not in `cache`. */
static bool
insert_key(struct map *cache, struct bytes key)
{
	bool is_new;

	if (cache->count > NAME_CACHE_MAX_COUNT)
		map_clear(cache);
	map_put(cache, key, &is_new);
	return is_new;
}

void
coverage_add_server(struct rule_coverage *coverage, struct bytes server)
{
	if (!server.ptr || !insert_key(&coverage->server_cache, server))
		return;
	for (size_t i = 0; i < coverage->selectors.count; i++) {
		struct tool_selector *selector = &coverage->selectors.items[i];

		selector->has_server |= tool_glob_matches_server(selector->glob, server);
	}
}

static void
add_unmatched_tool(struct tool_selector *selector, const struct record *record)
{
	if (selector->mode != MATCH_FOR_DENY)
		return;
	if (selector->tool_on_other_server.len == 0 &&
	    tool_glob_matches_without_server(selector->glob, record->tool))
		violations_format_tool(&selector->tool_on_other_server, record);
	if (selector->tool_with_similar_name.len == 0 &&
	    tool_glob_is_misspelling(selector->glob, record))
		violations_format_tool(&selector->tool_with_similar_name, record);
}

static void
add_tool(struct tool_selector *selector, const struct entry *entry, bool has_descriptor)
{
	if (!tool_glob_matches(selector->glob, &entry->record, selector->mode)) {
		add_unmatched_tool(selector, &entry->record);
		return;
	}
	selector->has_tool = true;
	if (entry->record.kind == KIND_CALL) {
		selector->has_call = true;
		selector->may_declare_path |= !has_descriptor;
		return;
	}
	if (!selector->argument_rule)
		return;
	if (argument_schema_excludes_path(entry->content, selector->argument_rule))
		selector->has_excluding_schema = true;
	else
		selector->may_declare_path = true;
}

void
coverage_add_entry(struct rule_coverage *coverage, const struct entry *entry)
{
	const struct record *record = &entry->record;

	if (coverage->selectors.count == 0)
		return;
	struct bytes key =
	    COMPOSITE_KEY(&coverage->key, record->server, record->tool, record->contract);

	if (!insert_key(record->kind == KIND_CALL ? &coverage->call_cache
	                                          : &coverage->descriptor_cache,
	                key))
		return;
	bool has_descriptor = map_find(&coverage->descriptor_cache, key) != nullptr;

	for (size_t i = 0; i < coverage->selectors.count; i++)
		add_tool(&coverage->selectors.items[i], entry, has_descriptor);
}

void
coverage_add_argument(struct rule_coverage *coverage, const struct argument_rule *rule,
                      const struct record *call)
{
	for (size_t i = 0; i < coverage->selectors.count; i++) {
		struct tool_selector *selector = &coverage->selectors.items[i];

		if (selector->argument_rule == rule && !selector->has_argument)
			selector->has_argument =
			    tool_glob_matches(selector->glob, call, MATCH_FOR_DENY);
	}
}

/* Appends to `cause` why `selector` cannot match, or nothing if it can. */
static void
format_mismatch(struct buffer *cause, const struct tool_selector *selector)
{
	if (selector->has_excluding_schema && !selector->may_declare_path &&
	    !selector->has_argument)
		buffer_printf(cause,
		              "matches no tool whose inputSchema declares the path %s, and no "
		              "call has that argument",
		              selector->argument_rule->path);
	if (selector->has_tool)
		return;
	if (!selector->has_server && selector->tool_on_other_server.len > 0)
		buffer_printf(cause, "names no server in the evidence, which has the tool %.*s",
		              BYTES_ARG(buffer_get_bytes(&selector->tool_on_other_server)));
	else if (selector->tool_with_similar_name.len > 0)
		buffer_printf(cause,
		              "matches no tool, but the evidence has %.*s; write SERVER/TOOL",
		              BYTES_ARG(buffer_get_bytes(&selector->tool_with_similar_name)));
}

static bool
was_applied(const struct tool_selector *selector)
{
	if (selector->argument_rule)
		return selector->has_argument;
	return selector->requires_call ? selector->has_call : selector->has_tool;
}

void
coverage_report_rules(const struct rule_coverage *coverage, struct violation_reporter *violations)
{
	[[gnu::cleanup(buffer_free)]] struct buffer cause = {};

	for (size_t i = 0; i < coverage->selectors.count; i++) {
		struct tool_selector *selector = &coverage->selectors.items[i];
		struct glob_list globs = {.items = &selector->glob, .count = 1};

		cause.len = 0;
		format_mismatch(&cause, selector);
		if (cause.len > 0)
			violations_add(violations, POLICY_RULE_CANNOT_MATCH,
			               &(struct violation_subject){.tools = &globs},
			               "%s: \"%s\" %s", selector->rule_name, selector->glob,
			               buffer_get_string(&cause));
		else if (!was_applied(selector))
			violations_add_unapplied_rule(violations, selector->rule_name,
			                              bytes_from_string(selector->glob));
	}
}

void
coverage_free(struct rule_coverage *coverage)
{
	for (size_t i = 0; i < coverage->selectors.count; i++) {
		buffer_free(&coverage->selectors.items[i].tool_on_other_server);
		buffer_free(&coverage->selectors.items[i].tool_with_similar_name);
	}
	free(coverage->selectors.items);
	map_clear(&coverage->server_cache);
	map_clear(&coverage->call_cache);
	map_clear(&coverage->descriptor_cache);
	buffer_free(&coverage->key);
	free(coverage);
}
