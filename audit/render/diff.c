#include "audit/render/diff.h"

#include "audit/render/json_printer.h"
#include "formats/base/escape.h"
#include "formats/base/utf8.h"
#include "formats/json/canonical.h"

/* Each leaf stores its full path, so COMPARED_MAX_BYTES and PATH_MAX_BYTES bound the memory use. */
constexpr size_t COMPARED_MAX_BYTES = 256 * KIB;
constexpr size_t PATH_MAX_BYTES = 200;

struct leaf {
	struct bytes value; /* canonical JSON */
	size_t duplicate_count;
};

struct flattened_json {
	struct map leaves; /* by path */
	struct buffer path, scratch;
	struct arena arena;
};

static void
add_leaf(struct flattened_json *flattened, struct span value)
{
	struct scanner scanner = scanner_create(value.raw);
	size_t path_len = flattened->path.len;
	bool is_new;
	struct leaf *leaf =
	    map_put(&flattened->leaves, buffer_get_bytes(&flattened->path), &is_new);

	/* A duplicate key must not hide one of its values. */
	while (!is_new) {
		buffer_printf(&flattened->path, " (%zu)", ++leaf->duplicate_count + 1);
		leaf = map_put(&flattened->leaves, buffer_get_bytes(&flattened->path), &is_new);
	}
	flattened->path.len = path_len;
	flattened->scratch.len = 0;
	leaf->value =
	    canonical_append_value(&flattened->scratch, &scanner, NUMBERS_EXACT) == nullptr
	        ? arena_copy_bytes(&flattened->arena, buffer_get_bytes(&flattened->scratch))
	        : value.raw;
}

static void
flatten_value(struct flattened_json *flattened, struct span value)
{
	struct scanner items = span_iterate(value);
	size_t path_len = flattened->path.len, count = 0;
	struct span name, item;

	while (value.type >= SPAN_ARRAY && path_len < PATH_MAX_BYTES &&
	       (value.type == SPAN_ARRAY ? span_next_element(&items, &item)
	                                 : span_next_member(&items, &name, &item))) {
		if (value.type == SPAN_ARRAY) {
			buffer_printf(&flattened->path, "[%zu]", count);
		} else {
			buffer_append_string(&flattened->path, path_len > 0 ? "." : "");
			span_append_decoded(&flattened->path, name);
		}
		flatten_value(flattened, item);
		flattened->path.len = path_len;
		count++;
	}
	if (count == 0)
		add_leaf(flattened, value);
}

static bool
flatten_descriptor(struct flattened_json *flattened, struct bytes descriptor)
{
	struct span root;

	*flattened = (struct flattened_json){.leaves = MAP_OF(struct leaf)};
	if (descriptor.len > COMPARED_MAX_BYTES || !span_parse(descriptor, &root, nullptr))
		return false;
	flatten_value(flattened, root);
	return true;
}

static void
free_flattened_json(struct flattened_json *flattened)
{
	map_clear(&flattened->leaves);
	buffer_free(&flattened->path);
	buffer_free(&flattened->scratch);
	arena_free(&flattened->arena);
}

/* If `other` is ASCII, every non-ASCII character of `leaf` is escaped: it may be a homoglyph. */
static void
append_diff_line(struct buffer *out, const char *sign, struct bytes path, const struct leaf *leaf,
                 const struct leaf *other)
{
	buffer_append_string(out, sign);
	if (other)
		escape_terminal(out, path);
	else
		json_printer_append_ascii_text(out, path);
	buffer_append_string(out, ": ");
	if (other && utf8_is_ascii(other->value))
		json_printer_append_ascii_text(out, leaf->value);
	else
		escape_terminal(out, leaf->value);
	buffer_append_char(out, '\n');
}

static void
compare_leaves(struct buffer *out, const struct map *before, const struct map *after)
{
	for (const struct leaf *old = map_get_first(before); old; old = map_get_next(old)) {
		struct bytes path = map_get_key(before, old);
		const struct leaf *new = map_find(after, path);

		if (new && bytes_equal(old->value, new->value))
			continue;
		append_diff_line(out, "- ", path, old, new);
		if (new)
			append_diff_line(out, "+ ", path, new, old);
	}
	for (const struct leaf *new = map_get_first(after); new; new = map_get_next(new))
		if (!map_find(before, map_get_key(after, new)))
			append_diff_line(out, "+ ", map_get_key(after, new), new, nullptr);
}

void
diff_append_invisible_warning(struct buffer *out, const struct tool_version *version)
{
	[[gnu::cleanup(buffer_free)]] struct buffer tags = {}, escaped = {};
	struct span root;
	size_t count = 0;

	if (!version->descriptor.ptr || !span_parse(version->descriptor, &root, nullptr))
		return;
	/*
	 * JSON has no backslash outside strings, so the entire text can be decoded as string
	 * content.
	 */
	for (struct bytes rest = root.raw; rest.len > 0;) {
		uint32_t code_point = span_next_code_point(&rest);
		char encoded[4];

		if ((code_point >= ' ' && code_point <= '~') || code_point == '\n' ||
		    code_point == '\r' || code_point == '\t')
			continue;
		escaped.len = 0;
		escape_terminal(&escaped,
		                (struct bytes){encoded, utf8_encode(encoded, code_point)});
		count += escaped.ptr[0] == '\\';
		if (is_tag_character(code_point))
			buffer_append_char(&tags, (char)(code_point - UNICODE_TAG_BASE));
	}
	if (count > 0)
		buffer_printf(out, "! invisible characters: %zu%s%s\n", count,
		              tags.len > 0 ? ", which spell: " : "", buffer_get_string(&tags));
}

void
diff_append(struct buffer *out, const struct tool_version *before, const struct tool_version *after)
{
	struct flattened_json old, new;
	size_t start = out->len;

	if (!before->descriptor.ptr || !after->descriptor.ptr) {
		buffer_append_string(out,
		                     "! a descriptor is withheld, so the two cannot be compared\n");
		return;
	}
	bool has_old = flatten_descriptor(&old, before->descriptor);

	if (flatten_descriptor(&new, after->descriptor) && has_old)
		compare_leaves(out, &old.leaves, &new.leaves);
	else
		buffer_append_string(out,
		                     "! a descriptor is not JSON or is past 256 KiB, and was not "
		                     "compared; `show` prints it\n");
	if (before->is_masked || after->is_masked)
		buffer_append_string(out, "! masked values may differ too\n");
	else if (out->len == start)
		buffer_append_string(out, "! they differ only in how their JSON is written\n");
	diff_append_invisible_warning(out, after);
	free_flattened_json(&old);
	free_flattened_json(&new);
}
