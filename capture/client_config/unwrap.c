#include "capture/client_config/unwrap.h"

#include "capture/client_config/edits.h"
#include "capture/client_config/proxy_args.h"
#include "capture/client_config/wrap.h"
#include "formats/base/map.h"
#include "formats/json/canonical.h"

struct unwrap_context {
	const struct client_server *server;
	struct edit_list edits;
	struct proxy_args args;
	struct map headers; /* header name (struct bytes) by variable name */
	bool should_remove[FIELD_COUNT];
};

static void
read_header_options(struct unwrap_context *context)
{
	for (size_t i = 0; i < context->args.count; i++) {
		struct bytes variable = context->args.items[i].value, header;

		if (!bytes_equal_string(context->args.items[i].name, "--header-env") ||
		    !variable.ptr)
			continue;
		if (bytes_split(&variable, '=', &header))
			*(struct bytes *)map_put(&context->headers, variable, nullptr) = header;
	}
}

/* Returns true if `wrap` writes `option` again from the entry or from its own command line. */
static bool
is_generated_option(const struct unwrap_context *context, const struct proxy_option *option,
                    struct arena *arena)
{
	static const char *const names[] = {"--store", "--key", "--state", "--url", "--header-env"};

	if (bytes_equal_string(option->name, "--name"))
		return bytes_equal(option->value, span_decode_string(context->server->name, arena));
	for (size_t i = 0; i < COUNT_OF(names); i++)
		if (bytes_equal_string(option->name, names[i]))
			return true;
	return false;
}

/* Without this, `unwrap` and then `wrap` would record a value that --mask-env used to mask. */
static void
save_user_options(struct unwrap_context *context)
{
	struct bytes entry = context->server->entry.raw;
	[[gnu::cleanup(buffer_free)]] struct buffer elements = {};
	[[gnu::cleanup(buffer_free)]] struct buffer member = {};

	for (size_t i = 0; i < context->args.count; i++) {
		const struct proxy_option *option = &context->args.items[i];

		if (is_generated_option(context, option, &context->edits.arena))
			continue;
		buffer_append_string(&elements, elements.len > 0 ? ", " : "");
		buffer_append(&elements, option->name_arg.raw);
		if (option->value_arg.type != SPAN_ABSENT)
			buffer_printf(&elements, ", %.*s", BYTES_ARG(option->value_arg.raw));
	}
	if (elements.len == 0)
		return;
	/* The entry's closing brace bounds the scan. */
	struct bytes brace_and_indent = {entry.ptr, 1 + strspn(entry.ptr + 1, " \t\r\n")};

	buffer_append(&member, brace_and_indent);
	buffer_printf(&member, "\"" WRAP_SAVED_OPTIONS "\": [%s],", buffer_get_string(&elements));
	edits_replace_text(&context->edits, (struct bytes){entry.ptr, 1},
	                   buffer_get_bytes(&member));
}

/* Returns the member with the value of `field` from before `wrap`; absent if there is none. */
static struct config_member
find_backup_field(const struct unwrap_context *context, enum config_field field)
{
	static const char *const names[FIELD_COUNT][2] = {
	    [FIELD_TYPE] = {"typebeforewrap"},
	    [FIELD_ARGS] = {"argsbeforewrap"},
	    [FIELD_ENV] = {"envbeforewrap", "environmentvariablesbeforewrap"},
	    [FIELD_HEADERS] = {"headersbeforewrap"},
	};
	struct config_member backup = {NO_SPAN, NO_SPAN};

	for (size_t i = 0; i < 2 && names[field][i] && backup.name.type == SPAN_ABSENT; i++)
		backup = client_file_find_member(context->server->entry, names[field][i]);
	return backup;
}

static void
restore_backup_field(struct unwrap_context *context, enum config_field field)
{
	struct span name = find_backup_field(context, field).name;
	size_t suffix_len = strlen(WRAP_BACKUP_SUFFIX);

	if (name.type == SPAN_STRING &&
	    bytes_ends_with_nocase(span_strip_quotes(name), WRAP_BACKUP_SUFFIX))
		edits_replace_text(
		    &context->edits,
		    (struct bytes){name.raw.ptr + name.raw.len - 1 - suffix_len, suffix_len},
		    BYTES(""));
}

static void
remove_field(struct unwrap_context *context, enum config_field field)
{
	context->should_remove[field] = true;
	restore_backup_field(context, field);
}

/* Removes the marked fields in text order, as edits_remove_member() requires. */
static void
apply_removals(struct unwrap_context *context)
{
	struct scanner items = span_iterate(context->server->entry);

	for (struct config_member member; span_next_member(&items, &member.name, &member.value);)
		for (enum config_field field = 0; field < FIELD_COUNT; field++)
			if (context->should_remove[field] &&
			    context->server->fields[field].name.raw.ptr == member.name.raw.ptr)
				edits_remove_member(&context->edits, context->server->entry,
				                    member);
}

