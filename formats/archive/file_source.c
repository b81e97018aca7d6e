
#include "formats/archive/file_source.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "formats/archive/archive_reader.h"
#include "formats/archive/decompress.h"
#include "formats/archive/directory.h"
#include "formats/archive/zip_directory.h"
#include "formats/base/memory.h"
#include "formats/base/utf8.h"
#include "formats/os/file.h"
#include "formats/source/unsupported_formats.h"

/* The stream layers of the current file are, from the disk: input, outer, reader, inner. */
struct file_source {
	struct source source;
	const struct source_options *options;
	size_t *path_indexes; /* into options->paths, in reading order; the pipes come first */
	size_t path_count, pipe_count, opened_path_count, path_index;
	struct directory_iterator directory;
	struct buffer name;
	size_t disk_path_len;
	bool is_explicit;
	uint64_t finished_bytes;

	bool has_input, has_failed;
	struct input input;
	struct stream *outer, *inner, *current;
	struct archive_reader *reader;
	struct archive_member member;
	struct expansion_counter outer_expansion, member_expansion, inner_expansion;

	bool has_pending_error;
	struct error err;
	struct digest digest;
	const char *skip_reason;
};

static enum source_event
skip_file(struct file_source *self, const char *reason)
{
	self->skip_reason = reason;
	return SOURCE_SKIPPED;
}

/* Reports an error in the current input, and abandons the remainder of that input. */
static enum source_event
fail_input(struct file_source *self)
{
	self->has_failed = true;
	return SOURCE_ERROR;
}

/* Reports an error in the current file. Archive corruption or a bomb also ends the input. */
static enum source_event
fail_file(struct file_source *self)
{
	bool is_bomb = expansion_exceeds_limit(&self->inner_expansion);

	return !self->reader || self->member.data->has_failed || is_bomb ? fail_input(self)
	                                                                 : SOURCE_ERROR;
}

static enum file_type
get_file_type(const struct file_source *self)
{
	return file_name_get_type(buffer_get_bytes(&self->name));
}

static enum source_event
skip_link_or_special(struct file_source *self, bool is_link)
{
	if (is_link)
		return skip_file(self, "a link; its target is checked under its own name");
	if (get_file_type(self) != FILE_TYPE_LOG && get_file_type(self) != FILE_TYPE_ARCHIVE)
		return skip_file(self, "not a regular file");
	error_set(&self->err, "the path has a log or archive extension, but is not a regular file");
	return SOURCE_ERROR;
}

static bool
starts_as_json_object(struct bytes prefix)
{
	return bytes_starts_with(bytes_trim(utf8_strip_bom(prefix)), BYTES("{"));
}

/* Returns the name of the current file's format if it cannot be decoded, or else nullptr. */
static const char *
detect_unsupported_format(struct file_source *self, struct bytes prefix)
{
	/* Content takes precedence over the name. A tar starts with an arbitrary member name. */
	if (starts_as_json_object(prefix) || archive_has_tar_header(prefix))
		return nullptr;
	if (archive_has_zip_signature(prefix))
		return bytes_ends_with_nocase(buffer_get_bytes(&self->name), ".001")
		           ? "multi-volume zip"
		           : nullptr;
	const char *format = unsupported_detect_by_signature(prefix);

	if (format)
		return format;
	if (!self->reader && !self->outer && zip_directory_is_at_end(&self->input))
		return "self-extracting or multi-volume zip";
	format = unsupported_detect_by_extension(buffer_get_bytes(&self->name));
	if (format)
		return format;
	bool is_binary = memchr(prefix.ptr, '\0', prefix.len) && !utf8_has_utf16_bom(prefix);
	bool is_named_as_data =
	    get_file_type(self) == FILE_TYPE_OTHER || get_file_type(self) == FILE_TYPE_OFFICE;

	return self->is_explicit && is_named_as_data && is_binary ? "unrecognized binary" : nullptr;
}

