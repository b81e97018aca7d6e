/* Consumes checked work units in input order, and joins the results of a file's chunks. */
#include "verify/engine/engine.h"

#include "verify/engine/chain.h"
#include "verify/engine/check.h"
#include "verify/engine/documents.h"
#include "verify/engine/ledger_checks.h"
#include "verify/engine/split.h"

/* Limit on the content buffered for sinks. Only entries with invalid signatures are buffered. */
constexpr size_t UNVERIFIED_CONTENT_MAX_BYTES = 64 * MIB;

/*
 * Linked entries at the end of a chunk that have no valid signature of their own. A later entry
 * decides their integrity.
 */
struct unverified_entries {
	struct checked_entry *entries[BLOCK_ENTRIES];
	size_t count, content_bytes;
	struct arena arena;
};

struct file_state {
	struct source_location location;
	uint64_t line_count;
	bool has_values, is_abandoned;
	/* The previous chunk ended in a parse error, unknown to this chunk's parser. */
	bool is_resyncing;
	/* The latest value was malformed. If the file ends here, it may be a truncated line. */
	bool has_error;
	struct parse_error error;
	struct error error_message;
};

struct engine {
	struct results results;
	struct store_checks store_checks;
	struct ledger_checks ledger_checks;
	struct witnessed_logs witnessed_logs;
	bool has_ledger_of_policy;
	struct chain chain;
	struct documents documents;
	struct unverified_entries unverified;
	struct file_state file;
	bool *is_path_reported; /* for each input path: it had evidence or an error */
	/* Describe the last evidence file. They are used only when there is one input path. */
	bool path_is_a_file;
	enum file_type file_type;
};

static struct source_location
make_location(const struct engine *engine, uint64_t line)
{
	return (struct source_location){engine->file.location.source,
	                                engine->file.location.outer_len, line};
}

static void
add_to_chain(struct engine *engine, struct checked_entry *checked)
{
	struct source_location location = make_location(engine, checked->line);

	if (!engine->file.is_abandoned && !chain_add_entry(&engine->chain, checked, &location))
		engine->file.is_abandoned = true;
}

static void
flush_unverified_entries(struct engine *engine, enum integrity integrity)
{
	struct unverified_entries *unverified = &engine->unverified;

	if (unverified->count == 0)
		return;
	for (size_t i = 0; i < unverified->count; i++) {
		unverified->entries[i]->integrity = integrity;
		add_to_chain(engine, unverified->entries[i]);
	}
	chain_copy_borrowed_entries(&engine->chain);
	arena_reset(&unverified->arena);
	unverified->count = unverified->content_bytes = 0;
}

/* No buffered seq is a multiple of BLOCK_ENTRIES, so unverified->entries cannot overflow. */
static void
handle_log_entry(struct engine *engine, struct checked_entry *checked)
{
	struct unverified_entries *unverified = &engine->unverified;

	if (unverified->count > 0) {
		if (!checked_entry_links_to(checked, unverified->entries[unverified->count - 1]))
			flush_unverified_entries(engine, NOT_INTACT);
		else if (checked->integrity != INTACT_IF_NEXT_IS)
			flush_unverified_entries(engine, checked->integrity);
	}
	if (checked->integrity != INTACT_IF_NEXT_IS) {
		add_to_chain(engine, checked);
		return;
	}
	struct checked_entry *copy = arena_alloc(&unverified->arena, sizeof(*copy));

	unverified->content_bytes += checked->entry.content.len;
	checked_entry_copy(copy, checked, unverified->content_bytes <= UNVERIFIED_CONTENT_MAX_BYTES,
	                   &unverified->arena);
	unverified->entries[unverified->count++] = copy;
}

static void
report_parse_error(struct engine *engine)
{
	struct source_location location = make_location(engine, engine->file.error.line);

	if (engine->file.has_error && !engine->file.is_abandoned)
		results_report_finding(&engine->results, RULE_MALFORMED_ENTRY, &location, NO_BYTES,
		                       "%s", engine->file.error_message.message);
	engine->file.has_error = false;
}

/* Returns true if the current value must be skipped, because it precedes the resync point. */
static bool
skip_until_resync_point(struct file_state *file, bool is_resync_point)
{
	if (is_resync_point)
		file->is_resyncing = false;
	return file->is_resyncing;
}

static void
handle_parse_error(struct engine *engine, const struct parse_error *error)
{
	if (skip_until_resync_point(&engine->file, error->is_resync_point))
		return;
	report_parse_error(engine);
	if (!engine->file.is_abandoned)
		results_count_omitted(&engine->results, RULE_MALFORMED_ENTRY,
		                      &engine->file.location, error->omitted_before);
	engine->file.has_values = engine->file.has_error = true;
	engine->file.error = *error;
	engine->file.error.line += engine->file.line_count + 1;
	error_set(&engine->file.error_message, "%s", error->message);
}