static void
unwrap_command(struct unwrap_context *context)
{
	const struct config_member *fields = context->server->fields;

	edits_replace_text(&context->edits, fields[FIELD_COMMAND].value.raw,
	                   context->args.command.raw);
	if (context->args.has_server_args ||
	    edits_was_array_empty(fields[FIELD_ARGS].value, context->args.command))
		edits_remove_leading_elements(&context->edits, fields[FIELD_ARGS].value,
		                              context->args.proxy_arg_count);
	else
		remove_field(context, FIELD_ARGS);
}

static const struct bytes *
find_header_name(struct unwrap_context *context, struct span variable)
{
	return map_find(&context->headers, span_decode_string(variable, &context->edits.arena));
}

/* Renames `env` to `headers`, for an `env` that contains only header variables. */
static void
rename_variables(struct unwrap_context *context)
{
	struct config_member env = context->server->fields[FIELD_ENV];
	struct scanner items = span_iterate(env.value);

	for (struct span name, value; span_next_member(&items, &name, &value);)
		edits_set_string(&context->edits, name, *find_header_name(context, name));
	edits_set_string(
	    &context->edits, env.name,
	    bytes_from_string(client_server_get_field_name(context->server, FIELD_HEADERS)));
	restore_backup_field(context, FIELD_ENV);
}

/*
 * Moves the header variables from `env` to a new `headers` member. The user's other variables must
 * not be sent to the server.
 */
static void
move_variables(struct unwrap_context *context)
{
	struct config_member env = context->server->fields[FIELD_ENV];
	struct scanner items = span_iterate(env.value);
	[[gnu::cleanup(buffer_free)]] struct buffer headers = {};

	for (struct config_member member; span_next_member(&items, &member.name, &member.value);) {
		const struct bytes *header = find_header_name(context, member.name);

		if (!header)
			continue;
		buffer_append_string(&headers, headers.len > 0 ? ", " : "{ ");
		canonical_append_string(&headers, *header);
		buffer_printf(&headers, ": %.*s", BYTES_ARG(member.value.raw));
		edits_remove_member(&context->edits, env.value, member);
	}
	buffer_append_string(&headers, " }");
	edits_add_member(&context->edits, context->server->entry, env,
	                 client_server_get_field_name(context->server, FIELD_HEADERS),
	                 buffer_get_bytes(&headers));
}

static const char *
restore_headers(struct unwrap_context *context)
{
	struct scanner items = span_iterate(context->server->fields[FIELD_ENV].value);
	size_t header_count = 0, variable_count = 0;

	for (struct span name, value; span_next_member(&items, &name, &value); variable_count++)
		header_count += find_header_name(context, name) != nullptr;
	if (header_count != context->headers.count)
		return "a --header-env variable is missing or duplicated in env";
	if (header_count == 0)
		restore_backup_field(context, FIELD_HEADERS);
	else if (header_count == variable_count)
		rename_variables(context);
	else
		move_variables(context);
	return nullptr;
}

static const char *
unwrap_remote(struct unwrap_context *context, const struct proxy_option *url)
{
	const struct config_member *fields = context->server->fields;

	if (find_backup_field(context, FIELD_TYPE).name.type == SPAN_STRING)
		remove_field(context, FIELD_TYPE);
	else if (fields[FIELD_TYPE].value.type == SPAN_STRING)
		edits_set_string(&context->edits, fields[FIELD_TYPE].value, BYTES("http"));
	edits_set_string(
	    &context->edits, fields[FIELD_COMMAND].name,
	    bytes_from_string(client_server_get_field_name(context->server, FIELD_URL)));
	if (url->value_arg.type == SPAN_STRING)
		edits_replace_text(&context->edits, fields[FIELD_COMMAND].value.raw,
		                   url->value_arg.raw);
	else
		edits_set_string(&context->edits, fields[FIELD_COMMAND].value, url->value);
	remove_field(context, FIELD_ARGS);
	return restore_headers(context);
}

const char *
unwrap_server(const struct client_server *server, struct buffer *out)
{
	struct unwrap_context context = {
	    .server = server, .args = proxy_args_parse(server), .headers = MAP_OF(struct bytes)};
	const struct proxy_option *url = proxy_args_find_option(&context.args, "--url");
	const char *reason = nullptr;

	read_header_options(&context);
	save_user_options(&context);
	if (context.args.command.type == SPAN_STRING)
		unwrap_command(&context);
	else if (url && url->value.ptr)
		reason = unwrap_remote(&context, url);
	else
		reason = "args contains neither \"--\" with a command nor \"--url\" with a URL";
	apply_removals(&context);
	if (!reason)
		edits_apply(&context.edits, server->entry.raw, out);
	edits_free(&context.edits);
	proxy_args_free(&context.args);
	map_clear(&context.headers);
	return reason;
}

void
unwrap_all_servers(struct bytes text, const struct client_file *file, struct buffer *out)
{
	[[gnu::cleanup(edits_free)]] struct edit_list edits = {};
	[[gnu::cleanup(buffer_free)]] struct buffer entry = {};

	for (size_t i = 0; i < file->count; i++, entry.len = 0)
		if (wrap_is_applied(&file->items[i]) && !unwrap_server(&file->items[i], &entry))
			edits_replace_text(&edits, file->items[i].entry.raw,
			                   buffer_get_bytes(&entry));
	edits_apply(&edits, text, out);
}
