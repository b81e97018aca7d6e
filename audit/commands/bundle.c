#include "audit/commands/bundle.h"

#include <inttypes.h>
#include <unistd.h>

#include "audit/commands/command_output.h"
#include "audit/copy/archive.h"
#include "audit/copy/bundle_readme.h"
#include "audit/copy/destination.h"
#include "audit/copy/ledger_copy.h"
#include "audit/copy/log_selection.h"
#include "audit/copy/readback.h"
#include "audit/copy/staging.h"
#include "formats/os/log.h"
#include "formats/os/usage.h"
#include "verify/cli/run_engine.h"

#define ARCHIVE_NAME "bundle"

struct member_names {
	struct staged_name *items;
	size_t count, capacity;
};

struct bundle_command {
	struct sink sink;
	struct command_output output;
	const char *path;
	const struct engine_options *engine_options;
	struct staging staging;
	struct map staged_logs; /* maps a log id to its staged_name */
	/*
	 * The ids of the logs that a first pass selected, so that a short period does not copy the
	 * entire store.
	 */
	struct map selected_logs;
	/* The ids of the logs that the ledgers require, and of those in the archive. */
	struct map required_logs, bundled_logs;
	struct ledger_copies ledgers;
	bool has_log_selection, is_in_log, is_copying;
	struct member_names members;
	struct buffer readme;
};

static void
on_entry(struct sink *sink, struct checked_entry *checked, const struct source_location *,
         bool in_document)
{
	struct bundle_command *bundle = (struct bundle_command *)sink;
	const struct record *record = &checked->entry.record;

	if (in_document) {
		if (record->kind == KIND_CALL)
			buffer_append(query_get_call_buffer(&bundle->output.query, checked),
			              checked->entry.content);
		return;
	}
	if (!bundle->is_in_log &&
	    (!bundle->has_log_selection || map_find(&bundle->selected_logs, record->log))) {
		staging_begin_log(&bundle->staging, record);
		*(struct staged_name *)map_put(&bundle->staged_logs, record->log, nullptr) =
		    bundle->staging.log_name;
		bundle->is_copying = true;
	}
	bundle->is_in_log = true;
	if (bundle->is_copying)
		staging_add_entry(&bundle->staging, checked, false);
}

static void
on_receipt(struct sink *sink, const struct receipt *receipt)
{
	struct bundle_command *bundle = (struct bundle_command *)sink;

	if (receipt->is_document && bundle->output.query.is_selected)
		*LIST_APPEND(&bundle->members) = staging_add_document(
		    &bundle->staging, receipt,
		    buffer_get_bytes(query_get_call_buffer(&bundle->output.query, receipt->call)),
		    true);
}

static void
on_log_end(struct sink *sink, const struct log_end *)
{
	struct bundle_command *bundle = (struct bundle_command *)sink;

	staging_end_log(&bundle->staging);
	bundle->is_in_log = bundle->is_copying = false;
}

static void
on_ledger_text(struct sink *sink, const struct source_location *, struct bytes chunk, bool is_first)
{
	struct bundle_command *bundle = (struct bundle_command *)sink;

	ledger_copies_add_text(&bundle->ledgers, &bundle->staging, chunk, is_first);
}

/* Closes the staged ledgers, and fills bundle->required_logs if there is a witness policy. */
static void
finish_ledgers(struct bundle_command *bundle, const struct summary *summary)
{
	ledger_copies_finish(&bundle->ledgers, &bundle->staging);
	if (summary->witnessing.is_period_covered)
		ledger_copies_select_required(&bundle->ledgers, &bundle->staging,
		                              &summary->witnessing, &bundle->required_logs);
}

