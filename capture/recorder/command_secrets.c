#include "capture/recorder/command_secrets.h"

#include <stdlib.h>

#include "capture/recorder/credential_values.h"
#include "capture/recorder/secret_assignments.h"

/* A shorter value would also mask ordinary words wherever they occur. */
constexpr size_t EMBEDDED_MIN_BYTES = 8;

static void
visit_embedded_secrets(struct bytes text, secret_visitor_fn *visit, void *context)
{
	struct secret_ranges ranges = {};

	secret_assignments_find(text, text.ptr, &ranges);
	for (size_t i = 0; i < ranges.count; i++) {
		struct bytes secret = bytes_from_range(text.ptr + ranges.items[i].start,
		                                       text.ptr + ranges.items[i].end);

		/* In postgres://postgres:postgres@db, the password is also public text. */
		if (secret.len >= EMBEDDED_MIN_BYTES &&
		    !bytes_contains(bytes_from_range(text.ptr, secret.ptr), secret))
			visit(context, secret);
	}
	free(ranges.items);
}

void
command_secrets_visit_variable(struct bytes pair, secret_visitor_fn *visit, void *context)
{
	struct bytes name, value = pair;

	if (!bytes_split(&value, '=', &name))
		return;
	if (!memchr(name.ptr, ':', name.len) && credential_is_secret_variable(name, value))
		visit(context, value);
	else
		visit_embedded_secrets(pair, visit, context);
}

void
command_secrets_visit(char *const *argv, secret_visitor_fn *visit, void *context)
{
	for (; argv && *argv; argv++) {
		bool has_separate_value =
		    argv[0][0] == '-' && !strchr(argv[0], '=') && argv[1] && argv[1][0] != '-';

		if (has_separate_value && credential_is_secret_variable(bytes_from_string(argv[0]),
		                                                        bytes_from_string(argv[1])))
			visit(context, bytes_from_string(argv[1]));
		command_secrets_visit_variable(bytes_from_string(argv[0]), visit, context);
	}
}
