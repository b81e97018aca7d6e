#include "capture/client_config/servers.h"

#include "capture/client_config/unwrap.h"
#include "capture/client_config/wrap.h"
#include "capture/recorder/known_secrets.h"
#include "formats/json/jansson_util.h"
#include "formats/os/file.h"
#include "formats/os/log.h"

struct resolver {
	struct arena arena;
	const char *workspace;
	struct error error; /* the first error; empty if there is none */
};

static void
set_first_error(struct resolver *resolver, const char *message, struct bytes name)
{
	if (!resolver->error.message[0])
		error_set(&resolver->error, "%s%.*s", message, BYTES_ARG(name));
}

static const char *
lookup_variable(struct resolver *resolver, struct bytes name)
{
	if (bytes_equal_string(name, "workspaceFolder"))
		return resolver->workspace;
	if (bytes_equal_string(name, "userHome"))
		return getenv("HOME");
	if (bytes_equal_string(name, "pathSeparator") || bytes_equal_string(name, "/"))
		return "/";
	if (bytes_starts_with(name, BYTES("env:")))
		name = bytes_skip(name, strlen("env:"));
	return getenv(arena_copy_bytes(&resolver->arena, name).ptr);
}

/* Appends the value of `expression`, the text between ${ and }, to `out`. */
static void
append_variable(struct resolver *resolver, struct bytes expression, struct buffer *out)
{
	const char *separator = memmem(expression.ptr, expression.len, ":-", 2);
	struct bytes name = separator ? bytes_from_range(expression.ptr, separator) : expression;
	const char *value = lookup_variable(resolver, name);

	if (separator && (!value || !*value))
		buffer_append(out, bytes_skip(expression, name.len + 2));
	else if (value)
		buffer_append_string(out, value);
	else
		set_first_error(resolver, "undefined variable: ", name);
}

static json_t *
expand_text(struct resolver *resolver, struct bytes rest)
{
	[[gnu::cleanup(buffer_free)]] struct buffer out = {};

	for (const char *opening; (opening = memmem(rest.ptr, rest.len, "${", 2));) {
		const char *closing = memchr(opening, '}', rest.len - (size_t)(opening - rest.ptr));

		if (!closing)
			break;
		buffer_append(&out, bytes_from_range(rest.ptr, opening));
		append_variable(resolver, bytes_from_range(opening + 2, closing), &out);
		rest = bytes_from_range(closing + 1, rest.ptr + rest.len);
	}
	buffer_append(&out, rest);
	return jansson_new_string(buffer_get_bytes(&out));
}

/* Clients convert a number or a boolean to its text. */
static json_t *
expand_value(struct resolver *resolver, struct span value)
{
	struct bytes text =
	    value.type == SPAN_STRING ? span_decode_string(value, &resolver->arena) : value.raw;

	if (value.type >= SPAN_ARRAY || memchr(text.ptr, '\0', text.len))
		set_first_error(resolver, "a value is an array or an object, or contains a NUL",
		                BYTES(""));
	return expand_text(resolver, text);
}

static struct span
get_working_directory(const struct client_server *server)
{
	struct span cwd = client_file_find_member(server->entry, "cwd").value;

	return span_is_set(cwd) ? cwd
	                        : client_file_find_member(server->entry, "workingdirectory").value;
}

/* Returns the NUL-terminated text of `string`, which is allocated in resolver->arena. */
static const char *
decode_string(struct resolver *resolver, struct span string)
{
	return arena_copy_bytes(&resolver->arena, span_decode_string(string, &resolver->arena)).ptr;
}

static json_t *
expand_object(struct resolver *resolver, struct span object)
{
	struct scanner items = span_iterate(object);
	json_t *out = json_object();

	for (struct span name, value; span_next_member(&items, &name, &value);)
		if (span_is_set(value))
			json_object_set_new(out, decode_string(resolver, name),
			                    expand_value(resolver, value));
	return out;
}

static json_t *
resolve_command(struct resolver *resolver, const struct client_server *server)
{
	struct scanner args = span_iterate(server->fields[FIELD_ARGS].value);
	struct span cwd = get_working_directory(server);
	json_t *command =
	    json_pack("[o]", expand_value(resolver, server->fields[FIELD_COMMAND].value));

	for (struct span arg; span_next_element(&args, &arg);)
		json_array_append_new(command, expand_value(resolver, arg));
	if (span_is_set(client_file_find_member(server->entry, "envfile").value))
		set_first_error(resolver, "envFile is not supported; move the variables to env",
		                BYTES(""));
	return json_pack("{so so so*}", "command", command, "env",
	                 expand_object(resolver, server->fields[FIELD_ENV].value), "cwd",
	                 span_is_set(cwd) ? expand_value(resolver, cwd) : nullptr);
}

static json_t *
resolve_server(struct resolver *resolver, const struct client_server *server)
{
	if (server->unsupported_reason)
		set_first_error(resolver, server->unsupported_reason, BYTES(""));
	else if (server->name.type != SPAN_STRING)
		set_first_error(resolver, "the server has no name", BYTES(""));
	else if (client_file_find_member(server->entry, "disabled").value.type == SPAN_TRUE ||
	         client_file_find_member(server->entry, "enabled").value.type == SPAN_FALSE)
		set_first_error(resolver, "the server is disabled", BYTES(""));
	else if (!client_server_is_remote(server))
		return resolve_command(resolver, server);
	else
		return json_pack("{so so}", "url",
		                 expand_value(resolver, server->fields[FIELD_URL].value), "headers",
		                 expand_object(resolver, server->fields[FIELD_HEADERS].value));
	return nullptr;
}