/* `next` is the chunk's entry after `parsed`, or nullptr. */
static void
handle_parsed_entry(struct engine *engine, struct parsed_entry *parsed, struct parsed_entry *next)
{
	if (skip_until_resync_point(&engine->file, parsed->is_resync_point))
		return;
	if (engine->file.has_error)
		report_parse_error(engine);
	engine->file.has_values = true;
	parsed->checked.line += engine->file.line_count + 1;
	if (parsed->role == ROLE_LOG_ENTRY) {
		handle_log_entry(engine, &parsed->checked);
	} else if (parsed->role == ROLE_DOCUMENT_CALL && !engine->file.is_abandoned) {
		struct source_location location = make_location(engine, parsed->checked.line);
		struct checked_entry *outcome =
		    next && next->role == ROLE_DOCUMENT_OUTCOME ? &next->checked : nullptr;

		if (outcome)
			outcome->line = parsed->checked.line;
		documents_add_receipt(&engine->documents, &parsed->checked, outcome, &location);
	}
}

static void
begin_file(struct engine *engine, const struct file_chunk *chunk)
{
	struct file_state *file = &engine->file;

	file->location =
	    (struct source_location){arena_copy_bytes(&engine->results.arena, chunk->file.name),
	                             chunk->file.disk_path_len, 0};
	file->line_count = 0;
	file->has_values = file->has_error = file->is_resyncing = false;
	file->is_abandoned = chunk->later_format.ptr != nullptr;
	if (file->is_abandoned)
		results_report_error(
		    &engine->results, RULE_NOT_CHECKED, &file->location,
		    "the file uses the later format %.*s; this release supports " FORMAT_NAME,
		    BYTES_ARG(chunk->later_format));
	engine->file_type = chunk->file.type;
	engine->path_is_a_file = chunk->file.is_explicit && engine->file_type != FILE_TYPE_ARCHIVE;
}

static void
end_file(struct engine *engine, bool read_failed)
{
	struct file_state *file = &engine->file;
	bool has_partial_line =
	    file->has_error && file->error.is_not_json && file->error.line == file->line_count + 1;

	flush_unverified_entries(engine, NOT_INTACT);
	/* After a read failure, the I/O error that follows explains a truncated last value. */
	if (read_failed ? has_partial_line || file->error.is_truncated
	                : has_partial_line && chain_is_open(&engine->chain))
		file->has_error = false;
	report_parse_error(engine);
	chain_end_file(&engine->chain, has_partial_line ? file->error.line : 0);
	if (!file->has_values && !read_failed)
		results_report_error(&engine->results, RULE_NOT_CHECKED, &file->location,
		                     "the file is empty, and contains no evidence");
}

static void
handle_text_chunk(struct engine *engine, struct work_unit *unit, const struct file_chunk *chunk,
                  size_t entry_index, size_t error_index)
{
	struct parsed_entry *entries = unit->entries.items;

	if (chunk->is_first)
		begin_file(engine, chunk);
	for (; entry_index <= chunk->entries_end; entry_index++) {
		while (error_index < chunk->errors_end &&
		       unit->errors.items[error_index].entries_before == entry_index)
			handle_parse_error(engine, &unit->errors.items[error_index++]);
		if (entry_index < chunk->entries_end)
			handle_parsed_entry(engine, &entries[entry_index],
			                    entry_index + 1 < chunk->entries_end
			                        ? &entries[entry_index + 1]
			                        : nullptr);
	}
	engine->file.line_count += chunk->line_count;
	engine->file.is_resyncing = engine->file.is_resyncing || chunk->ends_resyncing;
	if (chunk->is_last)
		end_file(engine, chunk->read_failed);
	chain_copy_borrowed_entries(&engine->chain);
}

static void
handle_ledger_chunk(struct engine *engine, const struct work_unit *unit,
                    const struct file_chunk *chunk)
{
	const struct ledger_chunk *ledger = chunk->ledger;
	struct source_location location = {chunk->file.name, chunk->file.disk_path_len, 0};
	struct bytes text = {unit->text.ptr + chunk->offset, chunk->len};

	if (ledger->use == LEDGER_VERIFIED)
		engine->has_ledger_of_policy = true;
	/* A shell pattern for the files of a store also names its ledger. */
	if (ledger->use == LEDGER_VERIFIED || ledger->end == LEDGER_END_NOT_CHECKED ||
	    chunk->file.is_explicit)
		engine->is_path_reported[chunk->file.path_index] = true;
	if (ledger->delivers_text)
		SINKS_CALL(engine->results.sinks, ledger_text, &location, text, chunk->is_first);
	ledger_checks_add_chunk(&engine->ledger_checks, chunk);
}

static void
handle_file_status(struct engine *engine, const struct file_chunk *chunk)
{
	struct results *results = &engine->results;
	struct source_location location = {chunk->file.name, chunk->file.disk_path_len, 0};
	const char *detail = chunk->file.detail.ptr;

	if (chunk->type == CHUNK_ERROR)
		results_report_error(results, RULE_NOT_CHECKED, &location, "%s", detail);
	else if (chunk->type == CHUNK_NOT_JSON)
		results_report_finding(
		    results, RULE_MALFORMED_ENTRY, &location, NO_BYTES,
		    "a .json file must be JSON, or it may be corrupt evidence: %s", detail);
	else
		results_add_file_detail(results,
		                        chunk->type == CHUNK_HASHED ? &results->summary.hashes
		                                                    : &results->summary.skipped,
		                        &chunk->file);
}

