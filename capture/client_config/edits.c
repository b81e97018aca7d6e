#include "capture/client_config/edits.h"

#include "formats/json/canonical.h"

static const char *
get_end(struct bytes text)
{
	return text.ptr + text.len;
}

static bool
is_space(char character)
{
	return character == ' ' || character == '\t' || character == '\r' || character == '\n';
}

void
edits_replace_text(struct edit_list *edits, struct bytes old_text, struct bytes new_text)
{
	struct text_edit edit = {old_text, arena_copy_bytes(&edits->arena, new_text), edits->count};

	*LIST_APPEND(edits) = edit;
}

static void
replace_with_buffer(struct edit_list *edits, struct bytes old_text, struct buffer *new_text)
{
	edits_replace_text(edits, old_text, buffer_get_bytes(new_text));
	buffer_free(new_text);
}

static void
delete_range(struct edit_list *edits, const char *start, const char *end)
{
	edits_replace_text(edits, bytes_from_range(start, end), BYTES(""));
}

void
edits_set_string(struct edit_list *edits, struct span old_string, struct bytes text)
{
	struct buffer quoted = {};

	canonical_append_string(&quoted, text);
	replace_with_buffer(edits, old_string.raw, &quoted);
}

/* Returns the line break and indentation before `item` if it starts a line, or else a space. */
static struct bytes
get_separator(struct span container, const char *item)
{
	const char *cursor = item;

	while (cursor > container.raw.ptr && (cursor[-1] == ' ' || cursor[-1] == '\t'))
		cursor--;
	if (cursor[-1] != '\n' && cursor[-1] != '\r')
		return BYTES(" ");
	return bytes_from_range(cursor - (cursor[-1] == '\n' && cursor[-2] == '\r' ? 2 : 1), item);
}

void
edits_add_member(struct edit_list *edits, struct span object, struct config_member after,
                 const char *name, struct bytes value)
{
	struct buffer text = {};

	buffer_append_char(&text, ',');
	buffer_append(&text, get_separator(object, after.name.raw.ptr));
	buffer_printf(&text, "\"%s\": ", name);
	buffer_append(&text, value);
	replace_with_buffer(edits, (struct bytes){get_end(after.value.raw), 0}, &text);
}

/* Returns the first token in `container` at or after `start`, skipping whitespace and comments. */
static const char *
find_next_token(struct span container, const char *start)
{
	struct scanner scanner = scanner_create(bytes_from_range(start, get_end(container.raw)));

	scanner.allow_comments = true;
	scanner_peek(&scanner);
	return scanner.cursor;
}

static bool
is_blank(const char *start, const char *end)
{
	return bytes_trim(bytes_from_range(start, end)).len == 0;
}

/*
 * Deletes `item` with the comma after `previous_end` or, if that is nullptr, with the comma that
 * follows `item`.
 */
static void
remove_item(struct edit_list *edits, struct span container, const char *previous_end,
            struct bytes item)
{
	if (previous_end) {
		const char *comma = find_next_token(container, previous_end);
		bool has_no_comment = is_blank(comma + 1, item.ptr);

		delete_range(edits, comma, has_no_comment ? item.ptr : comma + 1);
		delete_range(edits, item.ptr, get_end(item));
		return;
	}
	const char *comma = find_next_token(container, get_end(item)), *next = comma + 1;

	delete_range(edits, item.ptr, get_end(item));
	if (*comma != ',')
		return;
	while (is_space(*next))
		next++;
	delete_range(edits, comma, next);
}

static bool
is_deleted(const struct edit_list *edits, const char *cursor)
{
	for (size_t i = edits->count; i-- > 0;)
		if (edits->items[i].old_text.ptr == cursor && edits->items[i].new_text.len == 0)
			return true;
	return false;
}

void
edits_remove_member(struct edit_list *edits, struct span object, struct config_member member)
{
	struct scanner items = span_iterate(object);
	const char *previous_end = nullptr;
	bool has_retained_member = false;

	for (struct config_member sibling;
	     span_next_member(&items, &sibling.name, &sibling.value) &&
	     sibling.name.raw.ptr < member.name.raw.ptr;) {
		has_retained_member =
		    has_retained_member || !is_deleted(edits, sibling.name.raw.ptr);
		previous_end = get_end(sibling.value.raw);
	}
	remove_item(edits, object, has_retained_member ? previous_end : nullptr,
	            bytes_from_range(member.name.raw.ptr, get_end(member.value.raw)));
}

void
edits_prepend_elements(struct edit_list *edits, struct span array, struct bytes elements)
{
	struct scanner items = span_iterate(array);
	struct buffer text = {};
	struct span first;
	bool is_empty = !span_next_element(&items, &first);

	buffer_append(&text, elements);
	buffer_append_char(&text, is_empty ? ' ' : ',');
	if (!is_empty)
		buffer_append(&text, get_separator(array, first.raw.ptr));
	replace_with_buffer(edits, (struct bytes){is_empty ? array.raw.ptr + 1 : first.raw.ptr, 0},
	                    &text);
}

bool
edits_was_array_empty(struct span array, struct span last)
{
	return *get_end(last.raw) == ' ' && *find_next_token(array, get_end(last.raw)) == ']';
}

void
edits_remove_leading_elements(struct edit_list *edits, struct span array, size_t count)
{
	struct scanner items = span_iterate(array);
	struct span element = NO_SPAN;

	for (size_t i = 0; i < count && span_next_element(&items, &element); i++)
		remove_item(edits, array, nullptr, element.raw);
	if (element.type != SPAN_ABSENT && edits_was_array_empty(array, element))
		delete_range(edits, get_end(element.raw), get_end(element.raw) + 1);
}

/* At the same offset, insertions sort first, in the order in which they were added. */
static int
compare_edits(const void *left, const void *right)
{
	const struct text_edit *a = left, *b = right;

	if (a->old_text.ptr != b->old_text.ptr)
		return a->old_text.ptr < b->old_text.ptr ? -1 : 1;
	if (a->old_text.len != b->old_text.len)
		return a->old_text.len < b->old_text.len ? -1 : 1;
	return a->sequence < b->sequence ? -1 : 1;
}

void
edits_apply(struct edit_list *edits, struct bytes text, struct buffer *out)
{
	const char *cursor = text.ptr;

	if (edits->count > 0)
		qsort(edits->items, edits->count, sizeof(struct text_edit), compare_edits);
	for (size_t i = 0; i < edits->count; i++) {
		const struct text_edit *edit = &edits->items[i];

		buffer_append(out, bytes_from_range(cursor, edit->old_text.ptr));
		buffer_append(out, edit->new_text);
		cursor = get_end(edit->old_text);
	}
	buffer_append(out, bytes_from_range(cursor, get_end(text)));
}

void
edits_free(struct edit_list *edits)
{
	free(edits->items);
	arena_free(&edits->arena);
	*edits = (struct edit_list){};
}
