#include <ctype.h>

#include "capture/client_config/edits.h"
#include "capture/client_config/wrap.h"
#include "capture/client_config/wrap_validation.h"
#include "capture/transport/http_headers.h"
#include "formats/base/map.h"
#include "formats/json/canonical.h"

struct wrap_context {
	const struct client_server *server;
	struct edit_list edits;
	struct buffer args; /* the proxy's arguments, as comma-separated JSON strings */
};

static void
append_raw_arg(struct wrap_context *context, struct span string)
{
	buffer_append_string(&context->args, ", ");
	buffer_append(&context->args, string.raw);
}

static void
append_text_arg(struct wrap_context *context, const char *text)
{
	buffer_append_string(&context->args, ", ");
	canonical_append_string(&context->args, bytes_from_string(text));
}

static void
append_option(struct wrap_context *context, const char *option, const char *value)
{
	if (!value)
		return;
	append_text_arg(context, option);
	append_text_arg(context, value);
}

/* The proxy refuses --key together with --key-env. */
static bool
has_saved_key_variable(const struct client_server *server)
{
	struct scanner items =
	    span_iterate(client_file_find_member(server->entry, WRAP_SAVED_OPTIONS).value);

	for (struct span arg; span_next_element(&items, &arg);)
		if (bytes_starts_with(arg.raw, BYTES("\"--key-env")))
			return true;
	return false;
}

static void
append_common_args(struct wrap_context *context, const struct wrap_options *options)
{
	struct span name = context->server->name;

	buffer_append_string(&context->args, "\"proxy\"");
	if (name.type == SPAN_STRING && span_strip_quotes(name).len > 0) {
		append_text_arg(context, "--name");
		append_raw_arg(context, name);
	}
	append_option(context, "--store", options->store);
	if (!has_saved_key_variable(context->server))
		append_option(context, "--key", options->key);
}

static const char *
restore_saved_options(struct wrap_context *context)
{
	struct config_member saved =
	    client_file_find_member(context->server->entry, WRAP_SAVED_OPTIONS);
	struct scanner items = span_iterate(saved.value);

	if (saved.name.type == SPAN_ABSENT)
		return nullptr;
	if (saved.value.type != SPAN_ARRAY)
		return WRAP_SAVED_OPTIONS " is not an array";
	for (struct span arg; span_next_element(&items, &arg);)
		append_raw_arg(context, arg);
	edits_remove_member(&context->edits, context->server->entry, saved);
	return nullptr;
}

static void
backup_field(struct wrap_context *context, enum config_field field)
{
	struct span name = context->server->fields[field].name;

	if (name.type == SPAN_STRING)
		edits_replace_text(&context->edits,
		                   (struct bytes){name.raw.ptr + name.raw.len - 1, 0},
		                   BYTES(WRAP_BACKUP_SUFFIX));
}

static void
rename_field(struct wrap_context *context, enum config_field old_field, enum config_field new_field)
{
	edits_set_string(
	    &context->edits, context->server->fields[old_field].name,
	    bytes_from_string(client_server_get_field_name(context->server, new_field)));
}

static void
add_args_member(struct wrap_context *context, enum config_field after)
{
	AUTO_FREE char *list = memory_printf("[%s]", buffer_get_string(&context->args));

	backup_field(context, FIELD_ARGS);
	edits_add_member(&context->edits, context->server->entry, context->server->fields[after],
	                 client_server_get_field_name(context->server, FIELD_ARGS),
	                 bytes_from_string(list));
}

static void
wrap_command(struct wrap_context *context, const struct wrap_options *options)
{
	const struct config_member *fields = context->server->fields;

	/* With --state, the proxy also detects credentials.key in this server's replies. */
	append_option(context, "--state", options->state);
	append_text_arg(context, "--");
	append_raw_arg(context, fields[FIELD_COMMAND].value);
	edits_set_string(&context->edits, fields[FIELD_COMMAND].value,
	                 bytes_from_string(options->program));
	if (fields[FIELD_ARGS].value.type == SPAN_ARRAY)
		edits_prepend_elements(&context->edits, fields[FIELD_ARGS].value,
		                       buffer_get_bytes(&context->args));
	else
		add_args_member(context, FIELD_COMMAND);
}

