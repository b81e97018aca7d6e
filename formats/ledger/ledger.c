#include "formats/ledger/ledger.h"

#include <inttypes.h>

#include "formats/base/ascii.h"
#include "formats/base/utf8.h"
#include "formats/ledger/encoding.h"

/* The longest line, a byte order mark, a CR, and one byte that exceeds the limit. */
constexpr size_t PENDING_MAX_BYTES = LEDGER_LINE_MAX_BYTES + 5;

bool
ledger_has_magic(struct bytes start)
{
	return bytes_starts_with(bytes_trim(utf8_strip_bom(start)), BYTES(LEDGER_MAGIC));
}

bool
ledger_origin_is_valid(struct bytes origin)
{
	for (size_t i = 0; i < origin.len; i++)
		if (!ascii_is_alnum(origin.ptr[i]) && !memchr("._~:/-", origin.ptr[i], 6))
			return false;
	return origin.len > 0 && origin.len <= NOTE_NAME_MAX_BYTES;
}

bool
ledger_split_line(struct ledger_splitter *splitter, struct bytes *chunk, struct bytes *line)
{
	struct buffer *pending = &splitter->pending;
	size_t chunk_len = chunk->len;

	if (splitter->is_pending_returned)
		pending->len = 0;
	splitter->is_pending_returned = false;
	if (!bytes_split(chunk, '\n', line))
		return false;
	bool is_terminated = line->len < chunk_len;

	if (is_terminated && pending->len == 0)
		return true;
	if (line->len > PENDING_MAX_BYTES - pending->len)
		line->len = PENDING_MAX_BYTES - pending->len;
	buffer_append(pending, *line);
	*line = buffer_get_bytes(pending);
	splitter->is_pending_returned = is_terminated;
	return is_terminated;
}

struct bytes
ledger_get_unterminated_line(const struct ledger_splitter *splitter)
{
	return buffer_get_bytes(&splitter->pending);
}

static bool
remove_prefix(struct bytes *text, struct bytes prefix)
{
	if (!bytes_starts_with(*text, prefix))
		return false;
	*text = bytes_skip(*text, prefix.len);
	return true;
}

/* Returns the part of *rest before the next space, and advances *rest past that space. */
static struct bytes
read_field(struct bytes *rest)
{
	struct bytes field;

	return bytes_split(rest, ' ', &field) ? field : *rest;
}

static enum ledger_status
read_header(struct ledger_reader *reader, struct bytes rest, struct error *err)
{
	uint64_t version;

	if (!remove_prefix(&rest, BYTES(LEDGER_MAGIC)) ||
	    !encoding_parse_number(read_field(&rest), &version) || version == 0) {
		error_set(err, "the first line is not \"" LEDGER_MAGIC "1 ORIGIN\"");
		return LEDGER_STATUS_INVALID;
	}
	if (version > 1) {
		error_set(err, "the format " LEDGER_MAGIC "%" PRIu64 " needs a newer release",
		          version);
		return LEDGER_STATUS_UNSUPPORTED;
	}
	if (!ledger_origin_is_valid(rest)) {
		error_set(err, "the origin is not valid: " LEDGER_ORIGIN_RULE);
		return LEDGER_STATUS_INVALID;
	}
	memcpy(reader->origin, rest.ptr, rest.len);
	return LEDGER_STATUS_OK;
}

static bool
read_skip(struct ledger_reader *reader, struct bytes rest, struct error *err)
{
	struct merkle_range skipped = {};

	if (reader->previous_type != LEDGER_ITEM_HEADER)
		return FAIL(err, "\"skip\" is allowed only on the second line");
	if (!encoding_parse_number(read_field(&rest), &skipped.size) || skipped.size == 0)
		return FAIL(err, "the count of \"skip\" is not a decimal number from 1 to 2^53-1");
	int root_count = merkle_range_count_roots(&skipped);

	for (int i = 0; i < root_count; i++)
		if (!encoding_parse_hash(read_field(&rest), &skipped.roots[i]))
			return FAIL(err, "hash %d of %d of \"skip\" is not 32 bytes in base64",
			            i + 1, root_count);
	if (rest.len > 0)
		return FAIL(err, "\"skip\" has more than the %d hashes of its count", root_count);
	reader->tree = skipped;
	reader->skip_count = skipped.size;
	return true;
}

static bool
read_head(struct ledger_reader *reader, struct bytes rest, struct ledger_item *item,
          struct error *err)
{
	char leaf_data[sizeof("head  9007199254740991 \n") + ID_HEX_LEN + DIGEST_HEX_LEN];
	struct bytes log = read_field(&rest);

	if (!hex_is_valid(log, ID_HEX_LEN))
		return FAIL(err, "the head's log is not 32 lower-case hex digits");
	if (!encoding_parse_number(read_field(&rest), &item->head.seq))
		return FAIL(err, "the head's seq is not a decimal number from 0 to 2^53-1");
	if (!hex_is_valid(rest, DIGEST_HEX_LEN))
		return FAIL(err, "the head's hash is not 64 lower-case hex digits");
	memcpy(item->head.log, log.ptr, log.len);
	memcpy(item->head.hash.hex, rest.ptr, rest.len);
	memcpy(leaf_data, item->line.ptr, item->line.len);
	leaf_data[item->line.len] = '\n';
	item->leaf = merkle_hash_leaf((struct bytes){leaf_data, item->line.len + 1});
	merkle_range_append(&reader->tree, &item->leaf);
	return true;
}

static bool
read_checkpoint(struct ledger_reader *reader, struct bytes rest, struct checkpoint *checkpoint,
                struct error *err)
{
	struct merkle_hash actual_root = merkle_range_compute_root(&reader->tree);

