#include "formats/schema/ecma_regex.h"

#include "formats/base/ascii.h"
#include "formats/base/utf8.h"
#include "formats/schema/unicode_names.h"

/* PCRE2's limits on group nesting and on repeat counts. */
constexpr unsigned GROUPS_MAX_DEPTH = 250;
constexpr size_t REPEAT_MAX = 65535;

/* Returned in place of a code point for a class escape such as \d, which is already emitted. */
constexpr int32_t CHARACTER_SET = -1;

struct translator {
	struct bytes rest;
	struct ecma_regex *out;
	const char *error;
	unsigned depth;
};

/* Explicit ranges, because PCRE2's definitions differ or depend on its build options. */
static const struct {
	char letter;
	const char *ranges;
} class_escapes[] = {
    {'d', "0-9"},
    {'D', "\\x00-\\x2f\\x3a-\\x{10ffff}"},
    {'w', "0-9A-Z_a-z"},
    {'W', "\\x00-\\x2f\\x3a-\\x40\\x5b-\\x5e\\x60\\x7b-\\x{10ffff}"},
    {'s', "\\x09-\\x0d\\x20\\xa0\\x{1680}\\x{2000}-\\x{200a}\\x{2028}\\x{2029}\\x{202f}\\x{205f}"
          "\\x{3000}\\x{feff}"},
    {'S', "\\x00-\\x08\\x0e-\\x1f\\x21-\\x9f\\xa1-\\x{167f}\\x{1681}-\\x{1fff}\\x{200b}-\\x{2027}"
          "\\x{202a}-\\x{202e}\\x{2030}-\\x{205e}\\x{2060}-\\x{2fff}\\x{3001}-\\x{fefe}"
          "\\x{ff00}-\\x{10ffff}"},
};

/* Records the first `error` and discards the remaining input, which ends the translation. */
static int32_t
fail_translation(struct translator *translator, const char *error)
{
	if (!translator->error)
		translator->error = error;
	translator->rest.len = 0;
	return 0;
}

static void
emit_text(struct translator *translator, const char *text)
{
	buffer_append_string(&translator->out->pcre, text);
}

static void
emit_character(struct translator *translator, int32_t code_point)
{
	buffer_printf(&translator->out->pcre, "\\x{%x}", (unsigned)code_point);
}

static bool
consume_literal(struct translator *translator, const char *text)
{
	if (!bytes_starts_with(translator->rest, bytes_from_string(text)))
		return false;
	translator->rest = bytes_skip(translator->rest, strlen(text));
	return true;
}

static int
peek_byte(const struct translator *translator)
{
	return translator->rest.len > 0 ? (uint8_t)translator->rest.ptr[0] : 0;
}

static int32_t
consume_character(struct translator *translator)
{
	uint32_t code_point = 0;
	size_t len = translator->rest.len > 0 ? utf8_decode(translator->rest, &code_point) : 0;

	if (len == 0)
		return fail_translation(translator, translator->rest.len > 0
		                                        ? "a lone surrogate"
		                                        : "an unterminated escape, class or name");
	translator->rest = bytes_skip(translator->rest, len);
	return (int32_t)code_point;
}

/* Consumes the input up to and including `delimiter`, and returns the text before it. */
static struct bytes
consume_through(struct translator *translator, char delimiter)
{
	struct bytes consumed = BYTES("");

	if (!memchr(translator->rest.ptr, delimiter, translator->rest.len) ||
	    !bytes_split(&translator->rest, delimiter, &consumed))
		fail_translation(translator, "an unterminated escape, class or name");
	return consumed;
}

static int32_t
consume_hex(struct translator *translator, size_t min_digits, size_t max_digits)
{
	int32_t value = 0;
	size_t digit_count = 0;

	for (; digit_count < max_digits && ascii_is_xdigit(peek_byte(translator)); digit_count++) {
		int32_t code_point = consume_character(translator);

		value = value * 16 +
		        (code_point <= '9' ? code_point - '0' : (code_point | 0x20) - 'a' + 10);
	}
	return digit_count < min_digits
	           ? fail_translation(translator, "an escape with too few hex digits")
	           : value;
}

