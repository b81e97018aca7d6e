#include "formats/evidence/heads.h"

#include "formats/json/jansson_util.h"
#include "formats/json/number.h"

static bool
parse_head(const json_t *object, struct head *head, struct error *err)
{
	if (!hex_normalize(jansson_get_bytes(json_object_get(object, "log")), head->log,
	                   ID_HEX_LEN))
		return FAIL(err, "\"log\" must be 32 hex digits");
	if (!hex_normalize(jansson_get_bytes(json_object_get(object, "hash")), head->hash.hex,
	                   DIGEST_HEX_LEN))
		return FAIL(err, "\"hash\" must be 64 hex digits");
	return jansson_get_uint(json_object_get(object, "seq"), &head->seq) ||
	       FAIL(err, "\"seq\" must be a non-negative integer, without quotes");
}

bool
heads_parse(struct heads *heads, struct bytes file_text, struct error *err)
{
	json_auto_t *root = jansson_parse(file_text, err);
	const json_t *array = json_object_get(root, "heads");

	if (!root)
		return false;
	if (!json_is_array(array))
		return FAIL(err, "expected {\"heads\":[{\"log\":...,\"seq\":...,\"hash\":...}]}");
	if (json_array_size(array) == 0)
		return FAIL(err, "\"heads\" is empty, so it would check nothing; the command that "
		                 "wrote this file probably failed");
	for (size_t i = 0; i < json_array_size(array); i++) {
		struct head head;

		if (!parse_head(json_array_get(array, i), &head, err)) {
			error_add_prefix(err, "head %zu", i + 1);
			return false;
		}
		*LIST_APPEND(heads) = head;
	}
	return true;
}

static bool
copy_hex_string(struct span value, char *out, size_t len)
{
	if (value.type != SPAN_STRING || !hex_is_valid(span_strip_quotes(value), len))
		return false;
	memcpy(out, span_strip_quotes(value).ptr, len);
	return true;
}

bool
heads_read_array(struct heads *heads, struct bytes array)
{
	struct scanner items = span_iterate((struct span){array, SPAN_ARRAY, false});
	struct span item;

	while (span_next_element(&items, &item)) {
		struct head head;

		if (!copy_hex_string(span_get_member(item, "log"), head.log, ID_HEX_LEN) ||
		    !copy_hex_string(span_get_member(item, "hash"), head.hash.hex,
		                     DIGEST_HEX_LEN) ||
		    !bytes_parse_uint(span_get_member(item, "seq").raw, NUMBER_MAX_SAFE, &head.seq))
			return false;
		if (heads)
			*LIST_APPEND(heads) = head;
	}
	return bytes_starts_with(array, BYTES("[")) && items.error == SCAN_OK;
}

void
heads_write_array(struct buffer *out, const struct heads *heads)
{
	json_t *array = json_array();

	for (size_t i = 0; i < heads->count; i++) {
		const struct head *head = &heads->items[i];

		json_array_append_new(array, json_pack("{s:s#,s:s#,s:I}", "hash", head->hash.hex,
		                                       DIGEST_HEX_LEN, "log", head->log, ID_HEX_LEN,
		                                       "seq", (json_int_t)head->seq));
	}
	/* With sorted keys, hex strings and integers, jansson's compact form is canonical. */
	jansson_append(out, array, JSON_COMPACT);
}
