#include "web/explorer/receipt_table.h"

#include "formats/base/composite_key.h"
#include "formats/base/utf8.h"
#include "web/explorer/json_values.h"

struct receipt_table
receipt_table_init(void)
{
	return (struct receipt_table){.names = MAP_OF(struct call_names),
	                              .locations = MAP_OF(struct log_location),
	                              .results = MAP_OF(struct call_result)};
}

static const struct call_names *
intern_names(struct receipt_table *table, const struct record *record)
{
	bool is_new;
	struct call_names *names = map_put(&table->names,
	                                   COMPOSITE_KEY(&table->key, record->server, record->tool,
	                                                 record->actor, record->contract),
	                                   &is_new);

	if (!is_new)
		return names;
	struct bytes key = map_get_key(&table->names, names);

	for (size_t i = 0; i < NAME_COLUMN_COUNT; i++)
		names->values[i] = composite_key_next_part(&key);
	names->contract = composite_key_next_part(&key);
	names->index = (uint32_t)table->names.count - 1;
	return names;
}

static const struct log_location *
intern_location(struct receipt_table *table, const struct receipt *receipt, struct bytes labels)
{
	const struct log_location *previous =
	    table->row_count > 0 ? receipt_table_get_row(table, table->row_count - 1)->location
	                         : nullptr;

	if (previous && bytes_equal(previous->log, receipt->log) &&
	    bytes_equal(previous->source, receipt->location.source) &&
	    bytes_equal(previous->labels, labels))
		return previous;
	/* A file name may be invalid UTF-8, so it cannot be a part of the composite key. */
	COMPOSITE_KEY(&table->key, receipt->log, labels);
	buffer_append(&table->key, receipt->location.source);
	struct log_location *location =
	    map_put(&table->locations, buffer_get_bytes(&table->key), nullptr);
	struct bytes key = map_get_key(&table->locations, location);

	location->log = composite_key_next_part(&key);
	location->labels = composite_key_next_part(&key);
	location->source = key;
	location->disk_path_len = receipt->location.outer_len;
	return location;
}

static const struct call_result *
intern_result(struct receipt_table *table, const struct receipt *receipt)
{
	const char *label = receipt_get_verdict_label(receipt);
	struct call_result *result =
	    map_put(&table->results,
	            COMPOSITE_KEY(&table->key, receipt->reason, bytes_from_string(label)), nullptr);
	struct bytes key = map_get_key(&table->results, result);

	*result = (struct call_result){label, composite_key_next_part(&key)};
	return result;
}

void
receipt_table_add(struct receipt_table *table, const struct receipt *receipt, struct bytes labels)
{
	const struct record *record = receipt_get_record(receipt);
	struct record_number duration = receipt->outcome
	                                    ? receipt->outcome->entry.record.duration_us
	                                    : (struct record_number){};
	struct table_row row = {.time_us = record->time_us,
	                        .names = intern_names(table, record),
	                        .verdict = (uint8_t)receipt->verdict,
	                        .operation = (uint8_t)receipt->operation,
	                        .seq = receipt->seq,
	                        .witnessed_us = receipt->witnessed_us,
	                        .duration_us = duration.is_present ? duration.value : NO_DURATION,
	                        .location = intern_location(table, receipt, labels),
	                        .result = intern_result(table, receipt),
	                        .reference = receipt_reference_create(receipt)};

	if (table->row_count % ROWS_PER_BLOCK == 0)
		*LIST_APPEND(&table->blocks) = memory_realloc(nullptr, ROWS_PER_BLOCK, sizeof(row));
	table->blocks.items[table->blocks.count - 1][table->row_count++ % ROWS_PER_BLOCK] = row;
}

void
receipt_table_free(struct receipt_table *table)
{
	for (size_t i = 0; i < table->blocks.count; i++)
		free(table->blocks.items[i]);
	free(table->blocks.items);
	map_clear(&table->names);
	map_clear(&table->locations);
	map_clear(&table->results);
	buffer_free(&table->key);
}

static struct receipt_id
format_row_id(const struct table_row *row)
{
	return receipt_format_id(&(struct receipt){.log = row->location->log, .seq = row->seq});
}

json_t *
receipt_table_build_row(const struct receipt_table *table, size_t row_index)
{
	const struct table_row *row = receipt_table_get_row(table, row_index);
	struct receipt_id id = format_row_id(row);

	return json_pack(
	    "{s:o,s:s,s:o,s:s,s:s,s:s,s:o?,s:o?,s:o?,s:o?,s:o?,s:o,s:o,s:o}", "rowIndex",
	    json_values_build_count(row_index), "id", id.text, "time",
	    json_values_build_time(row->time_us), "verdict",
	    json_values_get_verdict_name(row->verdict), "verdictLabel", row->result->verdict_label,
	    "operation", json_values_get_operation_name(row->operation), "server",
	    jansson_new_string(row->names->values[NAME_SERVER]), "tool",
	    jansson_new_string(row->names->values[NAME_TOOL]), "actor",
	    jansson_new_string(row->names->values[NAME_ACTOR]), "durationUs",
	    row->duration_us == NO_DURATION ? nullptr : json_values_build_count(row->duration_us),
	    "reason", jansson_new_string(row->result->reason), "witnessed",
	    json_values_build_time(row->witnessed_us), "source",
	    jansson_new_string(row->location->source), "line",
	    json_values_build_count(receipt_reference_get_line(&row->reference)));
}

static struct bytes
format_row_key(struct buffer *key, const struct table_row *row)
{
	struct receipt_id id = format_row_id(row);

	key->len = 0;
	buffer_append_string(key, id.text);
	buffer_append_char(key, ':');
	buffer_append_uint(key, receipt_reference_get_line(&row->reference));
	buffer_append_char(key, ':');
	utf8_append_lossy(key, row->location->source);
	return buffer_get_bytes(key);
}

json_t *
receipt_table_find_rows(const struct receipt_table *table, char *const *keys, size_t count)
{
	[[gnu::cleanup(map_clear)]] struct map key_indexes = MAP_OF(size_t);
	[[gnu::cleanup(buffer_free)]] struct buffer key = {};
	json_t *rows = json_array();

	for (size_t i = 0; i < count; i++) {
		*(size_t *)map_put(&key_indexes, bytes_from_string(keys[i]), nullptr) = i;
		json_array_append_new(rows, json_null());
	}
	for (size_t i = 0; i < table->row_count; i++) {
		const size_t *key_index =
		    map_find(&key_indexes, format_row_key(&key, receipt_table_get_row(table, i)));

		if (key_index)
			json_array_set_new(rows, *key_index, receipt_table_build_row(table, i));
	}
	return rows;
}
