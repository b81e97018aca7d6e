#include "verify/engine/ledger_scanner.h"

#include "formats/base/utf8.h"

/* The file from which the first pass read an origin. */
struct first_pass_file {
	char *name; /* nullptr if there is none, and once the main pass has found it again */
	size_t path_index;
};

struct ledger_file {
	struct ledger_chunk result; /* `origin` and `message` borrow this struct */
	bool is_parsing;
	struct ledger_splitter splitter;
	struct ledger_reader reader;
	struct hasher items_hasher;
	struct error message;

	/* The last checkpoint, whose signatures may continue in the next chunk. */
	uint64_t checkpoint_line; /* 0 if there is none */
	struct checkpoint checkpoint;
	size_t signature_count;
	struct signature_line signatures[NOTE_SIGNATURES_MAX];
	char signer_names[NOTE_SIGNATURES_MAX][NOTE_NAME_MAX_BYTES];

	/* Valid during one call of ledger_scanner_read_chunk(). */
	const struct source_file *source;
	struct arena *arena;
	struct ledger_event **next_event;
};

void
ledger_scanner_init(struct ledger_scanner *scanner, const struct engine_options *options)
{
	const struct witness_policy *policy = options->witnessing.policy;

	*scanner = (struct ledger_scanner){.options = options,
	                                   .is_first_pass = policy || options->delivers_ledger_text,
	                                   .first_pass_files = MAP_OF(struct first_pass_file)};
	for (size_t i = 0; policy && i < policy->logs.count; i++)
		map_put(&scanner->first_pass_files, bytes_from_string(policy->logs.items[i].name),
		        nullptr);
	scanner->unread_origin_count = scanner->first_pass_files.count;
}

bool
ledger_scanner_is_first_pass_done(const struct ledger_scanner *scanner)
{
	return scanner->is_first_pass && scanner->unread_origin_count == 0 &&
	       !scanner->options->delivers_ledger_text;
}

bool
ledger_scanner_accepts(struct bytes prefix)
{
	char without_nuls[sizeof(LEDGER_MAGIC)];
	size_t len = 0;

	if (prefix.len > LEDGER_SNIFF_BYTES)
		prefix.len = LEDGER_SNIFF_BYTES;
	if (!utf8_has_utf16_bom(prefix))
		return ledger_has_magic(prefix);
	for (size_t i = 2; i < prefix.len && len < sizeof(without_nuls); i++)
		if (prefix.ptr[i] != '\0')
			without_nuls[len++] = prefix.ptr[i];
	return ledger_has_magic((struct bytes){without_nuls, len});
}

static void
skip_file(struct ledger_file *file, const char *reason)
{
	file->is_parsing = false;
	file->result.use = LEDGER_SKIPPED;
	file->result.message = reason;
}

static void
abandon_file(struct ledger_file *file, const char *message)
{
	file->is_parsing = false;
	file->result.end = LEDGER_END_NOT_CHECKED;
	file->result.message = message;
}

/* Returns true if the current pass must verify `source`, a ledger of the origin of `first`. */
static bool
claim_for_pass(struct ledger_scanner *scanner, struct first_pass_file *first,
               const struct source_file *source)
{
	if (scanner->is_first_pass) {
		if (first->name)
			return false;
		*first =
		    (struct first_pass_file){memory_copy_string(source->name), source->path_index};
		scanner->unread_origin_count--;
		return true;
	}
	/* The content is not compared, because a writer may have appended between the passes. */
	if (!first->name || first->path_index != source->path_index ||
	    !bytes_equal_string(source->name, first->name))
		return true;
	free(first->name);
	first->name = nullptr;
	return false;
}

static void
handle_header(struct ledger_scanner *scanner, struct ledger_file *file)
{
	struct bytes origin = bytes_from_string(file->reader.origin);
	struct first_pass_file *first = map_find(&scanner->first_pass_files, origin);

	file->result.origin = origin;
	if (!first) {
		error_set(&file->message, "a ledger of %s, which is not an origin of the policy",
		          origin.ptr);
		skip_file(file, file->message.message);
	} else if (claim_for_pass(scanner, first, file->source)) {
		file->result.use = LEDGER_VERIFIED;
	} else {
		file->is_parsing = false;
	}
}