/* Adds the value of the variable `name` to `values`. The entry's `env` overrides this process's. */
static void
append_masked_value(struct resolver *resolver, const struct client_server *server, const char *name,
                    json_t *values)
{
	json_auto_t *env = expand_object(resolver, server->fields[FIELD_ENV].value);
	const char *entry_value = json_string_value(json_object_get(env, name));
	struct bytes value = bytes_from_string(entry_value ? entry_value : getenv(name));

	if (value.ptr && bytes_trim(value).len >= SECRET_MIN_BYTES)
		json_array_append_new(values, json_stringn_nocheck(value.ptr, value.len));
	else
		log_warning("the server %s has a --mask-env variable that is not set or has fewer "
		            "than %d bytes, so it is not masked",
		            decode_string(resolver, server->name), SECRET_MIN_BYTES);
}

/* Returns the values of the --mask-env options that unwrapping saved in the entry of `server`. */
static json_t *
list_masked_values(struct resolver *resolver, const struct client_server *server)
{
	struct scanner args = span_iterate(span_get_member(server->entry, WRAP_SAVED_OPTIONS));
	json_t *values = json_array();
	bool is_variable_name = false;

	for (struct span arg; span_next_element(&args, &arg);) {
		const char *text = decode_string(resolver, arg);
		const char *name = nullptr;

		if (is_variable_name)
			name = text;
		else if (bytes_starts_with(bytes_from_string(text), BYTES("--mask-env=")))
			name = text + strlen("--mask-env=");
		if (name)
			append_masked_value(resolver, server, name, values);
		is_variable_name = span_equals_string(arg, "--mask-env");
	}
	return values;
}

/* Returns `string` as a JSON string, truncated at its first NUL. */
static json_t *
make_label(struct resolver *resolver, struct span string)
{
	const char *text = decode_string(resolver, string);

	return json_string(text ? text : "");
}

static json_t *
describe_server(const struct client_server *server, const char *workspace)
{
	struct resolver resolver = {.workspace = workspace};
	json_t *out = resolve_server(&resolver, server);
	json_auto_t *masked_values = out ? list_masked_values(&resolver, server) : nullptr;

	if (json_array_size(masked_values) > 0)
		json_object_set(out, "masked_values", masked_values);
	if (resolver.error.message[0]) {
		json_decref(out);
		out = json_pack("{so}", "problem",
		                jansson_new_string(bytes_from_string(resolver.error.message)));
	}
	json_object_set_new(out, "name", make_label(&resolver, server->name));
	if (server->project.type == SPAN_STRING)
		json_object_set_new(out, "project", make_label(&resolver, server->project));
	arena_free(&resolver.arena);
	return out;
}

/* Returns the directory of `path`, or its parent if that is .vscode or .cursor. */
static char *
get_workspace(const char *path)
{
	AUTO_FREE char *real_path = realpath(path, nullptr);
	char *directory = file_get_parent(real_path ? real_path : path);

	if (bytes_ends_with_nocase(bytes_from_string(directory), "/.vscode") ||
	    bytes_ends_with_nocase(bytes_from_string(directory), "/.cursor"))
		*strrchr(directory, '/') = '\0';
	return directory;
}

char *
servers_resolve_path(const struct client_server *server, const char *config_path, struct bytes text)
{
	AUTO_FREE char *workspace = get_workspace(config_path);
	char *resolved_path;
	struct resolver resolver = {.workspace = workspace};
	struct span cwd = get_working_directory(server);
	json_auto_t *expanded_path = expand_text(&resolver, text);
	const char *path = json_string_value(expanded_path);
	json_auto_t *expanded_cwd =
	    path[0] != '/' && span_is_set(cwd) ? expand_value(&resolver, cwd) : json_string(".");
	const char *directory = json_string_value(expanded_cwd);

	if (resolver.error.message[0])
		resolved_path = nullptr;
	else if (path[0] == '/')
		resolved_path = memory_copy_string(bytes_from_string(path));
	else if (directory[0] == '/')
		resolved_path = memory_printf("%s/%s", directory, path);
	else
		resolved_path = memory_printf("%s/%s/%s", workspace, directory, path);
	arena_free(&resolver.arena);
	return resolved_path;
}

json_t *
servers_load(const char *path, struct error *err)
{
	[[gnu::cleanup(buffer_free)]] struct buffer text = {}, unwrapped_text = {};
	[[gnu::cleanup(client_file_free)]] struct client_file original_file = {}, file = {};
	AUTO_FREE char *workspace = get_workspace(path);

	if (!client_file_load(path, &text, &original_file, err))
		return nullptr;
	if (!client_file_require_section(&original_file, path, err))
		return nullptr;
	unwrap_all_servers(buffer_get_bytes(&text), &original_file, &unwrapped_text);
	if (!client_file_parse(buffer_get_bytes(&unwrapped_text), &file, err))
		return nullptr;
	json_t *servers = json_array();
	for (size_t i = 0; i < file.count; i++)
		json_array_append_new(servers, describe_server(&file.items[i], workspace));
	return servers;
}
