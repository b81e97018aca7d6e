#include "web/explorer/row_selection.h"

#include "web/explorer/json_values.h"
#include "web/explorer/search_pass.h"

/* The page shows facets in a list box. */
constexpr size_t FACETS_MAX = 1000;

struct facet {
	struct bytes name;
	uint64_t count;
};

/* Returns an array, which the caller frees, from call_names.index to the result of `filter`. */
static bool *
match_names(const struct receipt_table *table, const struct filter *filter)
{
	bool *matches = memory_calloc((table->names.count + 1) * sizeof(*matches));
	struct record record = {};

	for (const struct call_names *names = map_get_first(&table->names); names;
	     names = map_get_next(names)) {
		record.server = names->values[NAME_SERVER];
		record.tool = names->values[NAME_TOOL];
		record.actor = names->values[NAME_ACTOR];
		matches[names->index] = filter_matches_names(filter, &record);
	}
	return matches;
}

static bool
apply_search_result(struct row_selection *selection, struct search_result result)
{
	selection->unsearched_body_count += result.unsearched_body_count;
	selection->masked_body_count += result.masked_body_count;
	return result.is_match;
}

static void
select_row(struct row_selection *selection, size_t row_index, int64_t time_us)
{
	selection->is_selected[row_index] = true;
	selection->count++;
	if (time_us < selection->first_us)
		selection->first_us = time_us;
	if (time_us > selection->last_us)
		selection->last_us = time_us;
}

struct row_selection
row_selection_create(const struct receipt_table *table, const struct filter *filter,
                     const char *search_results)
{
	AUTO_FREE bool *names_match = match_names(table, filter);
	struct row_selection selection = {.table = table,
	                                  .is_selected =
	                                      memory_calloc((table->row_count + 1) * sizeof(bool)),
	                                  .first_us = INT64_MAX,
	                                  .last_us = INT64_MIN};

	for (size_t i = 0; i < table->row_count; i++) {
		const struct table_row *row = receipt_table_get_row(table, i);
		bool is_match = names_match[row->names->index] &&
		                filter_matches_time(filter, row->time_us) &&
		                filter_matches_verdict(filter, row->verdict) &&
		                filter_matches_operation(filter, row->operation);

		if (is_match && search_results)
			is_match = apply_search_result(&selection,
			                               search_result_decode(search_results[i]));
		if (is_match)
			select_row(&selection, i, row->time_us);
	}
	return selection;
}

json_t *
row_selection_build_page(const struct row_selection *selection, const uint32_t *row_indexes,
                         uint64_t offset, uint64_t limit)
{
	json_t *rows = json_array();
	uint64_t position = 0;

	for (size_t i = 0; i < selection->table->row_count && position < offset + limit; i++) {
		if (!selection->is_selected[row_indexes[i]])
			continue;
		if (position >= offset)
			json_array_append_new(
			    rows, receipt_table_build_row(selection->table, row_indexes[i]));
		position++;
	}
	return rows;
}

static int
compare_facets(const void *a, const void *b)
{
	const struct facet *left = a, *right = b;

	return left->count != right->count ? COMPARE(right->count, left->count)
	                                   : bytes_compare(left->name, right->name);
}

/* `row_counts` is indexed by call_names.index. */
static json_t *
build_column_facets(const struct receipt_table *table, const uint64_t *row_counts,
                    enum name_column column)
{
	[[gnu::cleanup(map_clear)]] struct map facets = MAP_OF(struct facet);
	json_t *list = json_array();

	for (const struct call_names *names = map_get_first(&table->names); names;
	     names = map_get_next(names)) {
		if (names->values[column].len == 0 || row_counts[names->index] == 0)
			continue;
		struct facet *facet = map_put(&facets, names->values[column], nullptr);

		facet->name = names->values[column];
		facet->count += row_counts[names->index];
	}
	AUTO_FREE struct facet **sorted = map_sort_values(&facets, compare_facets);

	for (size_t i = 0; i < facets.count && i < FACETS_MAX; i++)
		json_array_append_new(list, json_pack("{s:o,s:o}", "name",
		                                      jansson_new_string(sorted[i]->name), "count",
		                                      json_values_build_count(sorted[i]->count)));
	return list;
}

json_t *
row_selection_build_facets(const struct row_selection *selection)
{
	const struct receipt_table *table = selection->table;
	AUTO_FREE uint64_t *row_counts =
	    memory_calloc((table->names.count + 1) * sizeof(*row_counts));

	for (size_t i = 0; i < table->row_count; i++)
		row_counts[receipt_table_get_row(table, i)->names->index] +=
		    selection->is_selected[i];
	return json_pack("{s:o,s:o,s:o}", "servers",
	                 build_column_facets(table, row_counts, NAME_SERVER), "tools",
	                 build_column_facets(table, row_counts, NAME_TOOL), "actors",
	                 build_column_facets(table, row_counts, NAME_ACTOR));
}

void
row_selection_free(struct row_selection *selection)
{
	free(selection->is_selected);
}
