#include "verify/report/json_rows.h"

#include "formats/json/jansson_util.h"

/* The template cache is cleared at this size, so that memory is bounded for any input. */
constexpr size_t CACHE_MAX_BYTES = MIB;

struct json_rows
json_rows_init(void)
{
	return (struct json_rows){.templates = MAP_OF(struct bytes),
	                          .witnessed_us = NOT_WITNESSED_US};
}

static void
append_gap(struct bytes gap, void *array)
{
	json_array_append_new(array, jansson_new_string(gap));
}

static json_t *
build_template(const struct receipt *receipt)
{
	const struct record *record = receipt_get_record(receipt);
	json_t *gaps = json_array(), *problems = json_array();

	receipt_for_each_gap(receipt, append_gap, gaps);
	for (unsigned i = 0; i < PROBLEM_COUNT; i++)
		if (receipt->problems & 1u << i)
			json_array_append_new(problems, json_string(rules[i].code));
	return json_pack(
	    "{s:s,s:s,s:o*,s:o?,s:o?,s:o*,s:o,s:o,s:o}", "verdict",
	    verdict_get_name(receipt->verdict), "operation",
	    operation_to_string(receipt->operation), "reason", jansson_new_string(receipt->reason),
	    "server", jansson_new_string(record->server), "tool", jansson_new_string(record->tool),
	    "actor", jansson_new_string(record->actor), "gaps", gaps, "problems", problems,
	    "source", jansson_new_string(receipt->location.source));
}

static void
add_to_key(struct bytes value, void *key)
{
	size_t len = value.ptr ? value.len : SIZE_MAX;

	buffer_append(key, (struct bytes){(const char *)&len, sizeof(len)});
	if (value.ptr)
		buffer_append(key, value);
}

/* Builds the cache key from every value that build_template() reads. */
static void
build_key(struct buffer *key, const struct receipt *receipt)
{
	const struct record *record = receipt_get_record(receipt);
	char codes[] = {(char)receipt->verdict, (char)receipt->operation, (char)receipt->problems};

	key->len = 0;
	buffer_append(key, (struct bytes){codes, sizeof(codes)});
	add_to_key(receipt->reason, key);
	add_to_key(record->server, key);
	add_to_key(record->tool, key);
	add_to_key(record->actor, key);
	add_to_key(receipt->location.source, key);
	receipt_for_each_gap(receipt, add_to_key, key);
}

static struct bytes
get_template(struct json_rows *rows, const struct receipt *receipt)
{
	build_key(&rows->key, receipt);
	if (bytes_equal(buffer_get_bytes(&rows->key), buffer_get_bytes(&rows->last_key)))
		return rows->last_template;
	if (rows->cached_bytes > CACHE_MAX_BYTES) {
		map_clear(&rows->templates);
		arena_reset(&rows->arena);
		rows->cached_bytes = 0;
	}
	struct bytes *template = map_put(&rows->templates, buffer_get_bytes(&rows->key), nullptr);
	struct buffer scratch = rows->last_key;

	if (!template->ptr) {
		scratch.len = 0;
		jansson_append(&scratch, build_template(receipt),
		               JSON_COMPACT | JSON_EMBED | JSON_ENSURE_ASCII);
		*template = arena_copy_bytes(&rows->arena, buffer_get_bytes(&scratch));
		rows->cached_bytes += rows->key.len + template->len;
	}
	rows->last_key = rows->key;
	rows->key = scratch;
	return rows->last_template = *template;
}

static void
append_witness_time(struct json_rows *rows, struct buffer *out, int64_t witnessed_us)
{
	if (witnessed_us == NOT_WITNESSED_US) {
		buffer_append_string(out, "\"witnessed\":null,");
		return;
	}
	if (witnessed_us != rows->witnessed_us)
		rows->witnessed = timestamp_format(witnessed_us);
	rows->witnessed_us = witnessed_us;
	buffer_append_string(out, "\"witnessed\":\"");
	buffer_append(out, (struct bytes){rows->witnessed.text, TIMESTAMP_LEN});
	buffer_append_string(out, "\",");
}

void
json_rows_append_receipt(struct json_rows *rows, struct buffer *out, const struct receipt *receipt)
{
	struct receipt_id id = receipt_format_id(receipt);

	buffer_append_string(out, "\"id\":\"");
	buffer_append_string(out, id.text);
	buffer_append_string(out, "\",\"time\":\"");
	buffer_append(out, receipt_get_record(receipt)->time);
	buffer_append_string(out, "\",");
	append_witness_time(rows, out, receipt->witnessed_us);
	buffer_append(out, get_template(rows, receipt));
	buffer_append_string(out, ",\"line\":");
	buffer_append_uint(out, receipt->location.line);
	buffer_append_string(out, ",\"masked\":");
	buffer_append_uint(out, receipt->masked_count);
}

void
json_rows_free(struct json_rows *rows)
{
	map_clear(&rows->templates);
	arena_free(&rows->arena);
	buffer_free(&rows->key);
	buffer_free(&rows->last_key);
}
