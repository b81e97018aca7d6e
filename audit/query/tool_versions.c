#include "audit/query/tool_versions.h"

#include "formats/base/composite_key.h"

struct tool_versions
tool_versions_init(void)
{
	return (struct tool_versions){.versions = MAP_OF(struct tool_version)};
}

static struct bytes
make_version_key(struct tool_versions *tool_versions, const struct record *record,
                 enum verdict verdict)
{
	return COMPOSITE_KEY(
	    &tool_versions->key, record->server, record->tool, record->contract,
	    verdict_is_failure(verdict) ? bytes_from_string(verdict_get_name(verdict)) : NO_BYTES);
}

static struct tool_version *
observe_version(struct tool_versions *tool_versions, const struct record *record,
                enum verdict verdict, bool is_selected)
{
	bool is_new;
	struct tool_version *version = map_put(
	    &tool_versions->versions, make_version_key(tool_versions, record, verdict), &is_new);

	if (is_new) {
		struct bytes key = map_get_key(&tool_versions->versions, version);

		version->server = composite_key_next_part(&key);
		version->tool = composite_key_next_part(&key);
		version->contract = composite_key_next_part(&key);
		version->verdict = verdict_is_failure(verdict) ? verdict : VERDICT_SUPPORTED;
	}
	if (is_new || record->time_us < version->first_us)
		version->first_us = record->time_us;
	if (is_new || record->time_us > version->last_us)
		version->last_us = record->time_us;
	version->is_selected = version->is_selected || is_selected;
	return version;
}

void
tool_versions_add_entry(struct tool_versions *tool_versions, const struct checked_entry *checked,
                        bool is_selected)
{
	const struct record *record = &checked->entry.record;

	if (record->kind != KIND_CONTRACT)
		return;
	struct tool_version *version =
	    observe_version(tool_versions, record, entry_get_verdict(checked), is_selected);

	if (verdict_is_failure(version->verdict))
		return;
	version->has_contract_entry = true;
	if (checked->entry.content.ptr &&
	    (!version->descriptor.ptr || (version->is_masked && record->body_masked == 0))) {
		version->descriptor =
		    arena_copy_bytes(&tool_versions->descriptors, checked->entry.content);
		version->is_masked = record->body_masked > 0;
	}
	struct contract_observation *observation = LIST_APPEND(&tool_versions->observations);

	*observation = (struct contract_observation){.version = version,
	                                             .time_us = record->time_us,
	                                             .seq = record->seq,
	                                             .is_selected = is_selected};
	memcpy(observation->log, record->log.ptr, ID_HEX_LEN);
}

void
tool_versions_add_receipt(struct tool_versions *tool_versions, const struct receipt *receipt,
                          bool is_selected)
{
	if (receipt->call)
		observe_version(tool_versions, &receipt->call->entry.record, receipt->verdict,
		                is_selected)
		    ->call_count += is_selected;
}

static int
compare_tools(const struct tool_version *a, const struct tool_version *b)
{
	int order = bytes_compare(a->server, b->server);

	return order != 0 ? order : bytes_compare(a->tool, b->tool);
}

bool
tool_version_has_same_tool(const struct tool_version *a, const struct tool_version *b)
{
	return compare_tools(a, b) == 0;
}

static int
compare_versions(const void *a, const void *b)
{
	const struct tool_version *left = a, *right = b;
	int order = compare_tools(left, right);

	if (order == 0)
		order = COMPARE(left->first_us, right->first_us);
	if (order == 0)
		order = bytes_compare(left->contract, right->contract);
	return order != 0 ? order : (int)left->verdict - (int)right->verdict;
}

static int
compare_observations(const void *a, const void *b)
{
	const struct contract_observation *left = a, *right = b;
	int order = compare_tools(left->version, right->version);

	if (order == 0)
		order = COMPARE(left->time_us, right->time_us);
	if (order == 0)
		order = memcmp(left->log, right->log, ID_HEX_LEN);
	return order != 0 ? order : COMPARE(left->seq, right->seq);
}

void
tool_versions_finish(struct tool_versions *tool_versions)
{
	struct contract_observation *observations = tool_versions->observations.items;

	tool_versions->sorted = map_sort_values(&tool_versions->versions, compare_versions);
	if (observations)
		qsort(observations, tool_versions->observations.count, sizeof(*observations),
		      compare_observations);
	for (size_t i = 0; observations && i < tool_versions->observations.count; i++) {
		observations[i].is_first =
		    i == 0 || !tool_version_has_same_tool(observations[i - 1].version,
		                                          observations[i].version);
		if (!observations[i].is_first &&
		    observations[i - 1].version != observations[i].version)
			observations[i].previous = observations[i - 1].version;
	}
}

const struct tool_version *
tool_versions_find(struct tool_versions *tool_versions, const struct record *call)
{
	return map_find(&tool_versions->versions,
	                make_version_key(tool_versions, call, VERDICT_SUPPORTED));
}

void
tool_versions_free(struct tool_versions *tool_versions)
{
	map_clear(&tool_versions->versions);
	arena_free(&tool_versions->descriptors);
	buffer_free(&tool_versions->key);
	free(tool_versions->observations.items);
	free(tool_versions->sorted);
}
