#include "formats/json/jansson_util.h"

#include "formats/base/utf8.h"
#include "formats/json/number.h"

json_t *
jansson_parse(struct bytes text, struct error *err)
{
	json_error_t parse_error;

	if (!utf8_check_bom(&text, err))
		return nullptr;
	/* jansson ignores a NUL that follows a number or a literal. */
	if (text.len == 0 || memchr(text.ptr, '\0', text.len)) {
		error_set(err, text.len == 0 ? "empty input; expected JSON"
		                             : "the input contains NUL bytes; expected UTF-8 JSON");
		return nullptr;
	}
	json_t *value = json_loadb(text.ptr, text.len, JSON_REJECT_DUPLICATES, &parse_error);

	if (!value) {
		/* jansson's message includes an excerpt of the input, which could be a secret. */
		char *excerpt = strstr(parse_error.text, " near '");

		if (excerpt)
			*excerpt = '\0';
		error_set(err, "invalid JSON at line %d, column %d: %s", parse_error.line,
		          parse_error.column, parse_error.text);
	}
	return value;
}

struct bytes
jansson_get_bytes(const json_t *value)
{
	return (struct bytes){json_string_value(value), json_string_length(value)};
}

bool
jansson_get_uint(const json_t *value, uint64_t *out)
{
	double number = json_number_value(value);

	if (!json_is_number(value) || number < 0 || number > (double)NUMBER_MAX_SAFE)
		return false;
	*out = (uint64_t)number;
	return (double)*out == number;
}

json_t *
jansson_new_string(struct bytes text)
{
	[[gnu::cleanup(buffer_free)]] struct buffer repaired = {};

	if (!text.ptr || utf8_is_valid(text))
		return json_stringn_nocheck(text.ptr, text.len);
	utf8_append_lossy(&repaired, text);
	return json_stringn_nocheck(repaired.ptr, repaired.len);
}

static int
append_output(const char *text, size_t len, void *out)
{
	buffer_append(out, (struct bytes){text, len});
	return 0;
}

void
jansson_append(struct buffer *out, json_t *value, size_t flags)
{
	if (json_dump_callback(value, append_output, out, flags | JSON_ENCODE_ANY) != 0)
		abort(); /* Only a programming error can make `value` unserializable. */
	json_decref(value);
}
