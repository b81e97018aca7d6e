/* The scan stops at each separator, and reads the name backward and the value forward from it. */
#include "capture/recorder/secret_assignments.h"

#include <ctype.h>

#include "capture/recorder/credential_values.h"
#include "capture/recorder/value_syntax.h"
#include "formats/base/simd.h"

/* These limits bound the work at each separator, which keeps the scan linear. */
constexpr ptrdiff_t PADDING_MAX_BYTES = 40;
constexpr ptrdiff_t USERINFO_MAX_BYTES = 4096;
/* A value is classified by this many bytes, and then masked to its end. */
constexpr ptrdiff_t SAMPLE_MAX_BYTES = 256;

constexpr size_t SHORT_VALUE_BYTES = 8;

#define AUTH_SCHEMES " bearer basic token apikey bot negotiate ntlm key "

struct assignment_scan {
	const char *start, *end, *origin;
	const char *resume_at; /* the end of the last secret */
	struct secret_ranges *ranges;
};

struct assignment {
	enum credential_kind kind;
	struct bytes name;
	char before_name; /* a line feed at the start of the text */
	char separator;   /* '=', ':', or ' ' after an option */
	bool is_spaced;   /* blanks surround the separator */
};

static bool
is_name_byte(char character)
{
	return (unsigned)((character | 0x20) - 'a') < 26 || (unsigned)(character - '0') < 10 ||
	       character == '_' || character == '-' || character == '.';
}

static bool
has_prefix(const struct assignment_scan *scan, const char *cursor, const char *prefix)
{
	return bytes_starts_with(bytes_from_range(cursor, scan->end), bytes_from_string(prefix));
}

static const char *
get_limit(const struct assignment_scan *scan, const char *cursor, ptrdiff_t max_len)
{
	return scan->end - cursor > max_len ? cursor + max_len : scan->end;
}

static const char *
skip_blanks(const struct assignment_scan *scan, const char *cursor)
{
	const char *limit = get_limit(scan, cursor, PADDING_MAX_BYTES);

	while (cursor < limit && (*cursor == ' ' || *cursor == '\t'))
		cursor++;
	return cursor;
}

static const char *const quote_marks[] = {"\"",    "'",     "`",      "\\\"",   "\\'", "&quot;",
                                          "&#34;", "&#39;", "&#x27;", "&apos;", "%22"};

/* Returns the quotation mark at `cursor`, or nullptr. */
static const char *
match_quote(const struct assignment_scan *scan, const char *cursor)
{
	for (size_t i = 0; cursor < scan->end && i < COUNT_OF(quote_marks); i++)
		if (*cursor == quote_marks[i][0] && has_prefix(scan, cursor, quote_marks[i]))
			return quote_marks[i];
	return nullptr;
}

/* Returns the name that ends at `cursor`, before any blanks, closing quotes and bracket. */
static struct bytes
read_name_before(const struct assignment_scan *scan, const char *cursor)
{
	const char *limit =
	    cursor - scan->start > PADDING_MAX_BYTES ? cursor - PADDING_MAX_BYTES : scan->start;

	while (cursor > limit && (cursor[-1] == ' ' || cursor[-1] == '\t'))
		cursor--;
	if (cursor > scan->start && cursor[-1] == ']')
		cursor--;
	if (cursor > scan->start && (cursor[-1] == '"' || cursor[-1] == '\'')) {
		cursor--;
		if (cursor > scan->start && cursor[-1] == '\\')
			cursor--;
	} else if (cursor > scan->start && cursor[-1] == ';') {
		const char *entity =
		    cursor - scan->start >= 6 ? memrchr(cursor - 6, '&', 2) : nullptr;

		cursor = entity && match_quote(scan, entity) ? entity : cursor;
	}
	const char *start = cursor;
	while (start > scan->start && (size_t)(cursor - start) < CREDENTIAL_NAME_MAX_BYTES &&
	       is_name_byte(start[-1]))
		start--;
	return bytes_from_range(start, cursor);
}

static void
report_secret(struct assignment_scan *scan, const char *start, const char *end)
{
	secret_ranges_add(scan->ranges, scan->origin, bytes_from_range(start, end));
	scan->resume_at = end;
}

/* Returns the closing `quote`, the end of the line or `limit`, whichever is first. */
static const char *
find_closing_quote(const struct assignment_scan *scan, const char *cursor, const char *limit,
                   const char *quote)
{
	for (; cursor < limit && *cursor != '\n' && *cursor != '\r'; cursor++) {
		if (*cursor == quote[0] && has_prefix(scan, cursor, quote))
			break;
		if (*cursor == '\\' && cursor + 1 < limit)
			cursor++;
	}
	return cursor;
}

