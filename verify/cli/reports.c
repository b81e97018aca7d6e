#include "verify/cli/reports.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "formats/archive/file_source.h"
#include "formats/base/ascii.h"
#include "formats/os/file.h"
#include "formats/os/log.h"
#include "verify/cli/file_output.h"
#include "verify/engine/sniff.h"

static report_open_fn *
find_format(struct bytes name, struct error *err)
{
	static const struct {
		const char *name;
		report_open_fn *open;
	} formats[] = {
	    {"text", report_open_text},     {"json", report_open_json},
	    {"jsonl", report_open_jsonl},   {"junit", report_open_junit},
	    {"sarif", report_open_sarif},   {"markdown", report_open_markdown},
	    {"github", report_open_github},
	};

	for (size_t i = 0; i < COUNT_OF(formats); i++)
		if (ascii_equal_nocase(name, bytes_from_string(formats[i].name)))
			return formats[i].open;
	error_set(err,
	          "\"%.*s\" is not one of the formats text, json, jsonl, junit, sarif, markdown "
	          "and github",
	          BYTES_ARG(name));
	return nullptr;
}

static bool
parse_format(const struct command_option *, char *value, void *field, struct error *err)
{
	struct reports *reports = field;

	reports->format = find_format(bytes_from_string(value), err);
	return reports->format != nullptr;
}

static bool
parse_output(const struct command_option *, char *value, void *field, struct error *err)
{
	struct reports *reports = field;
	const char *equals = strchr(value, '=');

	if (!equals || equals[1] == '\0')
		return FAIL(err, "--output: expected FORMAT=FILE, such as junit=receipts.xml");
	report_open_fn *open_report = find_format(bytes_from_range(value, equals), err);

	if (!open_report)
		return false;
	if (strcmp(equals + 1, "-") == 0)
		reports->format = open_report;
	else
		*LIST_APPEND(reports) = (struct report_target){open_report, equals + 1, {.fd = -1}};
	return true;
}

const struct command_option reports_option_table[] = {
    {"format", "FORMAT", "Format of the report on standard output (default: text).", parse_format,
     .choices = "text, json, jsonl, junit, sarif, markdown, github"},
    {"output", "FORMAT=FILE",
     "Also write a report in FORMAT to FILE, whatever the result. FILE gets mode 0600, even if it "
     "exists. A file that contains evidence is never overwritten. Repeatable.",
     .parse = parse_output},
    {},
};

/* Returns true if `path` is evidence, or an archive or compressed file that may contain some. */
static bool
may_contain_evidence(const char *path)
{
	AUTO_FREE char *name = memory_copy_string(bytes_from_string(path));
	AUTO_FREE char *prefix = memory_calloc(SNIFF_BYTES);
	struct source_options input = {.paths = &name, .path_count = 1};
	struct source *source = source_open_files(&input);
	struct source_file file;
	bool is_file = source->next(source, &file) == SOURCE_FILE && file.is_explicit;
	size_t len = 0;

	while (is_file && len < SNIFF_BYTES) {
		ssize_t bytes_read = source->read(source, prefix + len, SNIFF_BYTES - len);

		if (bytes_read <= 0)
			break;
		len += (size_t)bytes_read;
	}
	source->close(source);
	return !is_file || sniff_starts_as_evidence((struct bytes){prefix, len});
}

static bool
check_overwrite(const struct reports *reports, size_t index, const struct verify_options *options,
                struct error *err)
{
	const struct stat *file = &reports->files[index];
	const char *path = reports->items[index].path;

	for (size_t i = 0; i < index; i++)
		if (file_is_same(file, &reports->files[i]))
			return FAIL(err, "%s: two reports cannot share one file", path);
	if (file->st_size > 0 &&
	    (verify_options_is_input_file(options, file) || may_contain_evidence(path)))
		return FAIL(err, "%s: --output would overwrite an input file or evidence", path);
	return true;
}

/* A report can quote requests and replies, so an existing file loses its group and other permission
 * bits. */
static bool
restrict_to_owner(int fd, const struct stat *file, const char *path, struct error *err)
{
	if ((file->st_mode & (S_IRWXG | S_IRWXO)) == 0)
		return true;
	if (fchmod(fd, file->st_mode & S_IRWXU) == 0)
		return true;
	/* fchmod() fails for the owner only on a file system without modes, such as FAT. */
	if (file->st_uid == geteuid())
		return true;
	return FAIL(err,
	            "%s: other users can access it, and its mode cannot be changed: %s; delete it, "
	            "or redirect standard output to it",
	            path, strerror(errno));
}

static bool
open_file(struct reports *reports, size_t index, const struct verify_options *options,
          struct error *err)
{
	struct report_target *target = &reports->items[index];
	struct stat *file = &reports->files[index];
	int fd = open(target->path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);

	target->output = output_from_fd(fd, target->path);
	if (fd < 0 || fstat(fd, file) != 0)
		return FAIL(err, "%s: cannot write: %s", target->path, strerror(errno));
	if (!S_ISREG(file->st_mode))
		return true;
	if (!check_overwrite(reports, index, options, err))
		return false;
	if (!restrict_to_owner(fd, file, target->path, err))
		return false;
	target->output.is_private_file = true;
	if (ftruncate(fd, 0) != 0)
		return FAIL(err, "%s: cannot write: %s", target->path, strerror(errno));
	return true;
}

struct sink *
reports_open(struct reports *reports, struct verify_options *options, struct error *err)
{
	struct sink *first = nullptr;
	size_t file_count = reports->count;

	*LIST_APPEND(reports) =
	    (struct report_target){reports->format ? reports->format : report_open_text, nullptr,
	                           output_from_fd(STDOUT_FILENO, "standard output")};
	reports->files = memory_calloc(reports->count * sizeof(*reports->files));
	for (size_t i = 0; i < file_count; i++)
		if (!open_file(reports, i, options, err))
			return nullptr;
	options->engine.input.output_files = reports->files;
	options->engine.input.output_file_count = file_count;
	/* Skip `> report.json` in an input directory. A non-empty file may be evidence. */
	if (fstat(STDOUT_FILENO, &reports->files[file_count]) == 0 &&
	    reports->files[file_count].st_size == 0)
		options->engine.input.output_file_count++;

	reports->working_directory = getcwd(nullptr, 0);
	for (size_t i = 0; i < reports->count; i++) {
		reports->items[i].output.working_directory = reports->working_directory;
		struct sink *sink = reports->items[i].open(&reports->items[i].output);

		sink->next = first;
		first = sink;
	}
	return first;
}

bool
reports_close(struct reports *reports)
{
	struct error err;
	bool ok = true;

	for (size_t i = 0; i < reports->count; i++) {
		if (!output_close(&reports->items[i].output, &err)) {
			log_error("%s", err.message);
			ok = false;
		}
	}
	free(reports->items);
	free(reports->files);
	free(reports->working_directory);
	return ok;
}