static bool
has_compression_extension(const struct file_source *self)
{
	struct bytes name = file_name_get_base(buffer_get_bytes(&self->name));

	return !file_name_is_apple_double(name) &&
	       file_name_strip_supported_compression(name).len < name.len;
}

/* Sets self->current to the decompressed content of `stream`, and *prefix to its first bytes. */
static bool
open_content(struct file_source *self, struct stream *stream, struct stream **decompressor,
             struct expansion_counter *expansion, struct bytes *prefix)
{
	if (!stream_peek(stream, prefix, &self->err))
		return false;
	*decompressor = decompress_open(stream, *prefix, expansion);
	self->current = *decompressor ? *decompressor : stream;
	if (!stream_peek(self->current, prefix, &self->err))
		return false;
	const char *format = detect_unsupported_format(self, *prefix);

	if (format)
		return FAIL(&self->err,
		            "unsupported format (%s); extract it, or repack it as zip, or as tar "
		            "with gzip, xz or zstd",
		            format);
	if (*decompressor || starts_as_json_object(*prefix) || archive_has_tar_header(*prefix) ||
	    archive_has_zip_signature(*prefix) || get_file_type(self) == FILE_TYPE_ARCHIVE)
		return true;
	return !has_compression_extension(self) ||
	       FAIL(&self->err,
	            "the file has a compression extension, but no gzip, xz or zstd header");
}

static bool
is_archive(const struct file_source *self, struct bytes prefix)
{
	if (archive_has_zip_signature(prefix))
		return get_file_type(self) != FILE_TYPE_OFFICE || self->is_explicit;
	/* An archive with a corrupt header must fail, not be skipped as an unrelated file. */
	return archive_has_tar_header(prefix) ||
	       (get_file_type(self) == FILE_TYPE_ARCHIVE && !starts_as_json_object(prefix));
}

static enum source_event
open_archive(struct file_source *self, struct bytes prefix)
{
	if (!archive_has_zip_signature(prefix)) {
		/* An empty tar is all zeros, which libarchive validates. */
		if (!archive_has_tar_header(prefix) && (prefix.len == 0 || prefix.ptr[0] != '\0')) {
			error_set(&self->err, "unsupported format: the file is named as an "
			                      "archive, but has no zip or tar header");
			return fail_input(self);
		}
		self->reader = archive_reader_open_tar(self->current, &self->member_expansion);
	} else if (self->outer || !self->input.is_seekable) {
		error_set(&self->err, "unsupported: reading a zip requires seeking, so it must be "
		                      "a regular file, not a pipe or a compressed stream");
		return fail_input(self);
	} else {
		/* Hash the file sequentially first, because the zip reader seeks. */
		if (self->input.is_hashing && !stream_drain(&self->input.stream, &self->err))
			return fail_input(self);
		self->reader = archive_reader_open_zip(&self->input, &self->member_expansion);
	}
	self->is_explicit = false;
	return SOURCE_NO_EVENT;
}

/* A temporary file may be incomplete, so it is neither decompressed nor opened as an archive. */
static enum source_event
open_temporary_file(struct file_source *self, struct stream *stream)
{
	self->current = stream;
	return SOURCE_FILE;
}

/* self->input must be initialized. */
static enum source_event
open_input(struct file_source *self)
{
	struct bytes prefix;

	self->has_input = true;
	self->has_failed = false;
	self->outer_expansion = self->member_expansion = self->inner_expansion =
	    (struct expansion_counter){&self->input.consumed_bytes, 0};
	if (get_file_type(self) == FILE_TYPE_TEMPORARY && !self->is_explicit)
		return open_temporary_file(self, &self->input.stream);
	if (!open_content(self, &self->input.stream, &self->outer, &self->outer_expansion, &prefix))
		return fail_input(self);
	return is_archive(self, prefix) ? open_archive(self, prefix) : SOURCE_FILE;
}