static const char *
find_word_end(const struct assignment_scan *scan, const char *cursor, const char *limit,
              const char *delimiters)
{
	for (; cursor < limit && (unsigned char)*cursor > ' '; cursor++) {
		if (isalnum((unsigned char)*cursor))
			continue;
		if (is_one_of(*cursor, delimiters) || has_prefix(scan, cursor, "</") ||
		    has_prefix(scan, cursor, "<br") || has_prefix(scan, cursor, "\\n") ||
		    has_prefix(scan, cursor, "\\r") || match_quote(scan, cursor))
			break;
	}
	return cursor;
}

static bool
is_line_end(const struct assignment_scan *scan, const char *cursor)
{
	cursor = skip_blanks(scan, cursor);
	return cursor == scan->end || is_one_of(*cursor, "\r\n#") ||
	       has_prefix(scan, cursor, "\\n");
}

/* In a quoted member or a URL's query, `value` is always data, so a short one is masked too. */
static bool
is_short_secret(const struct assignment *assignment, struct bytes value)
{
	return assignment->kind >= CREDENTIAL_SECRET && value.len < SHORT_VALUE_BYTES &&
	       !credential_is_placeholder(value);
}

static void
scan_quoted_value(struct assignment_scan *scan, const struct assignment *assignment,
                  const char *cursor, const char *quote)
{
	const char *limit = get_limit(scan, cursor, SAMPLE_MAX_BYTES);
	const char *end = find_closing_quote(scan, cursor, limit, quote);
	struct bytes value = bytes_from_range(cursor, end);

	if (end == cursor || (end < limit && !has_prefix(scan, end, quote)))
		return;
	/* In "Password: " + name + "!", the quote ends a string. */
	if (is_one_of(*cursor, " ,)") ||
	    (assignment->kind == CREDENTIAL_PASSWORD && end[-1] == ' '))
		return;
	if (is_one_of(*cursor, "+.") && is_one_of(end[-1], "+."))
		return;
	bool is_member = is_one_of(assignment->before_name, "\"'") && assignment->separator == ':';
	if (credential_is_secret_literal(assignment->kind, value) ||
	    (is_member && is_short_secret(assignment, value)))
		report_secret(scan, cursor, find_closing_quote(scan, cursor, scan->end, quote));
}

static bool
is_upper_case(struct bytes name)
{
	for (size_t i = 0; i < name.len; i++)
		if (islower((unsigned char)name.ptr[i]))
			return false;
	return true;
}

/* Returns true if the syntax around `value`, an unquoted word, is that of a settings file. */
static bool
is_setting(const struct assignment_scan *scan, const struct assignment *assignment,
           struct bytes value)
{
	if (assignment->separator == '=' && !assignment->is_spaced &&
	    (is_upper_case(assignment->name) || is_one_of(assignment->before_name, ";?&") ||
	     has_prefix(scan, assignment->name.ptr, "--")))
		return !is_upper_case(value) || assignment->before_name == '\n';
	if (assignment->kind != CREDENTIAL_PASSWORD || assignment->separator == ' ' ||
	    memchr(value.ptr, '_', value.len) || is_upper_case(value) ||
	    !is_line_end(scan, value.ptr + value.len))
		return false;
	if (assignment->separator == '=')
		return assignment->before_name == '\n' || !assignment->is_spaced;
	/* The type annotation of a constant, as in "USER_PASSWORD: Final". */
	if (assignment->before_name == '\n' && is_upper_case(assignment->name) &&
	    isupper((unsigned char)value.ptr[0]))
		return false;
	/* A YAML key is the first word of its line. */
	const char *cursor = assignment->name.ptr;
	while (cursor > scan->start && assignment->name.ptr - cursor < PADDING_MAX_BYTES &&
	       is_one_of(cursor[-1], " \t+-0123456789"))
		cursor--;
	return cursor == scan->start || cursor[-1] == '\n';
}

