#include "web/explorer/evidence_index.h"

#include "audit/query/query.h"
#include "web/explorer/assessment.h"
#include "web/explorer/body_view.h"
#include "web/explorer/row_selection.h"

/* A dropped directory can contain any number of unrelated files. */
constexpr size_t SKIPPED_LISTED_MAX = 1000;

struct file_contents {
	bool has_entry, has_malformed_value;
};

struct index_builder {
	struct sink sink;
	struct query query;
	struct evidence_index *index;
	const struct trust_store *trust;
	struct issue_groups issues;
	struct map files; /* from file name to struct file_contents */
	struct file_contents *current_file;
	/* These cover the period. */
	uint64_t verdict_counts[VERDICT_COUNT], refusal_count;
	struct operation_counts operations;
	json_t *summary;
};

static struct file_contents *
get_file_contents(struct index_builder *builder, struct bytes source)
{
	if (!builder->current_file ||
	    !bytes_equal(map_get_key(&builder->files, builder->current_file), source))
		builder->current_file = map_put(&builder->files, source, nullptr);
	return builder->current_file;
}

static void
on_entry(struct sink *sink, struct checked_entry *checked, const struct source_location *location,
         bool)
{
	struct index_builder *builder = (struct index_builder *)sink;

	get_file_contents(builder, location->source)->has_entry = true;
	tool_versions_add_entry(&builder->index->tool_versions, checked, true);
	builder->refusal_count += checked->entry.record.kind == KIND_REFUSAL &&
	                          builder->query.is_selected && checked_entry_is_verified(checked);
}

static void
on_receipt(struct sink *sink, const struct receipt *receipt)
{
	struct index_builder *builder = (struct index_builder *)sink;
	struct receipt_table *table = &builder->index->table;

	issue_groups_add_receipt(&builder->issues, receipt, table->row_count);
	receipt_table_add(table, receipt,
	                  receipt->is_document ? NO_BYTES
	                                       : builder->query.log_index.current->labels);
	if (!builder->query.is_selected)
		return;
	builder->verdict_counts[receipt->verdict]++;
	operation_counts_add(&builder->operations, receipt->verdict, receipt->operation);
}

static void
on_finding(struct sink *sink, const struct finding *finding)
{
	struct index_builder *builder = (struct index_builder *)sink;

	issue_groups_add_finding(&builder->issues, finding);
	if (finding->rule == &rules[RULE_MALFORMED_ENTRY])
		get_file_contents(builder, finding->location.source)->has_malformed_value = true;
}

static bool
has_damaged_file(const struct index_builder *builder)
{
	for (const struct file_contents *file = map_get_first(&builder->files); file;
	     file = map_get_next(file))
		if (file->has_entry && file->has_malformed_value)
			return true;
	return false;
}

static json_t *
build_verdict_counts(const struct index_builder *builder)
{
	json_t *counts = json_object();

	for (enum verdict verdict = VERDICT_SUPPORTED; verdict > VERDICT_NOT_CHECKED; verdict--)
		json_object_set_new(counts, json_values_get_verdict_name(verdict),
		                    json_values_build_count(builder->verdict_counts[verdict]));
	return counts;
}

static json_t *
build_signers(const struct summary *summary)
{
	json_t *list = json_array();

	for (const struct signer *signer = map_get_first(&summary->signers); signer;
	     signer = map_get_next(signer))
		json_array_append_new(
		    list, json_pack("{s:s,s:o?,s:s,s:o}", "fingerprint",
		                    map_get_key(&summary->signers, signer).ptr, "name",
		                    jansson_new_string(bytes_from_string(signer->name)), "status",
		                    json_values_get_trust_name(signer->trust_status), "entryCount",
		                    json_values_build_count(signer->entry_count)));
	return list;
}

static json_t *
build_trusted_keys(const struct trust_store *trust)
{
	json_t *list = json_array();

	for (size_t i = 0; i < trust->count;) {
		struct public_key_hex key = public_key_to_hex(&trust->items[i].key);
		struct key_entries entries = trust_find_key(trust, bytes_from_string(key.text));

		json_array_append_new(list, json_pack("{s:s,s:o?}", "fingerprint", key.text, "name",
		                                      jansson_new_string(bytes_from_string(
		                                          key_entries_get_name(entries)))));
		i += entries.count;
	}
	return list;
}

