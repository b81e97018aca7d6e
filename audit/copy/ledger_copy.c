#include "audit/copy/ledger_copy.h"

#include <stdio.h>

#include "formats/ledger/ledger.h"

constexpr size_t READ_CHUNK_BYTES = 64 * KIB;
#define SHORTENED_NAME "shortened"

/* A staged ledger that is open for reading. */
struct ledger_file {
	struct staging *staging;
	FILE *stream;
	char chunk[READ_CHUNK_BYTES];
	struct bytes unread; /* the rest of `chunk` */
	struct ledger_splitter splitter;
	struct ledger_reader reader;
};

void
ledger_copies_add_text(struct ledger_copies *copies, struct staging *staging, struct bytes chunk,
                       bool is_first)
{
	if (is_first) {
		ledger_copies_finish(copies, staging);
		struct staged_name *name = LIST_APPEND(copies);

		if (copies->count == 1)
			snprintf(name->text, sizeof(name->text), "checkpoints.ledger");
		else
			snprintf(name->text, sizeof(name->text), "checkpoints-%zu.ledger",
			         copies->count);
		copies->file = staging_create_file(staging, name->text);
		copies->is_open = true;
	}
	if (copies->file.fd < 0)
		return;
	buffer_append(&copies->file.text, chunk);
	output_flush_if_full(&copies->file);
}

void
ledger_copies_finish(struct ledger_copies *copies, struct staging *staging)
{
	if (copies->is_open)
		staging_close_file(staging, &copies->file);
	copies->is_open = false;
}

static bool
read_chunk(struct ledger_file *file)
{
	if (!file->stream)
		return false;
	file->unread =
	    (struct bytes){file->chunk, fread(file->chunk, 1, sizeof(file->chunk), file->stream)};
	if (ferror(file->stream))
		staging_record_error(file->staging);
	return file->unread.len > 0;
}

/* Returns false at the end of `file`, and at a line that is invalid or has no LF. */
static bool
read_item(struct ledger_file *file, struct ledger_item *item)
{
	struct bytes line;
	struct error err;

	while (!ledger_split_line(&file->splitter, &file->unread, &line))
		if (!read_chunk(file))
			return false;
	return ledger_read_line(&file->reader, line, item, &err) == LEDGER_STATUS_OK;
}

/* Reads the header of the staged file `name`. Returns the summary of its origin, or nullptr. */
static const struct ledger_summary *
open_ledger(struct ledger_file *file, const char *name, const struct witnessing_summary *witnessing)
{
	AUTO_FREE char *path = staging_build_path(file->staging, name);
	struct ledger_item item;

	file->stream = fopen(path, "rbe");
	if (!file->stream)
		staging_record_error(file->staging);
	while (file->reader.origin[0] == '\0')
		if (!read_item(file, &item))
			return nullptr;
	for (size_t i = 0; i < witnessing->ledger_count; i++)
		if (strcmp(witnessing->ledgers[i].origin, file->reader.origin) == 0)
			return &witnessing->ledgers[i];
	return nullptr;
}

static void
close_ledger(struct ledger_file *file)
{
	if (file->stream)
		fclose(file->stream);
	buffer_free(&file->splitter.pending);
}

static struct bytes
get_log_id(const struct ledger_item *item)
{
	return (struct bytes){item->head.log, ID_HEX_LEN};
}

void
ledger_copies_select_required(struct ledger_copies *copies, struct staging *staging,
                              const struct witnessing_summary *witnessing, struct map *logs)
{
	AUTO_FREE bool *has_copy = memory_calloc(witnessing->ledger_count * sizeof(bool));
	size_t retained_count = 0;

	for (size_t i = 0; i < copies->count; i++) {
		[[gnu::cleanup(close_ledger)]] struct ledger_file file = {.staging = staging};
		const struct ledger_summary *ledger =
		    open_ledger(&file, copies->items[i].text, witnessing);
		struct ledger_item item;

		if (!ledger || has_copy[ledger - witnessing->ledgers])
			continue;
		has_copy[ledger - witnessing->ledgers] = true;
		copies->items[retained_count++] = copies->items[i];
		while (file.reader.tree.size < ledger->end.size && read_item(&file, &item))
			if (item.type == LEDGER_ITEM_HEAD &&
			    (!ledger->has_start || file.reader.tree.size > ledger->start.size))
				map_put(logs, get_log_id(&item), nullptr);
	}
	copies->count = retained_count;
}

/*
 * Reads `file` up to its first line to retain, the checkpoint on `start_line` or an earlier head of
 * one of `logs`, into *item. Sets *skipped to the leaves before it.
 */
static bool
find_first_retained_item(struct ledger_file *file, uint64_t start_line, const struct map *logs,
                         struct merkle_range *skipped, struct ledger_item *item)
{
	while (read_item(file, item)) {
		if (file->reader.line_count >= start_line)
			return item->type == LEDGER_ITEM_CHECKPOINT;
		if (item->type == LEDGER_ITEM_SKIP)
			*skipped = file->reader.tree;
		if (item->type != LEDGER_ITEM_HEAD)
			continue;
		if (map_find(logs, get_log_id(item)))
			return true;
		merkle_range_append(skipped, &item->leaf);
	}
	return false;
}

static void
shorten_ledger(struct staging *staging, const char *name,
               const struct witnessing_summary *witnessing, const struct map *logs)
{
	[[gnu::cleanup(close_ledger)]] struct ledger_file file = {.staging = staging};
	const struct ledger_summary *ledger = open_ledger(&file, name, witnessing);
	struct merkle_range skipped = {};
	struct ledger_item item;

	if (!ledger || !ledger->has_start)
		return;
	if (!find_first_retained_item(&file, ledger->start.line, logs, &skipped, &item))
		return;
	if (skipped.size == 0)
		return;
	struct output shortened = staging_create_file(staging, SHORTENED_NAME);

	if (shortened.fd < 0)
		return;
	ledger_write_header(&shortened.text, bytes_from_string(file.reader.origin));
	ledger_write_skip(&shortened.text, &skipped);
	buffer_append(&shortened.text, item.line);
	buffer_append_char(&shortened.text, '\n');
	do {
		buffer_append(&shortened.text, file.unread);
		output_flush_if_full(&shortened);
	} while (read_chunk(&file));
	staging_close_file(staging, &shortened);
	AUTO_FREE char *shortened_path = staging_build_path(staging, SHORTENED_NAME);
	AUTO_FREE char *path = staging_build_path(staging, name);

	if (rename(shortened_path, path) != 0)
		staging_record_error(staging);
}

void
ledger_copies_shorten(struct ledger_copies *copies, struct staging *staging,
                      const struct witnessing_summary *witnessing, const struct map *logs)
{
	for (size_t i = 0; i < copies->count; i++)
		shorten_ledger(staging, copies->items[i].text, witnessing, logs);
}

void
ledger_copies_free(struct ledger_copies *copies)
{
	free(copies->items);
	*copies = (struct ledger_copies){};
}