/* X-Key and X_Key map to the same variable name, so the later one gets a numeric suffix. */
static void
move_header(struct wrap_context *context, struct span name, struct bytes header,
            struct map *used_names)
{
	[[gnu::cleanup(buffer_free)]] struct buffer pair = {};
	bool is_new;

	buffer_printf(&pair, "%.*s=" WRAP_HEADER_PREFIX, BYTES_ARG(header));
	for (size_t i = 0; i < header.len; i++) {
		int character = (uint8_t)header.ptr[i];

		buffer_append_char(&pair, (char)(isalnum(character) ? toupper(character) : '_'));
	}
	for (;;) {
		map_put(used_names, bytes_skip(buffer_get_bytes(&pair), header.len + 1), &is_new);
		if (is_new)
			break;
		buffer_printf(&pair, "_%zu", used_names->count);
	}
	edits_set_string(&context->edits, name,
	                 bytes_skip(buffer_get_bytes(&pair), header.len + 1));
	append_option(context, "--header-env", buffer_get_string(&pair));
}

static const char *
check_header(struct bytes name, struct bytes value)
{
	HTTP_HEADERS(no_headers);

	if (!value.ptr || bytes_trim(value).len == 0 || !http_header_is_valid(name, value))
		return "a member of headers is empty or invalid";
	return http_header_is_hop_by_hop(&no_headers, name.ptr)
	           ? "headers contains a connection-specific header, such as Host"
	           : nullptr;
}

/* Converts the `headers` object to the `env` object in place. */
static const char *
move_headers(struct wrap_context *context)
{
	struct scanner items = span_iterate(context->server->fields[FIELD_HEADERS].value);
	struct arena *arena = &context->edits.arena;
	[[gnu::cleanup(map_clear)]] struct map used_names = MAP_OF(char);
	const char *reason = nullptr;

	for (struct span name, value; !reason && span_next_member(&items, &name, &value);) {
		struct bytes header = arena_copy_bytes(arena, span_decode_string(name, arena));

		reason = check_header(header, span_decode_string(value, arena));
		if (!reason)
			move_header(context, name, header, &used_names);
	}
	backup_field(context, used_names.count > 0 ? FIELD_ENV : FIELD_HEADERS);
	if (used_names.count > 0)
		rename_field(context, FIELD_HEADERS, FIELD_ENV);
	return reason;
}

static const char *
wrap_remote(struct wrap_context *context, const struct wrap_options *options)
{
	const struct config_member *fields = context->server->fields, type = fields[FIELD_TYPE];
	const char *reason = move_headers(context);

	if (bytes_equal_string(type.value.raw, "\"http\"")) {
		edits_set_string(&context->edits, type.value, BYTES("stdio"));
	} else if (type.value.type == SPAN_STRING) {
		backup_field(context, FIELD_TYPE);
		edits_add_member(&context->edits, context->server->entry, type,
		                 client_server_get_field_name(context->server, FIELD_TYPE),
		                 BYTES("\"stdio\""));
	}
	append_option(context, "--state", options->state);
	append_text_arg(context, "--url");
	append_raw_arg(context, fields[FIELD_URL].value);
	rename_field(context, FIELD_URL, FIELD_COMMAND);
	edits_set_string(&context->edits, fields[FIELD_URL].value,
	                 bytes_from_string(options->program));
	add_args_member(context, FIELD_URL);
	return reason;
}

const char *
wrap_server(const struct client_server *server, const struct wrap_options *options,
            struct buffer *out)
{
	struct wrap_context context = {.server = server};
	const char *reason = server->unsupported_reason ? server->unsupported_reason
	                                                : wrap_validate_unwrapped(server);

	if (reason)
		return reason;
	append_common_args(&context, options);
	reason = restore_saved_options(&context);
	if (!reason && client_server_is_remote(server))
		reason = wrap_remote(&context, options);
	else if (!reason)
		wrap_command(&context, options);
	if (!reason)
		edits_apply(&context.edits, server->entry.raw, out);
	edits_free(&context.edits);
	buffer_free(&context.args);
	return reason;
}

void
wrap_replace_program(const struct client_server *server, const char *program, struct buffer *out)
{
	[[gnu::cleanup(edits_free)]] struct edit_list edits = {};

	edits_set_string(&edits, server->fields[FIELD_COMMAND].value, bytes_from_string(program));
	edits_apply(&edits, server->entry.raw, out);
}