static json_t *
build_skipped_files(const struct file_detail_list *skipped)
{
	json_t *list = json_array();

	for (size_t i = 0; i < skipped->count && i < SKIPPED_LISTED_MAX; i++)
		json_array_append_new(
		    list,
		    json_pack("{s:o,s:o}", "source", jansson_new_string(skipped->items[i].source),
		              "reason", jansson_new_string(skipped->items[i].detail)));
	return list;
}

static void
on_end(struct sink *sink, const struct summary *summary)
{
	struct index_builder *builder = (struct index_builder *)sink;
	const struct evidence_index *index = builder->index;
	[[gnu::cleanup(row_selection_free)]] struct row_selection in_period =
	    row_selection_create(&index->table, builder->query.filter, nullptr);

	issue_groups_finish(&builder->issues, summary);
	const struct {
		const char *name;
		json_t *value;
	} members[] = {
	    {"exitStatus", json_integer(summary->exit_status)},
	    {"receiptCount", json_values_build_count(in_period.count)},
	    {"outsidePeriodCount",
	     json_values_build_count(index->table.row_count - in_period.count)},
	    {"logCount", json_values_build_count(summary->log_count)},
	    {"refusalCount", json_values_build_count(builder->refusal_count)},
	    {"verdicts", build_verdict_counts(builder)},
	    {"operations", json_values_build_operation_counts(&builder->operations)},
	    {"issues", issue_groups_build(&builder->issues)},
	    {"signers", build_signers(summary)},
	    {"trustedKeys", build_trusted_keys(builder->trust)},
	    {"skipped", build_skipped_files(&summary->skipped)},
	    {"skippedCount", json_values_build_count(summary->skipped.count)},
	    {"facets", row_selection_build_facets(&in_period)},
	};

	builder->summary = json_object();
	for (size_t i = 0; i < COUNT_OF(members); i++)
		json_object_set_new(builder->summary, members[i].name, members[i].value);
	assessment_add_members(builder->summary,
	                       &(struct assessment_input){summary, &builder->query.log_index,
	                                                  &builder->issues, &builder->operations,
	                                                  builder->trust->count,
	                                                  has_damaged_file(builder)});
}

json_t *
evidence_index_build(struct evidence_index *index, const struct engine_options *options,
                     const struct filter *period)
{
	struct index_builder builder = {.sink = {.entry = on_entry,
	                                         .receipt = on_receipt,
	                                         .finding = on_finding,
	                                         .error = on_finding,
	                                         .end = on_end},
	                                .index = index,
	                                .trust = options->trust,
	                                .files = MAP_OF(struct file_contents)};

	*index = (struct evidence_index){.table = receipt_table_init(),
	                                 .tool_versions = tool_versions_init(),
	                                 .since_us = period->since_us,
	                                 .until_us = period->until_us};
	query_init(&builder.query, period);
	builder.query.sink.next = &builder.sink;
	engine_run(line_index_init(&index->lines, options), &builder.query.sink);
	query_free(&builder.query);
	issue_groups_free(&builder.issues);
	map_clear(&builder.files);
	return builder.summary;
}

json_t *
evidence_index_locate_receipt(struct evidence_index *index, size_t row_index)
{
	[[gnu::cleanup(buffer_free)]] struct buffer locator = {};
	const struct table_row *row = receipt_table_get_row(&index->table, row_index);
	const struct log_location *location = row->location;
	const struct record call = {.server = row->names->values[NAME_SERVER],
	                            .tool = row->names->values[NAME_TOOL],
	                            .contract = row->names->contract};
	const struct tool_version *version = tool_versions_find(&index->tool_versions, &call);

	receipt_reference_encode(&locator, &row->reference, location->source);
	return json_pack(
	    "{s:o?,s:o,s:o,s:o,s:o?,s:o}", "start",
	    line_index_build_start(&index->lines, location->source,
	                           receipt_reference_get_line(&row->reference)),
	    "row", receipt_table_build_row(&index->table, row_index), "locator",
	    json_values_take_string(&locator), "path",
	    jansson_new_string((struct bytes){location->source.ptr, location->disk_path_len}),
	    "labels", jansson_new_string(location->labels), "toolDefinition",
	    body_view_build_for_tool(version));
}

void
evidence_index_free(struct evidence_index *index)
{
	receipt_table_free(&index->table);
	row_order_free(&index->order);
	line_index_free(&index->lines);
	tool_versions_free(&index->tool_versions);
}