/* Adds the logs of `store` to the bundle. Returns false if one of them was not staged. */
static bool
add_store_logs(struct bundle_command *bundle, struct indexed_store store)
{
	if (store.count > 0)
		buffer_printf(&bundle->readme, "  Store %.*s: numbers %" PRIu64 " to %" PRIu64 "\n",
		              BYTES_ARG(store.logs[0]->store), store.logs[0]->number,
		              store.logs[store.count - 1]->number);
	for (size_t i = 0; i < store.count; i++) {
		const struct indexed_log *log = store.logs[i];
		const struct staged_name *name = map_find(&bundle->staged_logs, log->id);

		if (!name)
			return false;
		*LIST_APPEND(&bundle->members) = *name;
		map_put(&bundle->bundled_logs, log->id, nullptr);
		if (indexed_store_has_gap_before(&store, i))
			buffer_append_string(
			    &bundle->readme,
			    "    (logs missing here are also missing from the input)\n");
		buffer_printf(&bundle->readme, "    %" PRIu64 "  %s%s\n", log->number, name->text,
		              log->is_closed ? "" : "  (not closed)");
	}
	return true;
}

static int
compare_names(const void *a, const void *b)
{
	return strcmp(((const struct staged_name *)a)->text, ((const struct staged_name *)b)->text);
}

static void
append_checksum(struct buffer *checksums, struct digest digest, const char *name)
{
	buffer_printf(checksums, "%.*s  %s\n", DIGEST_HEX_LEN, digest.hex, name);
}

static bool
write_archive(struct bundle_command *bundle, const char *path, bool compresses, struct error *err)
{
	struct archive_writer *writer =
	    archive_writer_open(path, archive_writer_detect_format(bundle->path), compresses);
	[[gnu::cleanup(buffer_free)]] struct buffer checksums = {};

	if (bundle->members.count > 0)
		qsort(bundle->members.items, bundle->members.count, sizeof(*bundle->members.items),
		      compare_names);
	/* On standard input, the verifier needs the ledgers before the logs. */
	for (size_t i = 0; i < bundle->ledgers.count; i++) {
		const char *name = bundle->ledgers.items[i].text;
		AUTO_FREE char *source_path = staging_build_path(&bundle->staging, name);

		append_checksum(&checksums, archive_writer_add_file(writer, name, source_path),
		                name);
	}
	archive_writer_add_text(writer, "README.txt", buffer_get_bytes(&bundle->readme));
	append_checksum(&checksums, digest_compute(buffer_get_bytes(&bundle->readme)),
	                "README.txt");
	for (size_t i = 0; i < bundle->members.count; i++) {
		const char *name = bundle->members.items[i].text;
		AUTO_FREE char *source_path = staging_build_path(&bundle->staging, name);
		AUTO_FREE char *member = memory_printf(
		    "%s/%s",
		    bytes_ends_with_nocase(bytes_from_string(name), ".json") ? "receipts" : "logs",
		    name);

		append_checksum(&checksums, archive_writer_add_file(writer, member, source_path),
		                member);
	}
	archive_writer_add_text(writer, "SHA256SUMS", buffer_get_bytes(&checksums));
	return archive_writer_close(writer, err);
}

/* Repetitive content can exceed the verifier's decompression ratio. Uncompressed data cannot. */
static bool
write_verified_archive(struct bundle_command *bundle, char *path, struct error *err)
{
	const struct engine_options *options = bundle->engine_options;
	unsigned rejected_classes =
	    options->witnessing.policy
	        ? command_output_get_blocking_classes(&bundle->output) & ~options->allowed_classes
	        : 0;

	if (!write_archive(bundle, path, true, err))
		return false;
	if (readback_verify_copy(path, options, rejected_classes, err))
		return true;
	if (archive_writer_detect_format(bundle->path) == OUTPUT_ARCHIVE_TAR)
		return false;
	unlink(path);
	if (!write_archive(bundle, path, false, err))
		return false;
	if (!readback_verify_copy(path, options, rejected_classes, err))
		return false;
	command_output_add_note(&bundle->output,
	                        "The logs are stored uncompressed: compressed, they exceed the "
	                        "verifier's limit on the decompression ratio.");
	return true;
}

