#include "formats/json/pretty_printer.h"

static void
append_token(const struct pretty_printer *printer, struct span token, bool is_name, unsigned depth)
{
	if (printer->append_token)
		printer->append_token(printer->context, token, is_name, depth);
	else
		buffer_append(printer->out, token.raw);
}

static void
append_value(const struct pretty_printer *printer, struct scanner *scanner, unsigned depth)
{
	enum span_type type = scanner_peek(scanner);
	bool is_object = type == SPAN_OBJECT, is_empty = true;
	struct bytes brackets = is_object ? BYTES("{}") : BYTES("[]");
	struct span token;

	if (type < SPAN_ARRAY || depth >= printer->max_depth) {
		if (scanner_read_value(scanner, &token))
			append_token(printer, token, false, depth);
		return;
	}
	scanner_enter(scanner);
	while (is_object ? scanner_next_member(scanner, &token) : scanner_next_element(scanner)) {
		buffer_printf(printer->out, "%c\n%*s", is_empty ? brackets.ptr[0] : ',',
		              (int)(2 * depth + 2), "");
		is_empty = false;
		if (is_object) {
			append_token(printer, token, true, depth + 1);
			buffer_append_string(printer->out, ": ");
		}
		append_value(printer, scanner, depth + 1);
	}
	if (is_empty)
		append_token(printer, (struct span){.raw = brackets, .type = type}, false, depth);
	else
		buffer_printf(printer->out, "\n%*s%c", (int)(2 * depth), "", brackets.ptr[1]);
}

bool
pretty_printer_append(const struct pretty_printer *printer, struct bytes json, unsigned depth)
{
	struct scanner scanner = scanner_create(json);
	struct span root;

	if (!json.ptr || !span_parse(json, &root, nullptr))
		return false;
	append_value(printer, &scanner, depth);
	return true;
}
