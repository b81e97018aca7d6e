#include "formats/json/json_pointer.h"

void
json_pointer_unescape(struct buffer *out, struct bytes segment)
{
	for (size_t i = 0; i < segment.len; i++) {
		char character = segment.ptr[i];

		if (character == '~' && i + 1 < segment.len && (segment.ptr[i + 1] | 1) == '1')
			character = segment.ptr[++i] == '0' ? '~' : '/';
		buffer_append_char(out, character);
	}
}