static void
close_input(struct file_source *self)
{
	stream_close(self->inner);
	archive_reader_close(self->reader);
	stream_close(self->outer);
	self->inner = self->outer = self->current = nullptr;
	self->reader = nullptr;
	if (self->input.fd > STDERR_FILENO)
		close(self->input.fd);
	self->finished_bytes += self->input.consumed_bytes;
	self->has_input = false;
}

static enum source_event
finish_input(struct file_source *self)
{
	/* A file that was skipped after its prefix is not an input, so it is not hashed. */
	bool is_hashed = self->input.is_hashing && !self->has_failed && self->input.stream.is_eof;

	if (is_hashed)
		self->digest = hasher_finish(&self->input.hasher);
	self->name.len = self->disk_path_len;
	close_input(self);
	return is_hashed ? SOURCE_HASHED : SOURCE_NO_EVENT;
}

static enum source_event
open_member(struct file_source *self)
{
	struct bytes prefix;

	if (get_file_type(self) == FILE_TYPE_TEMPORARY)
		return open_temporary_file(self, self->member.data);
	if (!open_content(self, self->member.data, &self->inner, &self->inner_expansion, &prefix))
		return fail_file(self);
	if (!is_archive(self, prefix))
		return SOURCE_FILE;
	error_set(
	    &self->err,
	    "nested archives are unsupported; extract the outer archive, and pass the directory");
	return SOURCE_ERROR;
}

static enum source_event
open_next_member(struct file_source *self)
{
	stream_close(self->inner);
	self->inner = nullptr;
	self->name.len = self->disk_path_len;
	enum archive_member_type type =
	    archive_reader_next(self->reader, &self->member, &self->err);

	if (type == MEMBER_END)
		return finish_input(self);
	if (type == MEMBER_ERROR)
		return fail_input(self);
	buffer_append_char(&self->name, '/');
	buffer_append(&self->name, self->member.name);
	if (type == MEMBER_FILE)
		return open_member(self);
	return skip_link_or_special(self, type == MEMBER_LINK);
}

static bool
is_output_file(const struct file_source *self, const struct stat *status)
{
	for (size_t i = 0; i < self->options->output_file_count; i++)
		if (file_is_same(&self->options->output_files[i], status))
			return true;
	return false;
}

static enum source_event
open_next_directory_entry(struct file_source *self)
{
	struct stat status;
	int fd = -1;
	enum directory_entry_type type =
	    directory_iterator_next(&self->directory, &self->name, &fd, &status, &self->err);

	self->disk_path_len = self->name.len;
	self->is_explicit = false;
	if (type == DIRECTORY_END || type == DIRECTORY_UNREADABLE)
		return type == DIRECTORY_END ? SOURCE_NO_EVENT : SOURCE_ERROR;
	if (type == DIRECTORY_EMPTY)
		return skip_file(self, "an empty directory");
	if (type != DIRECTORY_FILE)
		return skip_link_or_special(self, type == DIRECTORY_LINK);
	if (is_output_file(self, &status)) {
		close(fd);
		return skip_file(self, "this run's own output");
	}
	input_init_file(&self->input, fd, &status, self->options->hash_inputs);
	return open_input(self);
}

static enum source_event
open_next_path(struct file_source *self)
{
	self->path_index = self->path_indexes[self->opened_path_count++];
	const char *path = self->options->paths[self->path_index];
	struct stat status;

	self->name.len = 0;
	buffer_append_string(&self->name, path);
	self->disk_path_len = self->name.len;
	self->is_explicit = true;
	if (self->options->memory.ptr) {
		input_init_memory(&self->input, self->options->memory);
		return open_input(self);
	}
	int fd = strcmp(path, "-") == 0 ? STDIN_FILENO : open(path, O_RDONLY | O_CLOEXEC);

	if (fd < 0 || fstat(fd, &status) != 0) {
		error_set(&self->err, "cannot open: %s", strerror(errno));
		if (fd > STDERR_FILENO)
			close(fd);
		return SOURCE_ERROR;
	}
	if (S_ISDIR(status.st_mode))
		return directory_iterator_open(&self->directory, fd, self->name.len, &self->err)
		           ? SOURCE_NO_EVENT
		           : SOURCE_ERROR;
	input_init_file(&self->input, fd, &status, self->options->hash_inputs);
	return open_input(self);
}