static void
scan_unquoted_value(struct assignment_scan *scan, const struct assignment *assignment,
                    const char *cursor)
{
	const char *delimiters = is_one_of(assignment->before_name, "?&#") ? "&#)>"
	                         : assignment->before_name == ';'          ? ";&"
	                         : assignment->before_name == '{'          ? "},"
	                                                                   : "";
	const char *limit = get_limit(scan, cursor, SAMPLE_MAX_BYTES);
	const char *end = find_word_end(scan, cursor, limit, delimiters);
	/* In an environment file, punctuation is a part of the value. */
	bool is_variable = assignment->before_name == '\n' && assignment->separator == '=' &&
	                   !assignment->is_spaced && is_upper_case(assignment->name);
	while (is_variable && end < limit && (unsigned char)*end > ' ')
		end++;
	struct bytes value = bytes_from_range(cursor, end);

	if (value.len == 0 ||
	    (assignment->separator == ' ' && *cursor == '-' && !credential_is_random(value)))
		return;
	if ((!is_variable || is_one_of(end[-1], ",;()]")) && value_is_expression(value))
		return;
	while (value.len > 0 && is_one_of(value.ptr[value.len - 1], ",;"))
		value.len--;
	bool is_query = is_one_of(assignment->before_name, "?&") && assignment->separator == '=' &&
	                !assignment->is_spaced;
	if (!credential_is_secret_literal(assignment->kind, value) &&
	    !(is_query && is_short_secret(assignment, value)))
		return;
	if (value_is_plain_word(value) && !is_setting(scan, assignment, value))
		return;
	report_secret(scan, cursor,
	              end == limit ? find_word_end(scan, cursor, scan->end, delimiters)
	                           : cursor + value.len);
}

/* Masks the value of each NAME=VALUE pair in a Cookie or Set-Cookie header. */
static void
scan_cookies(struct assignment_scan *scan, const char *cursor)
{
	for (;;) {
		const char *equals =
		    find_word_end(scan, cursor, get_limit(scan, cursor, SAMPLE_MAX_BYTES), "=;:(");

		if (equals == cursor || !has_prefix(scan, equals, "="))
			return;
		const char *end = find_word_end(scan, equals, scan->end, ";");
		struct bytes value = bytes_from_range(equals + 1, end);
		if (credential_is_secret_literal(CREDENTIAL_SECRET, value) &&
		    !value_is_plain_word(value) &&
		    !credential_is_word_in(bytes_from_range(cursor, equals),
		                           " domain path expires max-age "))
			report_secret(scan, value.ptr, end);
		scan->resume_at = end;
		if (!has_prefix(scan, end, ";"))
			return;
		cursor = skip_blanks(scan, end + 1);
	}
}

static void
scan_header(struct assignment_scan *scan, struct assignment assignment, const char *cursor)
{
	const char *end =
	    find_word_end(scan, cursor, get_limit(scan, cursor, PADDING_MAX_BYTES), "");

	if (credential_is_word_in(bytes_from_range(cursor, end), AUTH_SCHEMES)) {
		cursor = skip_blanks(scan, end);
		end = find_word_end(scan, cursor, get_limit(scan, cursor, SAMPLE_MAX_BYTES), ",;");
		struct bytes value = bytes_from_range(cursor, end);
		bool is_base64 = value.len % 4 == 0 && value.len > 0 &&
		                 isupper((unsigned char)*cursor) &&
		                 is_upper_case((struct bytes){cursor, 2});
		if (credential_is_secret_literal(CREDENTIAL_SECRET, value) &&
		    (is_base64 || !value_is_plain_word(value)))
			report_secret(scan, cursor, find_word_end(scan, cursor, scan->end, ",;"));
		return;
	}
	if (bytes_ends_with_nocase(assignment.name, "cookie"))
		scan_cookies(scan, cursor);
	if (scan->resume_at <= cursor)
		scan_unquoted_value(scan, &assignment, cursor);
}

static void
scan_value(struct assignment_scan *scan, const struct assignment *assignment, const char *cursor)
{
	if (cursor < scan->end && is_one_of(*cursor, "bur[") && match_quote(scan, cursor + 1))
		cursor++;
	const char *quote = match_quote(scan, cursor);
	if (quote)
		cursor += strlen(quote);
	if (assignment->kind == CREDENTIAL_HEADER)
		scan_header(scan, *assignment, cursor);
	else if (quote)
		scan_quoted_value(scan, assignment, cursor, quote);
	else
		scan_unquoted_value(scan, assignment, cursor);
}

static struct assignment
make_assignment(const struct assignment_scan *scan, struct bytes name, char separator)
{
	return (struct assignment){
	    .kind = credential_classify_name(name),
	    .name = name,
	    .before_name = name.ptr > scan->start ? name.ptr[-1] : '\n',
	    .separator = separator,
	};
}

