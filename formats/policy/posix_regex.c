#include "formats/policy/posix_regex.h"

#include "formats/base/ascii.h"
#include "formats/base/memory.h"
#include "formats/base/unicode.h"
#include "formats/base/utf8.h"

/* These bound the work between two callouts, and the recursion. */
constexpr size_t PART_COUNT_MAX = 2000;
constexpr unsigned GROUP_DEPTH_MAX = 32;
constexpr uint64_t UNBOUNDED = UINT64_MAX;

#define ALNUM "\\p{Alphabetic}\\p{Nd}"
#define WORD "[_" ALNUM "]"
#define SPACES " \\x{1680}\\x{2000}-\\x{2006}\\x{2008}-\\x{200a}\\x{205f}\\x{3000}"
#define GRAPH "\\p{L}\\p{M}\\p{N}\\p{P}\\p{S}\\p{Cf}\\p{Co}\\x{a0}\\x{2007}\\x{202f}"
#define WORD_START "(?<!" WORD ")(?=" WORD ")"
#define WORD_END "(?<=" WORD ")(?!" WORD ")"

/* The classes of the C.UTF-8 locale, which differ from those of PCRE2_UCP. */
static const struct character_class {
	const char *name, *items, *excluded_items;
} classes[] = {
    {"alpha", ALNUM, "0-9"},
    {"alnum", ALNUM, nullptr},
    {"word", "_" ALNUM, nullptr},
    {"digit", "0-9", nullptr},
    {"xdigit", "0-9A-Fa-f", nullptr},
    {"upper", "\\p{Uppercase}\\p{Lt}", nullptr},
    {"lower", "\\p{Lowercase}\\x{1c5}\\x{1c8}\\x{1cb}\\x{1f2}", nullptr},
    {"space", "\\t-\\r\\p{Zl}\\p{Zp}" SPACES, nullptr},
    {"blank", "\\t" SPACES, nullptr},
    {"cntrl", "\\p{Cc}\\p{Zl}\\p{Zp}", nullptr},
    {"graph", GRAPH, nullptr},
    {"print", GRAPH "\\p{Zs}", nullptr},
    {"punct", GRAPH, ALNUM},
};

static const struct {
	const char *source, *ascii, *unicode;
} assertions[] = {
    {"^", "\\A", "\\A"},
    {"\\`", "\\A", "\\A"},
    {"$", "\\z", "\\z"},
    {"\\'", "\\z", "\\z"},
    {"\\<", "\\b(?=\\w)", WORD_START},
    {"\\>", "\\b(?!\\w)", WORD_END},
    {"\\b", "\\b", "(?:" WORD_START "|" WORD_END ")"},
    {"\\B", "\\B", "(?!" WORD_START "|" WORD_END ")"},
};

/* The escapes that are valid in brackets too. Outside, \D, \S and \W negate the first three. */
static const char *const escapes[][2] = {
    {"\\d", "[:digit:]"}, {"\\s", "[:space:]"}, {"\\w", "[:word:]"},
    {"\\n", "\n"},        {"\\r", "\r"},        {"\\t", "\t"},
};

struct translator {
	struct bytes input;
	struct posix_regex_options options;
	size_t part_count; /* with each counted repeat expanded */
	unsigned depth, callout_number;
	struct error *err;
};

static bool
starts_with_any(struct bytes text, const char *characters)
{
	return text.len > 0 && strchr(characters, text.ptr[0]);
}

static bool
consume_prefix(struct translator *translator, const char *prefix)
{
	if (!bytes_starts_with(translator->input, bytes_from_string(prefix)))
		return false;
	translator->input = bytes_skip(translator->input, strlen(prefix));
	return true;
}

/* Returns the next character, or 0 at the end of the input. */
static uint32_t
consume_character(struct translator *translator)
{
	uint32_t code_point = 0;

	if (translator->input.len > 0)
		translator->input =
		    bytes_skip(translator->input, utf8_decode(translator->input, &code_point));
	return translator->options.ignore_case ? unicode_to_upper(code_point) : code_point;
}

