#include "formats/json/json_writer.h"

#include "formats/base/utf8.h"
#include "formats/json/canonical.h"
#include "formats/json/duplicate_keys.h"

void
json_write_open_object(struct buffer *out, json_t *object)
{
	jansson_append(out, object, JSON_COMPACT);
	out->len--;
}

void
json_write_separator(struct buffer *out)
{
	if (out->len > 0 && !strchr("{[", out->ptr[out->len - 1]))
		buffer_append_char(out, ',');
}

void
json_write_key(struct buffer *out, const char *name)
{
	json_write_separator(out);
	buffer_append_char(out, '"');
	buffer_append_string(out, name);
	buffer_append_string(out, "\":");
}

void
json_write_raw(struct buffer *out, const char *name, struct bytes json)
{
	if (!json.ptr)
		return;
	json_write_key(out, name);
	buffer_append(out, json);
}

void
json_write_value(struct buffer *out, const char *name, json_t *value)
{
	if (!value)
		return;
	json_write_key(out, name);
	jansson_append(out, value, JSON_COMPACT);
}

void
json_write_string(struct buffer *out, const char *name, struct bytes text)
{
	if (!text.ptr || !utf8_is_valid(text)) {
		json_write_value(out, name, jansson_new_string(text));
		return;
	}
	/* Several times faster than jansson, which matters because `text` may be a receipt. */
	json_write_key(out, name);
	canonical_append_string(out, text);
}

void
json_copy_members(struct buffer *out, struct span object, const char *const *names)
{
	for (; *names; names++)
		json_write_raw(out, *names, span_get_member(object, *names).raw);
}

static bool
is_listed(struct span name, const char *const *names)
{
	for (; *names; names++)
		if (key_equals_ignore_case(name, bytes_from_string(*names)))
			return true;
	return false;
}

void
json_copy_members_except(struct buffer *out, struct span object, const char *const *names)
{
	struct scanner members = span_iterate(object.type == SPAN_OBJECT ? object : NO_SPAN);

	for (struct span name, value; span_next_member(&members, &name, &value);) {
		if (is_listed(name, names))
			continue;
		json_write_separator(out);
		buffer_append(out, name.raw);
		buffer_append_char(out, ':');
		buffer_append(out, value.raw);
	}
}

struct span
span_from_json(struct bytes json)
{
	struct span value;

	return json.ptr && span_parse(json, &value, nullptr) ? value : NO_SPAN;
}