/* Returns NAME from `name: NAME` or key="NAME", if it precedes the word "value" at `cursor`. */
static struct bytes
read_pair_name(const struct assignment_scan *scan, const char *cursor)
{
	const char *limit =
	    cursor - scan->start > PADDING_MAX_BYTES ? cursor - PADDING_MAX_BYTES : scan->start;

	while (cursor > limit && is_one_of(cursor[-1], " \t\r\n\"',+"))
		cursor--;
	return read_name_before(scan, cursor);
}

static void
scan_separator(struct assignment_scan *scan, const char *cursor)
{
	struct bytes name = read_name_before(scan, cursor);

	/* Handle NAME ?= VALUE in a makefile, and NAME: string = VALUE in typed code. */
	if (name.len == 0 && cursor > scan->start && cursor[-1] == '?')
		name = read_name_before(scan, cursor - 1);
	else if ((bytes_equal_string(name, "string") || bytes_equal_string(name, "str")) &&
	         name.ptr - scan->start > 2 && name.ptr[-2] == ':')
		name = read_name_before(scan, name.ptr - 2);
	if (name.len == strlen("value") && bytes_ends_with_nocase(name, "value"))
		name = read_pair_name(scan, name.ptr);
	struct assignment assignment = make_assignment(scan, name, *cursor);
	if (assignment.kind == CREDENTIAL_NONE)
		return;
	if (assignment.kind == CREDENTIAL_GENERIC) {
		if (!is_one_of(assignment.before_name, "?&") || name.len != strlen("key"))
			return;
		assignment.kind = CREDENTIAL_AMBIGUOUS;
	}
	/* Skip a test result such as "PASS: x86-64/pr2349". */
	if (*cursor == ':' && bytes_equal_string(name, "PASS"))
		return;
	const char *value = cursor + 1;
	if (has_prefix(scan, cursor, "==") || has_prefix(scan, cursor, "::"))
		return;
	if (has_prefix(scan, cursor, "=>") || has_prefix(scan, cursor, ":=") ||
	    (assignment.before_name == '{' && has_prefix(scan, cursor, ":-"))) {
		assignment.separator = '=';
		value++;
	} else if (*cursor == ':' && name.ptr + name.len == cursor &&
	           skip_blanks(scan, value) == value && !match_quote(scan, value) &&
	           is_one_of(assignment.before_name, "/:{")) {
		/* Skip /etc/passwd:root in the output of grep, an ARN, or ${NAME:?message}. */
		return;
	}
	assignment.is_spaced = skip_blanks(scan, value) != value;
	scan_value(scan, &assignment, skip_blanks(scan, value));
}

/* Scans SCHEME://USER:PASSWORD@HOST. `cursor` is the start of the authority. */
static void
scan_userinfo(struct assignment_scan *scan, const char *cursor)
{
	const char *end =
	    find_word_end(scan, cursor, get_limit(scan, cursor, USERINFO_MAX_BYTES), "/<>");
	const char *at_sign = memrchr(cursor, '@', (size_t)(end - cursor));

	if (!at_sign || has_prefix(scan, cursor, ":pserver:"))
		return;
	const char *colon = memchr(cursor, ':', (size_t)(at_sign - cursor));
	if (!colon) {
		if (credential_is_secret_literal(CREDENTIAL_AMBIGUOUS,
		                                 bytes_from_range(cursor, at_sign)))
			report_secret(scan, cursor, at_sign);
		return;
	}
	/* In http://host:80?email=a@b, the colon starts a port. */
	const char *port_end = colon + 1;
	while (isdigit((unsigned char)*port_end))
		port_end++;
	if (port_end > colon + 1 && is_one_of(*port_end, "?,"))
		return;
	if (!credential_is_placeholder(bytes_from_range(colon + 1, at_sign)))
		report_secret(scan, colon + 1, at_sign);
	scan->resume_at = at_sign;
}

/* Scans <password>VALUE</password>. `cursor` is the first ">". */
static void
scan_element(struct assignment_scan *scan, const char *cursor)
{
	struct assignment assignment = make_assignment(scan, read_name_before(scan, cursor), '=');

	if (assignment.kind != CREDENTIAL_NONE && assignment.before_name == '<')
		scan_quoted_value(scan, &assignment, cursor + 1, "</");
}

