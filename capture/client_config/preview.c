#include "capture/client_config/preview.h"

#include "capture/transport/url.h"
#include "formats/base/escape.h"
#include "formats/json/duplicate_keys.h"

#define ELLIPSIS "..."

struct preview {
	struct buffer text;
	struct span server_name;
	const struct wrap_options *wrap_options;
	struct arena arena;
};

static bool
is_in_list(struct bytes text, const char *const *list, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (bytes_equal_string(text, list[i]))
			return true;
	return false;
}

bool
preview_is_generic_path(const char *path)
{
	static const char *const generic_segments[] = {"",       "mcp", "api", "http",
	                                               "stream", "v1",  "v2",  "v3"};

	for (struct bytes rest = bytes_from_string(path), segment;
	     bytes_split(&rest, '/', &segment);)
		if (!is_in_list(segment, generic_segments, COUNT_OF(generic_segments)))
			return false;
	return true;
}

static void
append_url(struct preview *preview, const char *text)
{
	[[gnu::cleanup(url_free)]] struct url url = {};
	struct error ignored;

	if (!strstr(text, "${") && url_parse(text, &url, &ignored))
		buffer_printf(&preview->text, "\"%s%s%s\"", url.origin,
		              preview_is_generic_path(url.path) ? url.path : "/" ELLIPSIS,
		              url.query ? "?" ELLIPSIS : "");
	else
		buffer_append_string(&preview->text, "\"" ELLIPSIS "\"");
}

/* Returns true if `text` is an argument or path that `wrap` itself writes. */
static bool
is_generated_value(const struct preview *preview, struct bytes text)
{
	const struct wrap_options *options = preview->wrap_options;
	const char *const safe_strings[] = {
	    "proxy",          "--name",       "--store",    "--key",       "--state",
	    "--header-env",   "--url",        "--",         "stdio",       "http",
	    options->program, options->store, options->key, options->state};

	return is_in_list(text, safe_strings, COUNT_OF(safe_strings)) ||
	       span_equals(preview->server_name, text);
}

/* Appends `value`, or ELLIPSIS. `label` is its member name, or the preceding array element. */
static void
append_string(struct preview *preview, struct span value, struct span label, bool is_program)
{
	struct bytes text =
	    arena_copy_bytes(&preview->arena, span_decode_string(value, &preview->arena));

	if (is_generated_value(preview, text) || (is_program && !strpbrk(text.ptr, " \t=:")) ||
	    (span_equals_string(label, "--header-env") && strstr(text.ptr, "=" WRAP_HEADER_PREFIX)))
		buffer_append(&preview->text, value.raw);
	else if (span_equals_string(label, "--url") || span_equals_string(label, "url") ||
	         span_equals_string(label, "Url"))
		append_url(preview, text.ptr);
	else
		buffer_append_string(&preview->text, "\"" ELLIPSIS "\"");
}

/*
 * Appends `value` without comments. `is_program` is true for the entry's `command`, and for the
 * argument after the proxy's `--`.
 */
static void
append_value(struct preview *preview, struct span value, struct span label, bool is_program,
             unsigned depth)
{
	struct scanner items = span_iterate(value);
	struct span previous = NO_SPAN, item;
	bool is_object = value.type == SPAN_OBJECT, is_proxy = false;

	if (value.type == SPAN_STRING)
		append_string(preview, value, label, is_program);
	else if (value.type < SPAN_ARRAY)
		buffer_append(&preview->text,
		              value.type == SPAN_NUMBER ? BYTES(ELLIPSIS) : value.raw);
	if (value.type < SPAN_ARRAY)
		return;
	buffer_append_char(&preview->text, is_object ? '{' : '[');
	for (size_t i = 0; is_object ? span_next_member(&items, &previous, &item)
	                             : span_next_element(&items, &item);
	     i++, previous = item) {
		bool is_program_item =
		    is_object ? depth == 0 && key_equals_ignore_case(previous, BYTES("command"))
		              : is_proxy && span_equals_string(previous, "--");

		buffer_append_string(&preview->text, i > 0 ? ", " : "");
		if (is_object) {
			buffer_append(&preview->text, previous.raw);
			buffer_append_string(&preview->text, ": ");
		}
		append_value(preview, item, previous, is_program_item, depth + 1);
		is_proxy =
		    i == 0 ? span_equals_string(item, "proxy") : is_proxy && !is_program_item;
	}
	buffer_append_char(&preview->text, is_object ? '}' : ']');
}

void
preview_append_entry(struct buffer *out, struct bytes entry, struct span server_name,
                     const struct wrap_options *wrap_options)
{
	struct preview preview = {.server_name = server_name, .wrap_options = wrap_options};

	append_value(&preview, (struct span){entry, SPAN_OBJECT, false}, NO_SPAN, false, 0);
	escape_terminal(out, buffer_get_bytes(&preview.text));
	buffer_free(&preview.text);
	arena_free(&preview.arena);
}