	if (!encoding_parse_number(read_field(&rest), &checkpoint->size))
		return FAIL(err, "the checkpoint's size is not a decimal number from 0 to 2^53-1");
	if (!encoding_parse_hash(rest, &checkpoint->root))
		return FAIL(err, "the checkpoint's root is not 32 bytes in base64");
	if (checkpoint->size != reader->tree.size)
		return FAIL(
		    err, "the checkpoint's size is %" PRIu64 ", but %" PRIu64 " leaves precede it",
		    checkpoint->size, reader->tree.size);
	if (!merkle_hash_equal(&checkpoint->root, &actual_root))
		return FAIL(err, "the checkpoint's root is not the tree hash of the leaves that "
		                 "precede it");
	checkpoint->origin = bytes_from_string(reader->origin);
	reader->signature_count = 0;
	return true;
}

static bool
read_signature(struct ledger_reader *reader, struct ledger_item *item, struct error *err)
{
	if (reader->previous_type != LEDGER_ITEM_CHECKPOINT &&
	    reader->previous_type != LEDGER_ITEM_SIGNATURE)
		return FAIL(err, "the signature does not directly follow a checkpoint");
	if (reader->signature_count == NOTE_SIGNATURES_MAX)
		return FAIL(err, "the checkpoint has more than %d signatures", NOTE_SIGNATURES_MAX);
	if (!note_signature_parse(item->line, &item->signature, err))
		return false;
	reader->signature_count++;
	return true;
}

static enum ledger_status
to_status(bool is_valid)
{
	return is_valid ? LEDGER_STATUS_OK : LEDGER_STATUS_INVALID;
}

static enum ledger_status
read_item(struct ledger_reader *reader, struct ledger_item *item, struct error *err)
{
	struct bytes rest = item->line;

	if (reader->previous_type == LEDGER_ITEM_NONE) {
		if (memchr(rest.ptr, '\r', rest.len)) {
			error_set(err, "a line ends in CR; a ledger needs LF or CRLF line endings");
			return LEDGER_STATUS_INVALID;
		}
		item->type = LEDGER_ITEM_HEADER;
		return read_header(reader, rest, err);
	}
	if (remove_prefix(&rest, BYTES("head "))) {
		item->type = LEDGER_ITEM_HEAD;
		if (reader->tree.size - reader->skip_count < LEDGER_HEADS_MAX)
			return to_status(read_head(reader, rest, item, err));
		error_set(err, "the ledger has more than %" PRIu64 " heads", LEDGER_HEADS_MAX);
		return LEDGER_STATUS_UNSUPPORTED;
	}
	if (remove_prefix(&rest, BYTES("checkpoint "))) {
		item->type = LEDGER_ITEM_CHECKPOINT;
		return to_status(read_checkpoint(reader, rest, &item->checkpoint, err));
	}
	if (remove_prefix(&rest, BYTES("skip "))) {
		item->type = LEDGER_ITEM_SKIP;
		return to_status(read_skip(reader, rest, err));
	}
	if (bytes_starts_with(rest, BYTES(NOTE_SIGNATURE_PREFIX))) {
		item->type = LEDGER_ITEM_SIGNATURE;
		return to_status(read_signature(reader, item, err));
	}
	error_set(err, "expected a line that starts with head, checkpoint or U+2014, and a space");
	return LEDGER_STATUS_INVALID;
}

enum ledger_status
ledger_read_line(struct ledger_reader *reader, struct bytes line, struct ledger_item *item,
                 struct error *err)
{
	if (reader->line_count == 0)
		line = utf8_strip_bom(line);
	if (line.len > 0 && line.ptr[line.len - 1] == '\r')
		line.len--;
	if (line.len > LEDGER_LINE_MAX_BYTES) {
		error_set(err, "the line is longer than %zu KiB", LEDGER_LINE_MAX_BYTES / KIB);
		return LEDGER_STATUS_UNSUPPORTED;
	}
	while (line.len > 0 && memchr(" \t\r", line.ptr[line.len - 1], 3))
		line.len--;
	item->type = LEDGER_ITEM_NONE;
	item->line = line;
	if (line.len > 0) {
		enum ledger_status status = read_item(reader, item, err);

		if (status != LEDGER_STATUS_OK)
			return status;
		reader->previous_type = item->type;
	}
	reader->line_count++;
	return LEDGER_STATUS_OK;
}

void
ledger_write_header(struct buffer *out, struct bytes origin)
{
	buffer_printf(out, LEDGER_MAGIC "1 %.*s\n", BYTES_ARG(origin));
}

void
ledger_write_skip(struct buffer *out, const struct merkle_range *skipped)
{
	buffer_printf(out, "skip %" PRIu64, skipped->size);
	for (int i = 0; i < merkle_range_count_roots(skipped); i++) {
		buffer_append_char(out, ' ');
		encoding_append_hash(out, &skipped->roots[i]);
	}
	buffer_append_char(out, '\n');
}

struct merkle_hash
ledger_write_head(struct buffer *out, const struct head *head)
{
	size_t start = out->len;

	buffer_printf(out, "head %.*s %" PRIu64 " %.*s\n", ID_HEX_LEN, head->log, head->seq,
	              DIGEST_HEX_LEN, head->hash.hex);
	return merkle_hash_leaf(bytes_skip(buffer_get_bytes(out), start));
}

void
ledger_write_checkpoint(struct buffer *out, const struct checkpoint *checkpoint)
{
	buffer_printf(out, "checkpoint %" PRIu64 " ", checkpoint->size);
	encoding_append_hash(out, &checkpoint->root);
	buffer_append_char(out, '\n');
}