static struct ledger_event *
add_event(struct ledger_file *file, uint64_t line)
{
	struct ledger_event *event = arena_alloc(file->arena, sizeof(*event));

	*event = (struct ledger_event){.line = line};
	*file->next_event = event;
	file->next_event = &event->next;
	return event;
}

static void
flush_checkpoint(struct ledger_file *file)
{
	if (file->checkpoint_line == 0)
		return;
	struct signed_checkpoint *copy = &add_event(file, file->checkpoint_line)->checkpoint;

	*copy = (struct signed_checkpoint){
	    .checkpoint = file->checkpoint,
	    .signatures =
	        arena_alloc(file->arena, file->signature_count * sizeof(*copy->signatures)),
	    .signature_count = file->signature_count};
	copy->checkpoint.origin = arena_copy_bytes(file->arena, file->checkpoint.origin);
	for (size_t i = 0; i < file->signature_count; i++) {
		copy->signatures[i] = file->signatures[i];
		copy->signatures[i].signature.name =
		    arena_copy_bytes(file->arena, file->signatures[i].signature.name);
	}
	file->checkpoint_line = file->signature_count = 0;
}

static void
add_signature(struct ledger_file *file, struct note_signature signature)
{
	char *name = file->signer_names[file->signature_count];

	/* No key of a policy has a longer name. */
	if (signature.name.len > NOTE_NAME_MAX_BYTES)
		return;
	memcpy(name, signature.name.ptr, signature.name.len);
	signature.name.ptr = name;
	file->signatures[file->signature_count++] =
	    (struct signature_line){file->reader.line_count, signature};
}

static void
handle_item(struct ledger_scanner *scanner, struct ledger_file *file,
            const struct ledger_item *item)
{
	struct ledger_event *event;

	switch (item->type) {
	case LEDGER_ITEM_NONE:
		return;
	case LEDGER_ITEM_HEADER:
		handle_header(scanner, file);
		break;
	case LEDGER_ITEM_SKIP:
		file->result.has_skip = true;
		break;
	case LEDGER_ITEM_HEAD:
		flush_checkpoint(file);
		event = add_event(file, file->reader.line_count);
		event->is_head = true;
		event->head = item->head;
		break;
	case LEDGER_ITEM_CHECKPOINT:
		flush_checkpoint(file);
		file->checkpoint = item->checkpoint;
		file->checkpoint_line = file->reader.line_count;
		break;
	case LEDGER_ITEM_SIGNATURE:
		add_signature(file, item->signature);
		break;
	}
	hasher_update(&file->items_hasher, item->line);
	hasher_update(&file->items_hasher, BYTES("\n"));
}

static bool
has_invalid_signature(const struct ledger_scanner *scanner, const struct ledger_file *file,
                      const struct ledger_item *item)
{
	if (item->type != LEDGER_ITEM_SIGNATURE)
		return false;
	struct signed_checkpoint checkpoint = {
	    .checkpoint = file->checkpoint,
	    .signatures = &(struct signature_line){.signature = item->signature},
	    .signature_count = 1};

	signed_checkpoint_verify(&checkpoint, scanner->options->witnessing.policy);
	return checkpoint.invalid_signature != nullptr;
}

static void
handle_invalid_line(struct ledger_file *file, struct bytes line)
{
	if (!file->result.origin.ptr) {
		error_add_prefix(&file->message, "a ledger that names no origin");
		skip_file(file, file->message.message);
		return;
	}
	file->is_parsing = false;
	file->result.end = LEDGER_END_INVALID;
	file->result.message = file->message.message;
	file->result.error_line = file->reader.line_count + 1;
	/* Without a newline, so the digest differs from that of every valid ledger. */
	hasher_update(&file->items_hasher, BYTES("invalid "));
	hasher_update(&file->items_hasher, bytes_trim(line));
}

/* An unterminated line that would make the ledger invalid is a torn write. */
static void
read_line(struct ledger_scanner *scanner, struct ledger_file *file, struct bytes line,
          bool is_terminated)
{
	struct ledger_item item;

	switch (ledger_read_line(&file->reader, line, &item, &file->message)) {
	case LEDGER_STATUS_OK:
		if (is_terminated || !has_invalid_signature(scanner, file, &item))
			handle_item(scanner, file, &item);
		break;
	case LEDGER_STATUS_INVALID:
		if (is_terminated || !file->result.origin.ptr)
			handle_invalid_line(file, line);
		break;
	case LEDGER_STATUS_UNSUPPORTED:
		abandon_file(file, file->message.message);
		file->result.error_line = file->reader.line_count + 1;
		break;
	}
}

