#include "capture/client_config/proxy_args.h"

/* Clients convert a number or a boolean to its text. */
static struct bytes
decode_arg(struct span arg, struct arena *arena)
{
	return arena_copy_bytes(arena,
	                        arg.type == SPAN_STRING ? span_decode_string(arg, arena) : arg.raw);
}

bool
proxy_args_is_flag(struct bytes name)
{
	return bytes_equal_string(name, "--no-mask") || bytes_equal_string(name, "--help") ||
	       bytes_equal_string(name, "-h");
}

static void
parse_option(struct proxy_args *args, struct span arg, struct bytes text, struct scanner *rest)
{
	struct proxy_option option = {.name = text, .name_arg = arg};
	const char *equals = memchr(text.ptr, '=', text.len);
	struct span next;

	if (equals) {
		option.name = bytes_from_range(text.ptr, equals);
		option.value = bytes_skip(text, option.name.len + 1);
	} else if (!proxy_args_is_flag(text) && span_next_element(rest, &next)) {
		option.value_arg = next;
		option.value = decode_arg(next, &args->arena);
		args->proxy_arg_count++;
	}
	*LIST_APPEND(args) = option;
}

struct proxy_args
proxy_args_parse(const struct client_server *server)
{
	struct scanner rest = span_iterate(server->fields[FIELD_ARGS].value);
	struct proxy_args args = {};
	bool is_after_options = false;
	struct span arg;

	while (args.command.type == SPAN_ABSENT && span_next_element(&rest, &arg)) {
		struct bytes text = decode_arg(arg, &args.arena);

		args.proxy_arg_count++;
		/* The first argument is `proxy`. */
		if (args.proxy_arg_count == 1)
			continue;
		if (is_after_options || !bytes_starts_with(text, BYTES("-")))
			args.command = arg;
		else if (bytes_equal_string(text, "--"))
			is_after_options = true;
		else
			parse_option(&args, arg, text, &rest);
	}
	args.has_server_args = args.command.type != SPAN_ABSENT && span_next_element(&rest, &arg);
	return args;
}

void
proxy_args_free(struct proxy_args *args)
{
	free(args->items);
	arena_free(&args->arena);
}

const struct proxy_option *
proxy_args_find_option(const struct proxy_args *args, const char *name)
{
	for (size_t i = args->count; i > 0; i--)
		if (bytes_equal_string(args->items[i - 1].name, name))
			return &args->items[i - 1];
	return nullptr;
}

bool
wrap_is_applied(const struct client_server *server)
{
	struct span command = server->fields[FIELD_COMMAND].value, first = NO_SPAN;
	struct scanner args = span_iterate(server->fields[FIELD_ARGS].value);

	return !server->unsupported_reason && command.type == SPAN_STRING &&
	       span_next_element(&args, &first) && span_equals_string(first, "proxy") &&
	       (span_equals_string(command, WRAP_PROGRAM) ||
	        bytes_ends_with_nocase(span_strip_quotes(command), "/" WRAP_PROGRAM));
}