/* Parses one character of a bracket expression into *out. There a backslash escapes nothing. */
static bool
parse_bracket_character(struct translator *translator, uint32_t *out)
{
	const char *terminator = consume_prefix(translator, "[.")   ? ".]"
	                         : consume_prefix(translator, "[=") ? "=]"
	                                                            : "";

	*out = consume_character(translator);
	if (*out == 0 || !consume_prefix(translator, terminator))
		return FAIL(translator->err, "a [ has no ]");
	if (*out != '\\' || *terminator != '\0' || consume_prefix(translator, "\\"))
		return true;
	if (starts_with_any(translator->input, "-[") ||
	    (translator->input.len > 0 && ascii_is_alpha(translator->input.ptr[0])))
		return FAIL(translator->err,
		            "in brackets a backslash is a literal character, except in \\d, \\s, "
		            "\\w, \\n, \\r and \\t; put a hyphen last");
	return true;
}

static bool
parse_range(struct translator *translator, struct buffer *items)
{
	uint32_t first, last;

	if (!parse_bracket_character(translator, &first))
		return false;
	last = first;
	bool is_range =
	    !bytes_starts_with(translator->input, BYTES("-]")) && consume_prefix(translator, "-");

	if (is_range && !parse_bracket_character(translator, &last))
		return false;
	buffer_printf(items, "\\x{%x}-\\x{%x}", first, last);
	return true;
}

/* Parses `NAME:]`. PCRE2 cannot subtract sets, so a difference is appended to `alternatives`. */
static bool
parse_class(struct translator *translator, struct buffer *items, struct buffer *alternatives)
{
	struct bytes name = NO_BYTES;

	if (!bytes_split(&translator->input, ':', &name) || !consume_prefix(translator, "]"))
		return FAIL(translator->err, "a [: has no :]");
	if (translator->options.ignore_case &&
	    (bytes_equal_string(name, "upper") || bytes_equal_string(name, "lower")))
		name = BYTES("alpha");
	for (const struct character_class *class = classes; class < classes + COUNT_OF(classes);
	     class++) {
		if (!bytes_equal_string(name, class->name))
			continue;
		if (translator->options.is_ascii)
			buffer_printf(items, "[:%s:]", class->name);
		else if (class->excluded_items)
			buffer_printf(alternatives, "|(?![%s])[%s]", class->excluded_items,
			              class->items);
		else
			buffer_append_string(items, class->items);
		return true;
	}
	return FAIL(translator->err, "unknown class [:%.*s:]", BYTES_ARG(name));
}

static bool
parse_bracket_item(struct translator *translator, struct buffer *items, struct buffer *alternatives)
{
	for (size_t i = 0; i < COUNT_OF(escapes); i++) {
		if (consume_prefix(translator, escapes[i][0])) {
			struct translator expansion = *translator;

			expansion.input = bytes_from_string(escapes[i][1]);
			return parse_bracket_item(&expansion, items, alternatives);
		}
	}
	return consume_prefix(translator, "[:") ? parse_class(translator, items, alternatives)
	                                        : parse_range(translator, items);
}

/* Translates a bracket expression after its `[`. */
static bool
translate_brackets(struct translator *translator, struct buffer *out)
{
	[[gnu::cleanup(buffer_free)]] struct buffer items = {}, alternatives = {};
	bool is_negated = consume_prefix(translator, "^");

	do {
		if (!parse_bracket_item(translator, &items, &alternatives))
			return false;
		if (starts_with_any(translator->input, "-") &&
		    !bytes_starts_with(translator->input, BYTES("-]")))
			return FAIL(translator->err, "in brackets, put a literal hyphen last");
	} while (!consume_prefix(translator, "]"));
	if (alternatives.len == 0) {
		buffer_printf(out, "[%s%s]", is_negated ? "^" : "", buffer_get_string(&items));
		return true;
	}
	if (items.len > 0)
		buffer_printf(&alternatives, "|[%s]", buffer_get_string(&items));
	buffer_printf(out, "(?:(?%c%s).)", is_negated ? '!' : '=',
	              buffer_get_string(&alternatives) + 1);
	return true;
}