static void
write_bundle(struct bundle_command *bundle, size_t document_count)
{
	AUTO_FREE char *path = staging_build_path(&bundle->staging, ARCHIVE_NAME);
	struct error err;

	if (!write_verified_archive(bundle, path, &err))
		command_output_report_error(&bundle->output, "%s: cannot write: %s", bundle->path,
		                            err.message);
	else if (!staging_publish(&bundle->staging, ARCHIVE_NAME, bundle->path, &err))
		command_output_report_error(&bundle->output, "%s", err.message);
	else
		command_output_add_note(
		    &bundle->output,
		    "Wrote %s: %zu of %zu logs%s and %zu receipt documents. The "
		    "logs are copied in full, including requests and replies.",
		    bundle->path, bundle->members.count - document_count,
		    bundle->output.query.log_index.count,
		    bundle->ledgers.count == 0   ? ""
		    : bundle->ledgers.count == 1 ? ", the ledger"
		                                 : ", the ledgers",
		    document_count);
}

/* A log that is not witnessed in time could be outside the bundle, which would then pass. */
static bool
is_bundle_allowed(const struct summary *summary)
{
	if (!destination_is_copy_allowed(summary))
		return false;
	return !summary->witnessing.is_period_covered ||
	       !(summary->classes & ~summary->allowed_classes & (CLASS_UNWITNESSED | CLASS_TIMING));
}

static void
on_end(struct sink *sink, const struct summary *summary)
{
	struct bundle_command *bundle = (struct bundle_command *)sink;
	const struct log_index *log_index = &bundle->output.query.log_index;
	size_t document_count = bundle->members.count;
	bool is_staged = true;

	if (!bundle->has_log_selection)
		finish_ledgers(bundle, summary);
	if (!is_bundle_allowed(summary)) {
		command_output_add_note(&bundle->output, NOTHING_WRITTEN);
		return;
	}
	bundle_readme_begin(&bundle->readme, &bundle->engine_options->witnessing,
	                    bundle->ledgers.count > 0);
	for (size_t i = 0; i < log_index->stores.count && is_staged; i++)
		is_staged = add_store_logs(
		    bundle, log_selection_select_period(&log_index->stores.items[i],
		                                        log_index->filter, &bundle->required_logs));
	if (summary->witnessing.is_period_covered)
		ledger_copies_shorten(&bundle->ledgers, &bundle->staging, &summary->witnessing,
		                      &bundle->bundled_logs);
	if (bundle->staging.has_failed)
		command_output_report_error(&bundle->output, "%s", bundle->staging.error.message);
	else if (!is_staged)
		command_output_report_error(
		    &bundle->output,
		    "%s: not written: the input changed while it was read; run the command again",
		    bundle->path);
	else if (bundle->members.count == 0 && !summary->witnessing.is_period_covered)
		command_output_report_error(
		    &bundle->output, "%s: not written: no log overlaps the period", bundle->path);
	else
		write_bundle(bundle, document_count);
}

static bool
can_be_read_twice(const struct command_args *args)
{
	struct stat status;

	for (size_t i = 0; i < args->options.operand_count; i++)
		if (strcmp(args->options.operands[i], "-") == 0 ||
		    stat(args->options.operands[i], &status) != 0 ||
		    !(S_ISREG(status.st_mode) || S_ISDIR(status.st_mode)))
			return false;
	return true;
}

/* The first pass. It also stages the ledgers, so that they name no entry that a later pass lacks.
 */
struct selection_pass {
	struct sink sink;
	struct query query;
	struct bundle_command *bundle;
};

static void
on_selection_ledger_text(struct sink *sink, const struct source_location *location,
                         struct bytes chunk, bool is_first)
{
	on_ledger_text(&((struct selection_pass *)sink)->bundle->sink, location, chunk, is_first);
}

static void
on_selection_end(struct sink *sink, const struct summary *summary)
{
	struct selection_pass *pass = (struct selection_pass *)sink;
	struct bundle_command *bundle = pass->bundle;
	const struct log_index *log_index = &pass->query.log_index;

	finish_ledgers(bundle, summary);
	for (size_t i = 0; i < log_index->stores.count; i++) {
		struct indexed_store selection = log_selection_select_period(
		    &log_index->stores.items[i], log_index->filter, &bundle->required_logs);

		for (size_t j = 0; j < selection.count; j++)
			map_put(&bundle->selected_logs, selection.logs[j]->id, nullptr);
	}
	bundle->has_log_selection = true;
}