/* Scans NAME VALUE. `cursor` is the start of an option, or of the name after ENV or #define. */
static void
scan_name_and_word(struct assignment_scan *scan, const char *cursor, bool needs_quotes)
{
	const char *end = cursor, *limit = get_limit(scan, cursor, PADDING_MAX_BYTES);

	while (end < limit && is_name_byte(*end))
		end++;
	struct assignment assignment = make_assignment(scan, bytes_from_range(cursor, end), ' ');
	const char *value = skip_blanks(scan, end);
	if (assignment.kind == CREDENTIAL_NONE || value == end || has_prefix(scan, value, "--"))
		return;
	/* In help text, a column of descriptions follows the options. */
	if (*cursor == '-' && value > end + 1)
		return;
	if (!needs_quotes || match_quote(scan, value))
		scan_value(scan, &assignment, value);
}

/* Scans define('DB_PASSWORD', 'VALUE') or ["--password", "VALUE"]. `cursor` is the comma. */
static void
scan_argument_pair(struct assignment_scan *scan, const char *cursor)
{
	struct assignment assignment = make_assignment(scan, read_name_before(scan, cursor), ' ');
	const char *name = assignment.name.ptr;

	if (assignment.kind == CREDENTIAL_NONE || name - scan->start < 3)
		return;
	bool is_first_argument = name[-2] == '(' || (name[-2] == ' ' && name[-3] == '(');
	if (!has_prefix(scan, name, "--") && !(is_first_argument && is_upper_case(assignment.name)))
		return;
	const char *value = skip_blanks(scan, cursor + 1);
	if (match_quote(scan, value) && !has_prefix(scan, value + 1, "-"))
		scan_value(scan, &assignment, value);
}

/* Scans a Dockerfile's ENV or a C #define. `cursor` is the "V" or the "#". */
static void
scan_directive(struct assignment_scan *scan, const char *cursor)
{
	if (has_prefix(scan, cursor, "#define "))
		scan_name_and_word(scan, cursor + strlen("#define "), true);
	else if (cursor - scan->start >= 2 && has_prefix(scan, cursor - 2, "ENV "))
		scan_name_and_word(scan, cursor + strlen("V "), false);
}

/* Timestamps are the most frequent source of colons in data. */
static bool
is_inside_time(const struct assignment_scan *scan, const char *cursor)
{
	return *cursor == ':' && cursor > scan->start && cursor + 1 < scan->end &&
	       isdigit((unsigned char)cursor[-1]) && isdigit((unsigned char)cursor[1]);
}

static void
scan_candidate(struct assignment_scan *scan, const char *cursor)
{
	if (*cursor == '>')
		scan_element(scan, cursor);
	else if (*cursor == '-')
		scan_name_and_word(scan, cursor, false);
	else if (*cursor == 'V' || *cursor == '#')
		scan_directive(scan, cursor);
	else if (*cursor == '"' || *cursor == '\'')
		scan_argument_pair(scan, cursor + 1);
	else if (*cursor == ':' && has_prefix(scan, cursor, "://"))
		scan_userinfo(scan, cursor + strlen("://"));
	else if (!is_inside_time(scan, cursor))
		scan_separator(scan, cursor);
}

void
secret_assignments_find(struct bytes text, const char *origin, struct secret_ranges *ranges)
{
	if (bytes_starts_with(text, BYTES("\xEF\xBB\xBF")))
		text = bytes_skip(text, 3);
	struct assignment_scan scan = {text.ptr, text.ptr + text.len, origin, text.ptr, ranges};

	for (size_t offset = 0; offset < text.len; offset += SIMD_LANES) {
		const char *block = text.ptr + offset;
		char padded[SIMD_LANES + 2];

		if (text.len - offset < sizeof(padded))
			block = memcpy(memset(padded, 0, sizeof(padded)), block, text.len - offset);
		simd_i8x16 first = simd_load(block), second = simd_load(block + 1);
		uint64_t mask = simd_to_mask(
		    ((first == 'V') & (second == ' ')) | ((first == '#') & (second == 'd')) |
		    (first == '=') | (first == ':') | ((first == '>') & (second > ' ')) |
		    ((first == '-') & (second == '-') & (simd_load(block + 2) >= 'A')) |
		    (((first == '"') | (first == '\'')) & (second == ',')));
		for (; mask; mask &= mask - 1)
			if (text.ptr + offset + find_lowest_bit(mask) >= scan.resume_at)
				scan_candidate(&scan, text.ptr + offset + find_lowest_bit(mask));
	}
}