/* Translates an escape sequence after its backslash. */
static bool
translate_escape(struct translator *translator, struct buffer *out)
{
	if (starts_with_any(translator->input, "dswnrtDSW")) {
		char letter = translator->input.ptr[0];
		AUTO_FREE char *brackets =
		    memory_printf("%s\\%c]", letter < 'a' ? "^" : "", letter | 0x20);
		struct translator expansion = *translator;

		translator->input = bytes_skip(translator->input, 1);
		expansion.input = bytes_from_string(brackets);
		return translate_brackets(&expansion, out);
	}
	uint8_t byte = translator->input.len > 0 ? (uint8_t)translator->input.ptr[0] : 0;

	if (byte == 0)
		return FAIL(translator->err, "it ends with a backslash");
	if (ascii_is_alnum(byte))
		return FAIL(translator->err, "unsupported escape or backreference \\%c", byte);
	buffer_printf(out, "\\x{%x}", consume_character(translator));
	return true;
}

static bool translate_alternatives(struct translator *translator, struct buffer *out);

/* Translates a group after its `(`. */
static bool
translate_group(struct translator *translator, struct buffer *out)
{
	if (!consume_prefix(translator, "?:") && starts_with_any(translator->input, "?"))
		return FAIL(translator->err, "(? is supported only in (?: and in a leading (?i)");
	translator->depth++;
	if (translator->depth > GROUP_DEPTH_MAX)
		return FAIL(translator->err, "it is past the limit of 32 nested groups");
	buffer_append_string(out, "(?:");
	if (!translate_alternatives(translator, out))
		return false;
	buffer_append_char(out, ')');
	translator->depth--;
	return consume_prefix(translator, ")") || FAIL(translator->err, "a ( has no )");
}

static bool
translate_atom(struct translator *translator, struct buffer *out)
{
	if (starts_with_any(translator->input, "*+?{"))
		return FAIL(translator->err, "%c has nothing to repeat", translator->input.ptr[0]);
	if (consume_prefix(translator, "("))
		return translate_group(translator, out);
	if (consume_prefix(translator, "["))
		return translate_brackets(translator, out);
	if (consume_prefix(translator, "\\"))
		return translate_escape(translator, out);
	if (consume_prefix(translator, "."))
		buffer_append_char(out, '.');
	else
		buffer_printf(out, "\\x{%x}", consume_character(translator));
	return true;
}

static bool
parse_quantifier(struct translator *translator, uint64_t *min, uint64_t *max)
{
	uint32_t symbol = consume_character(translator);
	struct bytes bounds = NO_BYTES, min_text;

	*min = symbol == '+';
	*max = symbol == '?' ? 1 : UNBOUNDED;
	if (symbol != '{')
		return true;
	if (!bytes_contains(translator->input, BYTES("}")) ||
	    !bytes_split(&translator->input, '}', &bounds) || bounds.len == 0)
		return FAIL(translator->err,
		            "a { starts no repeat count; write \\{ for the character");
	struct bytes max_text = bounds;

	bytes_split(&max_text, ',', &min_text);
	if (min_text.len == bounds.len)
		max_text = min_text;
	if ((min_text.len > 0 && !bytes_parse_uint(min_text, UINT32_MAX, min)) ||
	    (max_text.len > 0 && !bytes_parse_uint(max_text, UINT32_MAX, max)) || *min > *max)
		return FAIL(translator->err, "invalid repeat count {%.*s}", BYTES_ARG(bounds));
	return true;
}

/* Renumbers every callout in `group` to 0, because a repeat can enter it again before it fails. */
static void
clear_callout_numbers(char *group)
{
	for (char *callout = strstr(group, "(?C"); callout; callout = strstr(callout + 1, "(?C"))
		if (callout[3] != ')')
			callout[3] = callout[4] = '0';
}

/* Appends to `out` from `min` to `max` repetitions of `atom`, which may be modified. */
static void
append_repeat(struct translator *translator, struct buffer *out, char *atom, bool is_group,
              size_t min, uint64_t max)
{
	const char *callout = translator->options.is_dfa || min == max ? "" : "(?C)";

	if (max == 0)
		return;
	if (max > 1)
		clear_callout_numbers(atom);
	if (max != UNBOUNDED) {
		buffer_printf(out, "%s%s{%zu,%zu}%s", callout, atom, min, (size_t)max, callout);
		return;
	}
	/* In pcre2_dfa_match(), `x+` keeps one state for each count, and `xx*` does not. */
	if (min > 0)
		buffer_printf(out, "%s{%zu}", atom, min);
	if (is_group || translator->options.is_dfa ||
	    translator->callout_number == POSIX_REGEX_CALLOUT_MAX) {
		buffer_printf(out, "%s%s*%s", callout, atom, callout);
		return;
	}
	/* The lookahead measures the run once, which is faster than a callout for each length. */
	translator->callout_number++;
	buffer_printf(out, "(?C%02u)(?=%s*+(?C))%s*?", translator->callout_number, atom, atom);
}

