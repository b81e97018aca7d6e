#include "capture/client_config/rewrite.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include "capture/client_config/edits.h"
#include "capture/client_config/login_hint.h"
#include "capture/client_config/preview.h"
#include "capture/client_config/startup_check.h"
#include "capture/client_config/unwrap.h"
#include "capture/client_config/wrap_validation.h"
#include "formats/base/escape.h"
#include "formats/os/file.h"

struct server_status {
	const char *label;
	const char *reason; /* nullptr on success */
};

/*
 * The proxy's path can become invalid after an upgrade or a move, and the client then cannot start
 * the server.
 */
static bool
is_program_missing(const struct client_server *server)
{
	[[gnu::cleanup(buffer_free)]] struct buffer path = {};

	span_append_decoded(&path, server->fields[FIELD_COMMAND].value);
	const char *text = buffer_get_string(&path);
	return text[0] == '/' && !strstr(text, "${") && access(text, X_OK) != 0;
}

/* Writes the new text of `server` to `entry`, which stays empty if there is no change. */
static struct server_status
rewrite_server(const struct rewrite_options *options, const char *path,
               const struct client_server *server, struct buffer *entry)
{
	bool is_wrapped = wrap_is_applied(server);
	const char *reason;

	if (options->mode == REWRITE_UNWRAP) {
		if (!is_wrapped)
			return (struct server_status){"not wrapped", nullptr};
		reason = unwrap_server(server, entry);
		return (struct server_status){reason ? "STILL WRAPPED" : "restored", reason};
	}
	reason = is_wrapped ? wrap_validate_wrapped(server) : nullptr;
	if (is_wrapped && !reason)
		reason = startup_check_server(server, path, options->proxy_options);
	if (reason)
		return (struct server_status){"NOT RECORDED", reason};
	if (is_wrapped && !is_program_missing(server))
		return (struct server_status){"recorded", nullptr};
	if (is_wrapped)
		wrap_replace_program(server, options->wrap_options.program, entry);
	reason = is_wrapped ? nullptr : wrap_server(server, &options->wrap_options, entry);
	if (options->mode == REWRITE_CHECK && !reason) {
		entry->len = 0;
		reason = is_wrapped
		             ? "the ardyn-capture path in command is missing or not executable"
		             : "the server is not wrapped";
	}
	return (struct server_status){reason ? "NOT RECORDED" : "wrapped", reason};
}

static void
append_escaped(struct buffer *out, struct span string)
{
	[[gnu::cleanup(buffer_free)]] struct buffer text = {};

	span_append_decoded(&text, string);
	escape_terminal(out, buffer_get_bytes(&text));
}

static void
report_server(struct buffer *out, const struct client_server *server, struct server_status status)
{
	buffer_printf(out, "  %-13s  ", status.label);
	append_escaped(out, server->name);
	if (server->project.type == SPAN_STRING) {
		buffer_append_string(out, " (in ");
		append_escaped(out, server->project);
		buffer_append_char(out, ')');
	}
	if (status.reason)
		buffer_printf(out, ": %s", status.reason);
	if (status.reason == wrap_unsupported_setting) {
		buffer_append_string(out, ": ");
		append_escaped(out, wrap_find_unsupported_setting(server));
	}
	buffer_append_char(out, '\n');
}

static void
report_change(struct buffer *out, const struct client_server *server, struct bytes entry,
              const struct wrap_options *wrap_options)
{
	buffer_append_string(out, "    - ");
	preview_append_entry(out, server->entry.raw, server->name, wrap_options);
	buffer_append_string(out, "\n    + ");
	preview_append_entry(out, entry, server->name, wrap_options);
	buffer_append_char(out, '\n');
}

static void
plan_servers(const struct rewrite_options *options, const char *path,
             const struct client_file *file, struct rewrite_result *out)
{
	[[gnu::cleanup(edits_free)]] struct edit_list edits = {};
	[[gnu::cleanup(buffer_free)]] struct buffer entry = {};

	for (size_t i = 0; i < file->count; i++, entry.len = 0) {
		const struct client_server *server = &file->items[i];
		struct server_status status = rewrite_server(options, path, server, &entry);

		report_server(&out->report, server, status);
		out->failed_count += status.reason != nullptr;
		if (entry.len == 0)
			continue;
		out->changed_count++;
		edits_replace_text(&edits, server->entry.raw, buffer_get_bytes(&entry));
		if (client_server_is_remote(server))
			login_hint_append(options->wrap_options.state, server, &out->report);
		if (options->show_changes)
			report_change(&out->report, server, buffer_get_bytes(&entry),
			              &options->wrap_options);
	}
	if (out->changed_count > 0)
		edits_apply(&edits, buffer_get_bytes(&out->old_text), &out->new_text);
}

bool
rewrite_plan_file(const struct rewrite_options *options, const char *path,
                  struct rewrite_result *out, struct error *err)
{
	[[gnu::cleanup(client_file_free)]] struct client_file file = {};

	if (!client_file_load(path, &out->old_text, &file, err))
		return false;
	out->has_no_server_section = !file.has_section;
	out->server_count = file.count;
	if (!client_file_require_section(&file, path, err))
		return false;
	plan_servers(options, path, &file, out);
	return true;
}

bool
rewrite_save_file(const char *path, const struct rewrite_result *result, struct error *err)
{
	[[gnu::cleanup(buffer_free)]] struct buffer current_text = {};
	struct stat status;

	if (stat(path, &status) != 0)
		return FAIL(err, "%s: %s", path, strerror(errno));
	if (!S_ISREG(status.st_mode))
		return FAIL(err, "%s: not a regular file", path);
	if (!file_read(path, CLIENT_FILE_MAX_BYTES, &current_text, err))
		return false;
	/* A running client saves its own changes to the same file. */
	if (!bytes_equal(buffer_get_bytes(&current_text), buffer_get_bytes(&result->old_text)))
		return FAIL(err,
		            "%s: another process modified the file after it was read; try again",
		            path);
	return file_replace(path, buffer_get_bytes(&result->new_text), status.st_mode & 07777, err);
}

void
rewrite_result_free(struct rewrite_result *result)
{
	buffer_free(&result->old_text);
	buffer_free(&result->new_text);
	buffer_free(&result->report);
}
