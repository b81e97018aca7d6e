#include "formats/base/shell_quote.h"

void
shell_append_quoted(struct buffer *out, struct bytes text)
{
	static const char safe_characters[] =
	    "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_-+=./:,@";
	bool is_plain = text.len > 0;

	for (size_t i = 0; i < text.len && is_plain; i++)
		is_plain = memchr(safe_characters, text.ptr[i], sizeof(safe_characters) - 1);
	buffer_append_string(out, is_plain ? "" : "'");
	for (size_t i = 0; i < text.len; i++)
		buffer_append(out, text.ptr[i] == '\'' ? BYTES("'\\''")
		                                       : (struct bytes){text.ptr + i, 1});
	buffer_append_string(out, is_plain ? "" : "'");
}