/*
 * Fills bundle->selected_logs. Returns false, after printing the errors, if some input could not be
 * checked.
 */
static bool
select_logs(struct bundle_command *bundle, const struct command_args *args)
{
	struct selection_pass pass = {
	    .sink = {.ledger_text = on_selection_ledger_text, .end = on_selection_end},
	    .bundle = bundle};

	query_init(&pass.query, &args->filter);
	pass.query.sink.next = &pass.sink;
	enum exit_status status = run_engine_with_progress(&args->verify.engine, &pass.query.sink);

	query_free(&pass.query);
	return status != STATUS_NOT_CHECKED;
}

static bool
is_always_replaceable(const char *, struct bytes)
{
	return true;
}

static int
run_bundle(struct command_args *args)
{
	struct bundle_command bundle = {.sink = {.entry = on_entry,
	                                         .receipt = on_receipt,
	                                         .log_end = on_log_end,
	                                         .ledger_text = on_ledger_text,
	                                         .end = on_end},
	                                .path = options_get_value(&args->options, "output"),
	                                .engine_options = &args->verify.engine,
	                                .staged_logs = MAP_OF(struct staged_name),
	                                .selected_logs = MAP_OF(char),
	                                .required_logs = MAP_OF(char),
	                                .bundled_logs = MAP_OF(char)};
	struct error err;

	if (archive_writer_detect_format(bundle.path) == OUTPUT_ARCHIVE_UNKNOWN)
		return usage_report_error(
		    "--output %s: the file name must end in .tar.gz, .tgz, .tar or .zip",
		    bundle.path);
	if (!destination_check_outside_inputs(bundle.path, &args->verify, &err) ||
	    !destination_check_file(
	        bundle.path, &args->verify,
	        options_get_value(&args->options, "force") ? is_always_replaceable : nullptr,
	        &err) ||
	    !staging_init(&bundle.staging, bundle.path, &err)) {
		log_error("%s", err.message);
		return EXIT_ERROR;
	}
	int status = EXIT_ERROR;

	args->verify.engine.delivers_ledger_text = true;
	if (!filter_has_period(&args->filter) || !can_be_read_twice(args) ||
	    select_logs(&bundle, args)) {
		args->verify.engine.delivers_ledger_text = !bundle.has_log_selection;
		command_output_init(&bundle.output, FORMAT_TEXT, args);
		status = command_output_run(&bundle.output, &bundle.sink);
	}
	staging_free(&bundle.staging);
	map_clear(&bundle.staged_logs);
	map_clear(&bundle.selected_logs);
	map_clear(&bundle.required_logs);
	map_clear(&bundle.bundled_logs);
	ledger_copies_free(&bundle.ledgers);
	free(bundle.members.items);
	buffer_free(&bundle.readme);
	return status;
}

static const struct command_option option_table[] = {
    {"output", "FILE", "Write the archive to FILE, whose name ends in .tar.gz, .tgz, .tar or .zip.",
     .short_name = 'o', .is_required = true, .rejects_repeat = true},
    {"force", nullptr, .help = "Overwrite the output file if it exists."},
    {},
};

const struct audit_command audit_bundle = {
    .command.name = "bundle",
    .command.summary = "Archive the logs of a period for someone else to verify.",
    .command.usage = "-o OUT.tar.gz|.zip [OPTION]... PATH...",
    .command.description =
        "Archives the complete logs that overlap the period, and the logs numbered between them, "
        "with the ledger, SHA256SUMS and verification instructions. With --witnesses, it adds "
        "every "
        "log that the ledger requires for the period, and shortens the ledger. The archive is "
        "reproducible, and contains no key or other file. Nothing is written if verification "
        "fails.",
    .command.examples =
        "  ardyn-audit bundle --since 2026-10-01 --until 2027-01-01 -o q4.tar.gz store/\n"
        "  ardyn-audit bundle --witnesses witnesses.txt --since 2026-10-01 \\\n"
        "      --until 2027-01-01 -o q4.tar.gz store/\n",
    .command.sections = {{.options = option_table}, PERIOD_SECTIONS, VERIFY_SECTION},
    .command.run = command_line_run_command,
    .run = run_bundle,
};
