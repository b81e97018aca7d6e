#include "verify/report/location.h"

#include "formats/base/escape.h"
#include "verify/report/messages.h"

/* Consumes the next `component` of `path` that is neither empty nor ".". */
static bool
consume_component(struct bytes *path, struct bytes *component)
{
	while (bytes_split(path, '/', component))
		if (component->len > 0 && !bytes_equal_string(*component, "."))
			return true;
	return false;
}

/*
 * Removes from the absolute `path` its common prefix with `working_directory`, and appends "../"
 * to `out` for each remaining component of the working directory.
 */
static void
append_parent_components(struct buffer *out, struct bytes *path, const char *working_directory)
{
	struct bytes directory_rest = bytes_from_string(working_directory), component,
	             path_component;
	bool has_diverged = false;

	while (consume_component(&directory_rest, &component)) {
		struct bytes rest = *path;

		has_diverged = has_diverged || !consume_component(&rest, &path_component) ||
		               !bytes_equal(path_component, component);
		if (has_diverged)
			buffer_append_string(out, "../");
		else
			*path = rest;
	}
}

/* On Windows, `working_directory` and an absolute `path` on the same drive start with "C:". */
static bool
shares_root(struct bytes path, const char *working_directory)
{
	if (!working_directory)
		return false;
	size_t root_len = strcspn(working_directory, "/");

	return path.len > root_len && path.ptr[root_len] == '/' &&
	       memcmp(path.ptr, working_directory, root_len) == 0;
}

static bool
is_archive_member(const struct source_location *location)
{
	return location->outer_len < location->source.len;
}

uint64_t
location_append_path(struct buffer *out, const struct source_location *location,
                     const char *working_directory)
{
	struct bytes path = {location->source.ptr, location->outer_len}, component;

	if (bytes_starts_with(path, BYTES("/")) || shares_root(path, working_directory))
		append_parent_components(out, &path, working_directory);
	for (const char *separator = ""; consume_component(&path, &component); separator = "/") {
		buffer_append_string(out, separator);
		buffer_append(out, component);
	}
	return is_archive_member(location) || location->line == 0 ? 1 : location->line;
}

void
location_append_message(struct buffer *out, const struct issue *issue)
{
	[[gnu::cleanup(buffer_free)]] struct buffer text = {};

	buffer_append_string(&text, issue->title);
	if (issue->subject.ptr)
		buffer_printf(&text, " %.*s", BYTES_ARG(issue->subject));
	buffer_append_string(&text, ": ");
	buffer_append(&text, issue->message);
	if (is_archive_member(&issue->location)) {
		buffer_append_string(&text, " (in ");
		format_location(&text, &issue->location);
		buffer_append_char(&text, ')');
	}
	escape_terminal(out, buffer_get_bytes(&text));
}
