/* Character properties of Unicode 14.0, independent of the locale and the C library. */
#ifndef FORMATS_BASE_UNICODE_H
#define FORMATS_BASE_UNICODE_H

#include <stdint.h>

/* Simple (one-to-one) case mappings. They return `code_point` if it has no mapping. */
uint32_t unicode_to_lower(uint32_t code_point);
uint32_t unicode_to_upper(uint32_t code_point);
/* Returns one value for all case variants of `code_point`. U+0130 and U+0131 fold to 'i'. */
uint32_t unicode_fold_case(uint32_t code_point);
/* Returns the terminal columns of `code_point`: 0, 1 or 2; 1 if it is unassigned or a control. */
int unicode_get_width(uint32_t code_point);

#endif