static enum source_event
advance_source(struct file_source *self)
{
	if (self->has_pending_error) {
		self->has_pending_error = false;
		return fail_file(self);
	}
	if (self->has_input)
		return self->reader && !self->has_failed ? open_next_member(self)
		                                         : finish_input(self);
	if (self->directory.count > 0)
		return open_next_directory_entry(self);
	return self->opened_path_count < self->path_count ? open_next_path(self) : SOURCE_END;
}

static void
update_progress(struct file_source *self)
{
	self->source.consumed_bytes =
	    self->finished_bytes + (self->has_input ? self->input.consumed_bytes : 0);
}

static enum source_event
read_next_file(struct source *source, struct source_file *out)
{
	struct file_source *self = (struct file_source *)source;
	enum source_event event;

	do
		event = advance_source(self);
	while (event == SOURCE_NO_EVENT);
	update_progress(self);
	*out = (struct source_file){
	    .name = buffer_get_bytes(&self->name),
	    .disk_path_len = self->disk_path_len,
	    .path_index = self->path_index,
	    .type = get_file_type(self),
	    .is_explicit = self->is_explicit,
	    .is_in_pipe = self->opened_path_count <= self->pipe_count,
	    .detail = event == SOURCE_SKIPPED  ? bytes_from_string(self->skip_reason)
	              : event == SOURCE_ERROR  ? bytes_from_string(self->err.message)
	              : event == SOURCE_HASHED ? digest_get_hex(&self->digest)
	                                       : NO_BYTES,
	};
	return event;
}

static ssize_t
read_file(struct source *source, char *dest, size_t capacity)
{
	struct file_source *self = (struct file_source *)source;
	ssize_t bytes_read = stream_read(self->current, dest, capacity, &self->err);

	self->has_pending_error = bytes_read < 0;
	update_progress(self);
	return bytes_read;
}

static void
close_source(struct source *source)
{
	struct file_source *self = (struct file_source *)source;

	if (self->has_input)
		close_input(self);
	directory_iterator_free(&self->directory);
	buffer_free(&self->name);
	free(self->path_indexes);
	free(self);
}

/* Not open() and fstat(): opening and closing a FIFO would end its writer. */
static bool
is_pipe(const char *path)
{
	struct stat status;

	if (strcmp(path, "-") == 0)
		return true;
	return stat(path, &status) == 0 && !S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode);
}

static void
order_paths(struct file_source *self)
{
	const struct source_options *options = self->options;
	bool finds_pipes = options->pipe_order != PIPES_IN_ORDER && !options->memory.ptr;
	AUTO_FREE size_t *others = memory_calloc(options->path_count * sizeof(*others));
	size_t other_count = 0;

	self->path_indexes = memory_calloc(options->path_count * sizeof(*self->path_indexes));
	for (size_t i = 0; i < options->path_count; i++) {
		if (!finds_pipes || !is_pipe(options->paths[i]))
			others[other_count++] = i;
		else if (options->pipe_order == PIPES_FIRST)
			self->path_indexes[self->pipe_count++] = i;
	}
	memcpy(self->path_indexes + self->pipe_count, others, other_count * sizeof(*others));
	self->path_count = self->pipe_count + other_count;
}

struct source *
source_open_files(const struct source_options *options)
{
	struct file_source *self = memory_calloc(sizeof(*self));

	self->source = (struct source){read_next_file, read_file, close_source, 0};
	self->options = options;
	order_paths(self);
	return &self->source;
}