static int32_t
consume_unicode_escape(struct translator *translator)
{
	bool is_braced = consume_literal(translator, "{");
	int32_t code_point =
	    is_braced ? consume_hex(translator, 1, 6) : consume_hex(translator, 4, 4);

	if (is_braced && (!consume_literal(translator, "}") || code_point > 0x10FFFF))
		return fail_translation(translator, "a \\u{...} that is not a valid code point");
	if (!is_braced && code_point >= 0xD800 && code_point <= 0xDBFF &&
	    consume_literal(translator, "\\u")) {
		int32_t low = consume_hex(translator, 4, 4);

		if (low >= 0xDC00 && low <= 0xDFFF)
			return 0x10000 + ((code_point - 0xD800) << 10) + (low - 0xDC00);
	}
	return code_point >= 0xD800 && code_point <= 0xDFFF
	           ? fail_translation(translator, "a lone surrogate")
	           : code_point;
}

static int32_t
consume_property(struct translator *translator, bool is_negated)
{
	emit_text(translator, is_negated ? "\\P{" : "\\p{");
	if (!consume_literal(translator, "{") ||
	    !unicode_names_translate(consume_through(translator, '}'), &translator->out->pcre))
		return fail_translation(translator, "an unknown Unicode property");
	emit_text(translator, "}");
	return CHARACTER_SET;
}

/*
 * Parses the text after a backslash. Returns a code point, or CHARACTER_SET after emitting the
 * set's ranges without brackets.
 */
static int32_t
consume_escape(struct translator *translator)
{
	int32_t code_point = consume_character(translator);

	for (size_t i = 0; i < COUNT_OF(class_escapes); i++)
		if (code_point == class_escapes[i].letter) {
			emit_text(translator, class_escapes[i].ranges);
			return CHARACTER_SET;
		}
	/* Strict ECMA-262 rejects \_ and \@, but engines that accept them treat them alike. */
	if (code_point > 0x7F || !ascii_is_alnum(code_point))
		return code_point;
	static const char controls[] = "btnvfr"; /* U+0008 to U+000D */
	const char *control = strchr(controls, code_point);

	if (control)
		return (int32_t)(8 + (control - controls));
	if (code_point == 'p' || code_point == 'P')
		return consume_property(translator, code_point == 'P');
	if (code_point == 'u' || code_point == 'x')
		return code_point == 'u' ? consume_unicode_escape(translator)
		                         : consume_hex(translator, 2, 2);
	if (code_point == 'c' && ascii_is_alpha(peek_byte(translator)))
		return consume_character(translator) % 32;
	if (code_point == '0' && !ascii_is_digit(peek_byte(translator)))
		return 0;
	/* ECMA-262 and PCRE2 differ in what a repeated group captures. */
	return fail_translation(translator, ascii_is_digit(code_point) || code_point == 'k'
	                                        ? "a backreference"
	                                        : "an escape that ECMA-262 does not have");
}

/* Returns a code point for the caller to emit, or CHARACTER_SET after emitting a set. */
static int32_t
consume_class_atom(struct translator *translator)
{
	if (bytes_starts_with(translator->rest, BYTES("[:")) &&
	    bytes_contains(translator->rest, BYTES(":]")))
		return fail_translation(translator, "a POSIX class");
	return consume_literal(translator, "\\") ? consume_escape(translator)
	                                         : consume_character(translator);
}

static void
translate_class_item(struct translator *translator)
{
	int32_t first = consume_class_atom(translator);

	if (first != CHARACTER_SET)
		emit_character(translator, first);
	if (bytes_starts_with(translator->rest, BYTES("-]")) || !consume_literal(translator, "-"))
		return;
	int32_t last = consume_class_atom(translator);

	/* Next to a set, as in [\w-.], the dash is a literal (ECMA-262, B.1.2). */
	emit_text(translator, first == CHARACTER_SET || last == CHARACTER_SET ? "\\x2d" : "-");
	if (last != CHARACTER_SET)
		emit_character(translator, last);
}

static void
translate_class(struct translator *translator)
{
	bool is_negated = consume_literal(translator, "^");
	size_t item_count = 0;

	if (consume_literal(translator, "]")) {
		emit_text(translator, is_negated ? "[\\x00-\\x{10ffff}]" : "[^\\x00-\\x{10ffff}]");
		return;
	}
	emit_text(translator, is_negated ? "[^" : "[");
	for (; !translator->error && !consume_literal(translator, "]"); item_count++)
		translate_class_item(translator);
	emit_text(translator, "]");
	if (item_count > translator->out->max_class_size)
		translator->out->max_class_size = item_count;
}

/* Returns the length of the {n}, {n,}, {n,m} or {,m} at the start of `text`, or 0. */
static size_t
get_bounds_length(struct bytes text)
{
	size_t len = 1, comma_count = 0;

	if (!bytes_starts_with(text, BYTES("{")))
		return 0;
	for (; len < text.len && (ascii_is_digit(text.ptr[len]) || text.ptr[len] == ','); len++)
		comma_count += text.ptr[len] == ',';
	return len > 1 && len < text.len && text.ptr[len] == '}' && comma_count <= 1 ? len + 1 : 0;
}