static struct ledger_file *
open_file(const struct ledger_scanner *scanner, const struct source_file *source,
          struct bytes prefix)
{
	struct ledger_file *file = memory_calloc(sizeof(*file));

	file->is_parsing = true;
	file->result.delivers_text = scanner->options->delivers_ledger_text &&
	                             (scanner->is_first_pass || source->is_in_pipe);
	hasher_init(&file->items_hasher);
	if (!scanner->options->witnessing.policy)
		skip_file(file, "a ledger, which only --witnesses checks");
	else if (utf8_has_utf16_bom(prefix))
		abandon_file(file, UTF16_ERROR_MESSAGE);
	return file;
}

static void
close_file(struct ledger_scanner *scanner)
{
	if (scanner->file)
		buffer_free(&scanner->file->splitter.pending);
	free(scanner->file);
	scanner->file = nullptr;
}

/* Returns true if the rest of `file` is needed, although it is no longer parsed. */
static bool
needs_remaining_text(const struct ledger_scanner *scanner, const struct ledger_file *file)
{
	if (file->result.delivers_text)
		return true;
	if (scanner->is_first_pass)
		return false;
	/* Logs may follow the ledger, if files were concatenated. */
	if (file->result.use == LEDGER_SKIPPED)
		return file->source->is_explicit || file->source->type == FILE_TYPE_LOG;
	return scanner->options->input.hash_inputs;
}

/* A log must not be skipped because a ledger's first line precedes it. */
static void
reject_json_lines(struct ledger_file *file, struct bytes text)
{
	struct bytes line;
	bool has_json = false;

	while (ledger_split_line(&file->splitter, &text, &line))
		has_json = has_json || bytes_starts_with(bytes_trim(line), BYTES("{"));
	line = ledger_get_unterminated_line(&file->splitter);
	if (has_json || bytes_starts_with(bytes_trim(line), BYTES("{")))
		abandon_file(file, "the file starts as a ledger, but contains JSON; keep a ledger "
		                   "and its logs in separate files");
}

static void
read_lines(struct ledger_scanner *scanner, struct ledger_file *file, const struct file_chunk *chunk,
           struct bytes text)
{
	struct bytes line;

	while (file->is_parsing && ledger_split_line(&file->splitter, &text, &line))
		read_line(scanner, file, line, true);
	if (file->result.use == LEDGER_SKIPPED)
		reject_json_lines(file, text);
	if (file->is_parsing && chunk->read_failed)
		abandon_file(file, "the ledger cannot be read to its end");
	if (file->is_parsing && chunk->is_last)
		read_line(scanner, file, ledger_get_unterminated_line(&file->splitter), false);
}

void
ledger_scanner_read_chunk(struct ledger_scanner *scanner, struct file_chunk *chunk,
                          struct bytes text, struct arena *arena)
{
	struct ledger_chunk *result = arena_alloc(arena, sizeof(*result));

	if (chunk->is_first)
		scanner->file = open_file(scanner, &chunk->file, text);
	struct ledger_file *file = scanner->file;

	file->source = &chunk->file;
	file->arena = arena;
	file->result.first_event = nullptr;
	file->next_event = &file->result.first_event;
	read_lines(scanner, file, chunk, text);
	if (!file->is_parsing && !needs_remaining_text(scanner, file))
		chunk->is_last = true;
	if (chunk->is_last) {
		flush_checkpoint(file);
		file->result.items_digest = hasher_finish(&file->items_hasher);
	}
	*result = file->result;
	result->origin = arena_copy_bytes(arena, result->origin);
	result->message = arena_copy_bytes(arena, bytes_from_string(result->message)).ptr;
	if (scanner->is_first_pass && result->use != LEDGER_VERIFIED)
		*result = (struct ledger_chunk){.use = LEDGER_IGNORED,
		                                .delivers_text = result->delivers_text};
	chunk->ledger = result;
	if (chunk->is_last)
		close_file(scanner);
}

void
ledger_scanner_free(struct ledger_scanner *scanner)
{
	for (struct first_pass_file *first = map_get_first(&scanner->first_pass_files); first;
	     first = map_get_next(first))
		free(first->name);
	map_clear(&scanner->first_pass_files);
	close_file(scanner);
}
