/*
 * Edits to JSON text that preserve all other bytes. Each insertion has an inverse removal that
 * restores the original bytes, so `unwrap` needs no backup copy.
 */
#ifndef CAPTURE_CLIENT_CONFIG_EDITS_H
#define CAPTURE_CLIENT_CONFIG_EDITS_H

#include "capture/client_config/client_file.h"

struct text_edit {
	struct bytes old_text, new_text;
	size_t sequence;
};

/*
 * Zero-initialize before use. Edits borrow the text that they change, copy their replacement text,
 * and must not overlap.
 */
struct edit_list {
	struct text_edit *items;
	size_t count, capacity;
	struct arena arena;
};

/* Replaces `old_text`, a range of the edited text, with a copy of `new_text`. */
void edits_replace_text(struct edit_list *edits, struct bytes old_text, struct bytes new_text);
/* Replaces `old_string`, a string value or member name, with `text` as a JSON string. */
void edits_set_string(struct edit_list *edits, struct span old_string, struct bytes text);
/* Inserts `name` with the JSON `value` into `object`, following `after` and in its layout. */
void edits_add_member(struct edit_list *edits, struct span object, struct config_member after,
                      const char *name, struct bytes value);
/*
 * Removes `member` and its comma from `object`, and preserves adjacent comments. Remove several
 * members in text order, so that removing the leading ones leaves no comma.
 */
void edits_remove_member(struct edit_list *edits, struct span object, struct config_member member);
/* Inserts `elements`, comma-separated JSON values, at the start of `array`. */
void edits_prepend_elements(struct edit_list *edits, struct span array, struct bytes elements);
/* Removes the first `count` elements of `array`. */
void edits_remove_leading_elements(struct edit_list *edits, struct span array, size_t count);
/*
 * Returns true if `array` was empty before edits_prepend_elements(), which in that case leaves a
 * space after `last`, the last inserted element.
 */
bool edits_was_array_empty(struct span array, struct span last);

/* Appends `text` to `out` with `edits` applied. All edits must lie within `text`. */
void edits_apply(struct edit_list *edits, struct bytes text, struct buffer *out);
void edits_free(struct edit_list *edits);

#endif
