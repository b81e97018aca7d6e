#include "formats/source/memory_source.h"

#include "formats/base/memory.h"
#include "formats/source/unsupported_formats.h"

struct memory_source {
	struct source source;
	struct memory_file single_file;
	const struct memory_file *files;
	size_t file_count, next_index;
	struct bytes rest;
};

/* The engine would skip such a file as "not evidence", although it may contain some. */
static bool
needs_decoding(const struct memory_file *file, enum file_type type)
{
	constexpr size_t TAR_MAGIC_OFFSET = 257;
	struct bytes content = file->content;

	if (type == FILE_TYPE_ARCHIVE || unsupported_detect_by_extension(file->name))
		return true;
	if (file_name_strip_supported_compression(file->name).len < file->name.len)
		return true;
	if (type != FILE_TYPE_OFFICE && bytes_starts_with(content, BYTES("PK\3\4")))
		return true;
	if (content.len > TAR_MAGIC_OFFSET &&
	    bytes_starts_with(bytes_skip(content, TAR_MAGIC_OFFSET), BYTES("ustar")) &&
	    memchr(content.ptr, '\0', TAR_MAGIC_OFFSET))
		return true;
	return unsupported_detect_by_signature(content) != nullptr;
}

static enum source_event
read_next_file(struct source *source, struct source_file *out)
{
	struct memory_source *self = (struct memory_source *)source;

	if (self->next_index == self->file_count)
		return SOURCE_END;
	const struct memory_file *file = &self->files[self->next_index++];

	self->rest = file->content;
	*out = (struct source_file){.name = file->name,
	                            .disk_path_len = file->name.len,
	                            .type = file_name_get_type(file->name),
	                            .is_explicit = file == &self->single_file};
	if (out->is_explicit || !needs_decoding(file, out->type))
		return SOURCE_FILE;
	out->detail = BYTES("an archive or a compressed file cannot be read here; extract it");
	return SOURCE_ERROR;
}

static ssize_t
read_file(struct source *source, char *dest, size_t capacity)
{
	struct memory_source *self = (struct memory_source *)source;
	size_t len = self->rest.len < capacity ? self->rest.len : capacity;

	if (len == 0)
		return 0;
	memcpy(dest, self->rest.ptr, len);
	self->rest = bytes_skip(self->rest, len);
	return (ssize_t)len;
}

static void
close_source(struct source *source)
{
	free(source);
}

struct source *
source_open_memory(const struct source_options *options)
{
	struct memory_source *self = memory_calloc(sizeof(*self));

	self->source = (struct source){read_next_file, read_file, close_source, 0};
	self->single_file =
	    (struct memory_file){bytes_from_string(options->paths[0]), options->memory};
	self->files = options->memory_files ? options->memory_files : &self->single_file;
	self->file_count = options->memory_files ? options->memory_file_count : 1;
	return &self->source;
}
