#include "capture/client_config/client_file.h"

#include "formats/base/utf8.h"
#include "formats/json/duplicate_keys.h"
#include "formats/os/file.h"

static const char *const field_names[FIELD_COUNT][2] = {
    [FIELD_TYPE] = {"type", "Type"}, [FIELD_COMMAND] = {"command", "Command"},
    [FIELD_ARGS] = {"args", "Args"}, [FIELD_ENV] = {"env", "EnvironmentVariables"},
    [FIELD_URL] = {"url", "Url"},    [FIELD_HEADERS] = {"headers", "Headers"},
};

const char *
client_server_get_field_name(const struct client_server *server, enum config_field field)
{
	return field_names[field][server->is_pascal_case];
}

static bool
is_string_nocase(struct span value, const char *expected)
{
	return value.type == SPAN_STRING &&
	       key_equals_ignore_case(value, bytes_from_string(expected));
}

struct config_member
client_file_find_member(struct span object, const char *name)
{
	struct scanner items = span_iterate(object);

	for (struct config_member member; span_next_member(&items, &member.name, &member.value);)
		if (is_string_nocase(member.name, name))
			return member;
	return (struct config_member){NO_SPAN, NO_SPAN};
}

static enum config_field
find_field(struct span name)
{
	for (enum config_field field = 0; field < FIELD_COUNT; field++)
		if (is_string_nocase(name, field_names[field][0]))
			return field;
	return is_string_nocase(name, "environmentvariables") ? FIELD_ENV : FIELD_COUNT;
}

static const char *
read_fields(struct client_server *server)
{
	struct scanner items = span_iterate(server->entry);

	for (struct config_member member; span_next_member(&items, &member.name, &member.value);) {
		enum config_field field = find_field(member.name);

		if (field == FIELD_COUNT)
			continue;
		if (server->fields[field].name.type != SPAN_ABSENT)
			return "duplicate type, command, args, env, url or headers member";
		server->fields[field] = member;
		if (field == FIELD_COMMAND || field == FIELD_URL)
			server->is_pascal_case =
			    member.name.raw.ptr[1] == 'C' || member.name.raw.ptr[1] == 'U';
	}
	return nullptr;
}

static bool
is_nonempty_string(struct span value)
{
	return value.type == SPAN_STRING && span_strip_quotes(value).len > 0;
}

static bool
is_unset_or_type(struct span value, enum span_type type)
{
	return !span_is_set(value) || value.type == type;
}

/* Cursor entries have no type, and Cursor detects the legacy SSE transport by its usual path. */
static bool
has_sse_path(struct span url)
{
	struct bytes rest = span_strip_quotes(url), path = rest;

	bytes_split(&rest, '?', &path);
	return bytes_ends_with_nocase(path, "/sse") || bytes_ends_with_nocase(path, "/sse/");
}

static const char *
check_remote_server(const struct client_server *server)
{
	struct span type = server->fields[FIELD_TYPE].value, url = server->fields[FIELD_URL].value;

	if (!is_nonempty_string(url))
		return "neither command nor url is set";
	if (is_string_nocase(type, "sse") || (!span_is_set(type) && has_sse_path(url)))
		return "the legacy HTTP+SSE transport is not supported; most such servers also "
		       "have a Streamable HTTP URL";
	if (span_is_set(type) && !is_string_nocase(type, "http") &&
	    !is_string_nocase(type, "streamable-http") &&
	    !is_string_nocase(type, "streamable_http") && !is_string_nocase(type, "streamablehttp"))
		return "url is set, but type is not Streamable HTTP";
	if (span_is_set(client_file_find_member(server->entry, "headershelper").value))
		return "headersHelper is not supported, because only the client runs it";
	return is_unset_or_type(server->fields[FIELD_HEADERS].value, SPAN_OBJECT)
	           ? nullptr
	           : "headers is not an object";
}

static const char *
check_stdio_server(const struct client_server *server)
{
	struct span type = server->fields[FIELD_TYPE].value;

	if (!is_nonempty_string(server->fields[FIELD_COMMAND].value))
		return "command is empty or not a string";
	if (is_nonempty_string(server->fields[FIELD_URL].value) && !is_string_nocase(type, "stdio"))
		return "both command and url are set";
	if (span_is_set(type) && !is_string_nocase(type, "stdio"))
		return "command is set, but type is not stdio";
	if (!is_unset_or_type(server->fields[FIELD_ARGS].value, SPAN_ARRAY))
		return "args is not an array";
	return is_unset_or_type(server->fields[FIELD_ENV].value, SPAN_OBJECT)
	           ? nullptr
	           : "env is not an object";
}