static void
translate_quantifier(struct translator *translator)
{
	size_t len = get_bounds_length(translator->rest);

	if (len > 0) {
		struct bytes bounds = {translator->rest.ptr + 1, len - 2}, min_text;
		uint64_t min_count = 0;

		if (!bytes_split(&bounds, ',', &min_text) ||
		    !bytes_parse_uint(min_text, REPEAT_MAX, &min_count)) {
			fail_translation(translator, "a {n,m} whose n is missing or too large");
			return;
		}
		if (min_count > translator->out->max_repeat_count)
			translator->out->max_repeat_count = (size_t)min_count;
	} else if (peek_byte(translator) == '*' || peek_byte(translator) == '+' ||
	           peek_byte(translator) == '?') {
		len = 1;
	}
	buffer_append(&translator->out->pcre, (struct bytes){translator->rest.ptr, len});
	translator->rest = bytes_skip(translator->rest, len);
	if (len > 0 && consume_literal(translator, "?"))
		emit_text(translator, "?");
}

static void translate_alternatives(struct translator *translator);

static void
translate_group(struct translator *translator, const char *prefix)
{
	emit_text(translator, prefix);
	if (++translator->depth >= GROUPS_MAX_DEPTH)
		fail_translation(translator, "groups nested too deeply");
	translate_alternatives(translator);
	translator->depth--;
	if (!consume_literal(translator, ")"))
		fail_translation(translator, "an unclosed group");
	emit_text(translator, ")");
}

/* Translates an anchor, a lookaround or `|`, none of which accepts a quantifier. */
static bool
translate_assertion(struct translator *translator)
{
	static const char *const lookarounds[] = {"(?=", "(?!", "(?<=", "(?<!"};
	static const char *const simple_assertions[][2] = {
	    {"^", "\\A"}, {"$", "\\z"}, {"\\b", "\\b"}, {"\\B", "\\B"}, {"|", "|"}};

	for (size_t i = 0; i < COUNT_OF(simple_assertions); i++)
		if (consume_literal(translator, simple_assertions[i][0])) {
			emit_text(translator, simple_assertions[i][1]);
			return true;
		}
	for (size_t i = 0; i < COUNT_OF(lookarounds); i++)
		if (consume_literal(translator, lookarounds[i])) {
			translate_group(translator, lookarounds[i]);
			return true;
		}
	return false;
}

static void
translate_escape(struct translator *translator)
{
	size_t start = translator->out->pcre.len;

	emit_text(translator, "[");
	int32_t code_point = consume_escape(translator);

	if (code_point == CHARACTER_SET) {
		emit_text(translator, "]");
		return;
	}
	translator->out->pcre.len = start;
	emit_character(translator, code_point);
}

static void
translate_atom(struct translator *translator)
{
	if (consume_literal(translator, "(?<")) {
		consume_through(translator, '>');
		translate_group(translator, "(?:");
	} else if (consume_literal(translator, "(?:") ||
	           (!bytes_starts_with(translator->rest, BYTES("(?")) &&
	            consume_literal(translator, "("))) {
		translate_group(translator, "(?:");
	} else if (consume_literal(translator, "(?")) {
		fail_translation(translator,
		                 "a flag or a group syntax that ECMA-262 does not have");
	} else if (consume_literal(translator, "[")) {
		translate_class(translator);
	} else if (consume_literal(translator, ".")) {
		emit_text(translator, "[^\\x0a\\x0d\\x{2028}\\x{2029}]");
	} else if (consume_literal(translator, "\\")) {
		translate_escape(translator);
	} else if (consume_literal(translator, "*") || consume_literal(translator, "+") ||
	           consume_literal(translator, "?") || get_bounds_length(translator->rest) > 0) {
		fail_translation(translator, "a quantifier with nothing to repeat");
	} else {
		emit_character(translator, consume_character(translator));
	}
}

static void
translate_alternatives(struct translator *translator)
{
	while (translator->rest.len > 0 && peek_byte(translator) != ')') {
		if (translate_assertion(translator))
			continue;
		translate_atom(translator);
		translate_quantifier(translator);
	}
}

const char *
ecma_regex_translate(struct bytes source, struct ecma_regex *out)
{
	struct translator translator = {.rest = source, .out = out};

	translate_alternatives(&translator);
	if (translator.rest.len > 0)
		fail_translation(&translator, "an unmatched )");
	return translator.error;
}