static void
handle_work_unit(struct work_unit *unit, void *context)
{
	struct engine *engine = context;

	for (size_t i = 0; i < unit->chunks.count; i++) {
		const struct file_chunk *chunk = &unit->chunks.items[i];

		if (chunk->type == CHUNK_TEXT || chunk->type == CHUNK_ERROR)
			engine->is_path_reported[chunk->file.path_index] = true;
		if (chunk->type == CHUNK_TEXT)
			handle_text_chunk(engine, unit, chunk, i > 0 ? chunk[-1].entries_end : 0,
			                  i > 0 ? chunk[-1].errors_end : 0);
		else if (chunk->type == CHUNK_LEDGER)
			handle_ledger_chunk(engine, unit, chunk);
		else
			handle_file_status(engine, chunk);
	}
	SINKS_CALL(engine->results.sinks, progress, unit->input_bytes);
}

static void
report_empty_paths(struct engine *engine, const struct source_options *input)
{
	for (size_t i = 0; i < input->path_count; i++) {
		struct bytes path = bytes_from_string(input->paths[i]);

		if (!engine->is_path_reported[i])
			results_report_error(&engine->results, RULE_NOT_CHECKED,
			                     &(struct source_location){path, path.len, 0},
			                     "found no log or receipt document in this path");
	}
}

static void
execute_serially(const struct engine_options *options, struct splitter *splitter,
                 deliver_fn *deliver_unit, void *context)
{
	[[gnu::cleanup(work_unit_free)]] struct work_unit unit = {};

	for (bool has_more = true; has_more; work_unit_reset(&unit)) {
		has_more = splitter_fill_unit(splitter, &unit);
		check_work_unit(&unit, options);
		deliver_unit(&unit, context);
	}
}

static void
run_pass(struct engine *engine, const struct source_options *input, struct ledger_scanner *scanner)
{
	const struct engine_options *options = engine->results.options;
	executor_fn *execute = options->executor ? options->executor : execute_serially;
	[[gnu::cleanup(splitter_free)]] struct splitter splitter = splitter_open(input, scanner);

	execute(options, &splitter, handle_work_unit, engine);
}

static void
read_input(struct engine *engine, const struct engine_options *options)
{
	[[gnu::cleanup(ledger_scanner_free)]] struct ledger_scanner scanner = {};
	struct source_options input = options->input;

	ledger_scanner_init(&scanner, options);
	if (scanner.is_first_pass) {
		struct source_options first_input = input;

		first_input.pipe_order = PIPES_OMITTED;
		first_input.hash_inputs = false;
		run_pass(engine, &first_input, &scanner);
		scanner.is_first_pass = false;
		input.pipe_order = PIPES_FIRST;
	}
	run_pass(engine, &input, &scanner);
}

static void
verify_input(struct engine *engine, const struct engine_options *options)
{
	const struct summary *summary = &engine->results.summary;
	const struct source_options *input = &options->input;
	struct witnessed_logs *witnessed_logs =
	    options->witnessing.policy ? &engine->witnessed_logs : nullptr;

	store_checks_init(&engine->store_checks, &engine->results);
	witnessed_logs_init(&engine->witnessed_logs, &engine->results);
	ledger_checks_init(&engine->ledger_checks, &engine->results, witnessed_logs);
	chain_init(&engine->chain, &engine->results, &engine->store_checks, witnessed_logs);
	documents_init(&engine->documents, &engine->results, witnessed_logs);
	engine->is_path_reported =
	    memory_calloc(input->path_count * sizeof(*engine->is_path_reported));
	read_input(engine, options);
	report_empty_paths(engine, input);
	free(engine->is_path_reported);

	uint64_t evidence_count = summary->log_count + summary->document_count;
	bool is_standalone =
	    evidence_count == 1 && input->path_count == 1 && engine->path_is_a_file;

	if (evidence_count == 0 && !engine->has_ledger_of_policy && summary->error_count == 0)
		results_report_error(&engine->results, RULE_NOT_CHECKED,
		                     &(struct source_location){},
		                     "found no log or receipt document in %s",
		                     input->path_count == 1 ? input->paths[0] : "any of the paths");
	documents_finish(&engine->documents, is_standalone && engine->file_type != FILE_TYPE_LOG);
	ledger_checks_report(&engine->ledger_checks, &engine->store_checks.logs);
	store_checks_finish(&engine->store_checks, is_standalone);
	ledger_checks_free(&engine->ledger_checks);
	witnessed_logs_free(&engine->witnessed_logs);
	chain_free(&engine->chain);
	arena_free(&engine->unverified.arena);
}

enum exit_status
engine_run(const struct engine_options *options, struct sink *sinks)
{
	struct engine engine = {};

	results_init(&engine.results, options, sinks);
	if (options->setup_error)
		results_report_error(&engine.results, RULE_NOT_CHECKED, &(struct source_location){},
		                     "%s", options->setup_error);
	else
		verify_input(&engine, options);
	return results_finish(&engine.results);
}
