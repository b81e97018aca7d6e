#include "formats/ledger/checkpoint.h"

#include "formats/ledger/encoding.h"

bool
checkpoint_parse_text(struct bytes text, struct checkpoint *checkpoint, struct error *err)
{
	struct bytes size, root, extension;

	if (text.len == 0 || text.ptr[text.len - 1] != '\n')
		return FAIL(err, "the checkpoint does not end with a newline");
	if (!bytes_split(&text, '\n', &checkpoint->origin) || checkpoint->origin.len == 0)
		return FAIL(err, "the checkpoint's origin is empty");
	if (!bytes_split(&text, '\n', &size) || !encoding_parse_number(size, &checkpoint->size))
		return FAIL(err, "the checkpoint's size is not a decimal number from 0 to 2^53-1");
	if (!bytes_split(&text, '\n', &root) || !encoding_parse_hash(root, &checkpoint->root))
		return FAIL(err, "the checkpoint's root is not 32 bytes in base64");
	while (bytes_split(&text, '\n', &extension))
		if (extension.len == 0)
			return FAIL(err, "the checkpoint has an empty extension line");
	return true;
}

void
checkpoint_write_text(struct buffer *out, const struct checkpoint *checkpoint)
{
	buffer_append(out, checkpoint->origin);
	buffer_append_char(out, '\n');
	buffer_append_uint(out, checkpoint->size);
	buffer_append_char(out, '\n');
	encoding_append_hash(out, &checkpoint->root);
	buffer_append_char(out, '\n');
}
