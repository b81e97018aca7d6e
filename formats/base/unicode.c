#include "formats/base/unicode.h"

#include <stdlib.h>

#include "formats/base/ascii.h"

/* `offset` applies to every `stride`th code point from `first` to `last`. */
struct code_point_range {
	uint32_t first, last, stride;
	int32_t offset;
};

#include "formats/base/unicode_tables.inc"

static int
compare_with_range(const void *key, const void *element)
{
	uint32_t code_point = *(const uint32_t *)key;
	const struct code_point_range *range = element;

	return (code_point > range->last) - (code_point < range->first);
}

static int32_t
find_offset(uint32_t code_point, const struct code_point_range *ranges, size_t range_count)
{
	const struct code_point_range *range =
	    bsearch(&code_point, ranges, range_count, sizeof(*ranges), compare_with_range);

	return range && (code_point - range->first) % range->stride == 0 ? range->offset : 0;
}

uint32_t
unicode_to_lower(uint32_t code_point)
{
	if (code_point < 0x80)
		return (uint32_t)ascii_to_lower((int)code_point);
	return code_point +
	       (uint32_t)find_offset(code_point, lower_case_offsets, COUNT_OF(lower_case_offsets));
}

uint32_t
unicode_to_upper(uint32_t code_point)
{
	if (code_point < 0x80)
		return ascii_is_lower((int)code_point) ? code_point - 0x20 : code_point;
	return code_point +
	       (uint32_t)find_offset(code_point, upper_case_offsets, COUNT_OF(upper_case_offsets));
}

uint32_t
unicode_fold_case(uint32_t code_point)
{
	return unicode_to_lower(unicode_to_upper(code_point));
}

int
unicode_get_width(uint32_t code_point)
{
	if (code_point < 0x80)
		return 1;
	return 1 + find_offset(code_point, width_offsets, COUNT_OF(width_offsets));
}
