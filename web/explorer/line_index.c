#include "web/explorer/line_index.h"

#include "verify/engine/check.h"
#include "verify/engine/split.h"
#include "web/explorer/json_values.h"

/* The numbers of bytes and lines that precede a position in a file. */
struct file_position {
	uint64_t offset, line_count;
};

struct indexed_file {
	struct file_position *items; /* ascending; a JSON object starts at each */
	size_t count, capacity;
	struct file_position end;
};

static void
index_chunk(struct map *files, const struct file_chunk *chunk, const char *text)
{
	struct indexed_file *file = map_put(files, chunk->file.name, nullptr);

	if (chunk->is_first)
		*file = (struct indexed_file){.items = file->items, .capacity = file->capacity};
	else if (chunk->starts_line && chunk->len > 0 && text[chunk->offset] == '{')
		*LIST_APPEND(file) = file->end;
	file->end.offset += chunk->len;
	file->end.line_count += chunk->line_count;
}

static void
index_unit(struct map *files, const struct work_unit *unit)
{
	for (size_t i = 0; i < unit->chunks.count; i++) {
		const struct file_chunk *chunk = &unit->chunks.items[i];
		bool is_archive_member = chunk->file.disk_path_len < chunk->file.name.len;

		if (chunk->type == CHUNK_TEXT && !is_archive_member)
			index_chunk(files, chunk, unit->text.ptr);
	}
}

static void
execute_and_index(const struct engine_options *options, struct splitter *splitter,
                  deliver_fn *deliver_unit, void *context)
{
	[[gnu::cleanup(work_unit_free)]] struct work_unit unit = {};

	for (bool has_more = true; has_more; work_unit_reset(&unit)) {
		has_more = splitter_fill_unit(splitter, &unit);
		check_work_unit(&unit, options);
		index_unit(((const struct line_index *)options)->files, &unit);
		deliver_unit(&unit, context);
	}
}

const struct engine_options *
line_index_init(struct line_index *index, const struct engine_options *options)
{
	*index = (struct line_index){*options, memory_calloc(sizeof(struct map))};
	*index->files = MAP_OF(struct indexed_file);
	index->options.executor = execute_and_index;
	return &index->options;
}

json_t *
line_index_build_start(const struct line_index *index, struct bytes source, uint64_t line)
{
	const struct indexed_file *file = map_find(index->files, source);

	for (size_t i = file ? file->count : 0; i-- > 0;)
		if (file->items[i].line_count < line)
			return json_pack("{s:o,s:o,s:o}", "offset",
			                 json_values_build_count(file->items[i].offset),
			                 "skippedLines",
			                 json_values_build_count(file->items[i].line_count),
			                 "textSize", json_values_build_count(file->end.offset));
	return nullptr;
}

void
line_index_free(struct line_index *index)
{
	if (!index->files)
		return;
	for (struct indexed_file *file = map_get_first(index->files); file;
	     file = map_get_next(file))
		free(file->items);
	map_clear(index->files);
	free(index->files);
}