/* Translates an atom and its quantifiers. `is_leading` is true if a match starts with the atom. */
static bool
translate_repeat(struct translator *translator, struct buffer *out, bool is_leading)
{
	[[gnu::cleanup(buffer_free)]] struct buffer atom_pattern = {};
	size_t previous_part_count = translator->part_count - 1;
	bool is_group = starts_with_any(translator->input, "(");

	if (!translate_atom(translator, &atom_pattern))
		return false;
	/* POSIX has no lazy or possessive quantifier: `a+?` is `(a+)?`. */
	for (bool is_nested = false; starts_with_any(translator->input, "*+?{"); is_nested = true) {
		AUTO_FREE char *atom =
		    memory_printf(is_nested ? "(?:%s)" : "%s", buffer_get_string(&atom_pattern));
		bool is_plus = starts_with_any(translator->input, "+");
		uint64_t min, max;

		if (!parse_quantifier(translator, &min, &max))
			return false;
		uint64_t copy_count = max == UNBOUNDED ? min + is_plus : max;
		uint64_t part_count = (translator->part_count - previous_part_count) *
		                      (copy_count > 0 ? copy_count : 1);

		if (previous_part_count + part_count > PART_COUNT_MAX) {
			translator->part_count = PART_COUNT_MAX + 1;
			return true;
		}
		translator->part_count = previous_part_count + (size_t)part_count;
		atom_pattern.len = 0;
		/* A subject contains `x{2,}y` if and only if it contains `x{2}y`. */
		append_repeat(translator, &atom_pattern, atom, is_group || is_nested, (size_t)min,
		              is_leading ? min : max);
	}
	buffer_append(out, buffer_get_bytes(&atom_pattern));
	return true;
}

static bool
translate_assertion(struct translator *translator, struct buffer *out)
{
	for (size_t i = 0; i < COUNT_OF(assertions); i++) {
		if (consume_prefix(translator, assertions[i].source)) {
			buffer_append_string(out, translator->options.is_ascii
			                              ? assertions[i].ascii
			                              : assertions[i].unicode);
			return true;
		}
	}
	return false;
}

static bool
translate_alternatives(struct translator *translator, struct buffer *out)
{
	bool is_top_level = translator->depth == 0;
	size_t branch_start = out->len;

	while (translator->input.len > 0 && translator->input.ptr[0] != ')') {
		translator->part_count++;
		if (consume_prefix(translator, "|")) {
			buffer_append_string(
			    out, is_top_level || translator->options.is_dfa ? "|" : "(?C)|");
			branch_start = out->len;
		} else if (!translate_assertion(translator, out) &&
		           !translate_repeat(translator, out,
		                             is_top_level && out->len == branch_start)) {
			return false;
		}
		if (translator->part_count > PART_COUNT_MAX)
			return FAIL(translator->err,
			            "it is past the limit of 2,000 parts, with repeats expanded");
	}
	return true;
}

bool
posix_regex_translate(struct buffer *out, struct bytes source, struct posix_regex_options options,
                      struct error *err)
{
	struct translator translator = {.input = source, .options = options, .err = err};

	if (!utf8_is_valid(source))
		return FAIL(err, "it is not valid UTF-8");
	buffer_append_string(out, options.is_dfa ? "\\A.*(?:" : "");
	if (consume_prefix(&translator, "^(?i)"))
		buffer_append_string(out, "\\A");
	consume_prefix(&translator, "(?i)");
	if (!translate_alternatives(&translator, out))
		return false;
	buffer_append_string(out, options.is_dfa ? ")" : "");
	return translator.input.len == 0 || FAIL(err, "a ) has no (");
}
