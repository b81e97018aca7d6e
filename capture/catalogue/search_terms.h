/* English text processing for the catalogue: stop words, synonyms and category keywords. */
#ifndef CAPTURE_CATALOGUE_SEARCH_TERMS_H
#define CAPTURE_CATALOGUE_SEARCH_TERMS_H

#include "formats/base/buffer.h"
#include "formats/base/error.h"

/*
 * Appends to `out` an FTS5 expression that matches any word of `text` or a synonym of one. Its
 * terms contain no spaces and are separated by " OR ".
 */
void search_terms_build_expression(const char *text, struct buffer *out);
/* Returns the member of catalogue_categories with the most keywords in `text`. */
const char *search_terms_guess_category(const char *text);
/* Sets *category to the category that `text` names, or fails with an error that lists them all. */
[[nodiscard]] bool search_terms_parse_category(const char *text, const char **category,
                                               struct error *err);

/* The category names, terminated by nullptr. */
extern const char *const catalogue_categories[];

/* Returns the category that `text` names ("Data", "data-storage", "data & storage"), or nullptr. */
const char *catalogue_find_category(const char *text);

#endif
