#include "audit/render/json_printer.h"

#include "formats/base/digest.h"
#include "formats/base/escape.h"
#include "formats/base/utf8.h"
#include "formats/json/pretty_printer.h"

constexpr unsigned INDENT_DEPTH_MAX = 17;

static void
print_newline(struct output *output, unsigned depth)
{
	output_flush_if_full(output);
	buffer_printf(&output->text, "\n%*s", (int)(2 * depth), "");
}

/* Prefixes each line of `text` with "|", so that content cannot imitate the program's output. */
static void
print_lines(struct output *output, struct bytes text, unsigned depth)
{
	for (struct bytes line; bytes_split(&text, '\n', &line);) {
		print_newline(output, depth);
		buffer_append_string(&output->text, line.len > 0 ? "| " : "|");
		escape_terminal(&output->text, line);
	}
}

static void
print_token(void *context, struct span token, bool is_name, unsigned depth)
{
	struct output *output = context;
	[[gnu::cleanup(buffer_free)]] struct buffer text = {};

	output_flush_if_full(output);
	if (token.escaped && !is_name)
		span_append_decoded(&text, token);
	if (bytes_contains(buffer_get_bytes(&text), BYTES("\n"))) {
		buffer_append_string(&output->text, "(text)");
		print_lines(output, buffer_get_bytes(&text), depth + 1);
		print_newline(output, depth);
	} else {
		escape_terminal(&output->text, token.raw);
	}
}

void
json_printer_print(struct output *output, struct bytes content)
{
	struct pretty_printer printer = {&output->text, INDENT_DEPTH_MAX, print_token, output};

	buffer_append_string(&output->text, "  ");
	if (!pretty_printer_append(&printer, content, 1)) {
		buffer_append_string(&output->text, "(not JSON)");
		print_lines(output, content, 1);
	}
	buffer_append_char(&output->text, '\n');
}

static void
append_code_unit(struct buffer *out, uint32_t unit)
{
	char text[6] = {'\\', 'u'};

	hex_encode(text + 2, (uint8_t[]){(uint8_t)(unit >> 8), (uint8_t)unit}, 2);
	buffer_append(out, (struct bytes){text, sizeof(text)});
}

/* JSON is ASCII outside strings, so every non-ASCII character can be replaced by an escape. */
void
json_printer_append_ascii_json(struct buffer *out, struct bytes json)
{
	for (size_t len; json.len > 0; json = bytes_skip(json, len)) {
		uint32_t code_point;

		len = utf8_count_leading_ascii(json);
		if (len > 0) {
			buffer_append(out, (struct bytes){json.ptr, len});
			continue;
		}
		len = utf8_decode(json, &code_point);
		len += len == 0;
		if (code_point >= 0x10000)
			append_code_unit(out, 0xD7C0 + (code_point >> 10));
		append_code_unit(out, code_point >= 0x10000 ? 0xDC00 + (code_point & 0x3FF)
		                                            : code_point);
	}
}

void
json_printer_append_ascii_text(struct buffer *out, struct bytes text)
{
	[[gnu::cleanup(buffer_free)]] struct buffer escaped = {};

	escape_terminal(&escaped, text);
	json_printer_append_ascii_json(out, buffer_get_bytes(&escaped));
}