static void
add_server(struct client_file *file, struct span name, struct span entry, struct span project)
{
	struct client_server *server = LIST_APPEND(file);

	*server = (struct client_server){
	    .name = name.type == SPAN_STRING ? name : NO_SPAN, .project = project, .entry = entry};
	server->unsupported_reason = read_fields(server);
	if (!server->unsupported_reason)
		server->unsupported_reason = client_server_is_remote(server)
		                                 ? check_remote_server(server)
		                                 : check_stdio_server(server);
}

/*
 * `section` is an object keyed by server name or, in some .NET programs, an array of servers that
 * each have a Name.
 */
static void
read_section(struct client_file *file, struct span section, struct span project)
{
	struct scanner items = span_iterate(section);
	struct span name, entry;

	file->has_section = true;
	while (span_next_member(&items, &name, &entry))
		/* Skip strings: plain JSON files use a member such as "//" as a comment. */
		if (entry.type == SPAN_OBJECT)
			add_server(file, name, entry, project);
	while (span_next_element(&items, &entry))
		add_server(file, client_file_find_member(entry, "name").value, entry, project);
}

/*
 * Returns true if `name` can enclose `servers` in VS Code's settings, workspace or dev container
 * files.
 */
static bool
is_section_parent(struct span name)
{
	return is_string_nocase(name, "mcp") || is_string_nocase(name, "settings") ||
	       is_string_nocase(name, "customizations") || is_string_nocase(name, "vscode");
}

/* An application's settings may have a "Servers" member that is unrelated to MCP. */
static bool
is_section(struct span name, struct span value, bool is_under_mcp)
{
	if (is_string_nocase(name, "mcpservers") ||
	    (is_under_mcp && is_string_nocase(name, "servers")))
		return value.type >= SPAN_ARRAY;
	return (span_equals_string(name, "servers") || span_equals_string(name, "mcp.servers")) &&
	       value.type == SPAN_OBJECT;
}

/* Enters the next value if it is an object. Otherwise skips it and returns false. */
static bool
enter_object(struct scanner *scanner)
{
	struct span skipped;

	if (scanner_peek(scanner) == SPAN_OBJECT)
		return scanner_enter(scanner);
	scanner_read_value(scanner, &skipped);
	return false;
}

/* Scans in a single pass, because nearly all of a large file is unrelated to MCP. */
static void
read_object(struct client_file *file, struct scanner *scanner, struct span project,
            bool is_under_mcp)
{
	if (!enter_object(scanner))
		return;
	for (struct span name, value; scanner_next_member(scanner, &name);) {
		if (is_section_parent(name)) {
			read_object(file, scanner, project, is_string_nocase(name, "mcp"));
		} else if (span_equals_string(name, "projects")) {
			for (bool is_open = enter_object(scanner);
			     is_open && scanner_next_member(scanner, &name);)
				read_object(file, scanner, name, false);
		} else if (scanner_read_value(scanner, &value) &&
		           is_section(name, value, is_under_mcp)) {
			read_section(file, value, project);
		}
	}
}

bool
client_file_parse(struct bytes text, struct client_file *out, struct error *err)
{
	struct scanner scanner = scanner_create(utf8_strip_bom(text));

	*out = (struct client_file){};
	scanner.allow_comments = true;
	if (utf8_has_utf16_bom(text))
		return FAIL(err, "the file is encoded as UTF-16; save it as UTF-8");
	read_object(out, &scanner, NO_SPAN, false);
	if (scanner_finish(&scanner))
		return true;
	client_file_free(out);
	return FAIL(err, "line %zu: invalid JSON: %s", scanner.newline_count + 1,
	            scanner_describe_error(scanner.error));
}

bool
client_file_load(const char *path, struct buffer *text, struct client_file *out, struct error *err)
{
	*out = (struct client_file){};
	if (!file_read(path, CLIENT_FILE_MAX_BYTES, text, err))
		return false;
	if (client_file_parse(buffer_get_bytes(text), out, err))
		return true;
	error_add_prefix(err, "%s", path);
	return false;
}

bool
client_file_require_section(const struct client_file *file, const char *path, struct error *err)
{
	return file->has_section ||
	       FAIL(err, "%s: no \"mcpServers\", \"servers\" or \"McpServers\" member found", path);
}

void
client_file_free(struct client_file *file)
{
	free(file->items);
	*file = (struct client_file){};
}
