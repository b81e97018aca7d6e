#include "formats/base/date_parse.h"

#include "formats/base/ascii.h"
#include "formats/base/memory.h"

/* 100 years: longer than any log, and far below the overflow limit. */
constexpr int64_t DURATION_MAX_US = 36500 * DAY_US;
#define DIGITS "0123456789"
#define LETTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"

struct date_fields {
	int year, month, day, hour, minute, second;
	int64_t fraction_us;
};

static const char *
skip_spaces(const char *text)
{
	return text + strspn(text, " \t\r\n");
}

/* Returns true if `text` starts with the lower-case letters `word`, ignoring ASCII case. */
static bool
starts_with_word(const char *text, struct bytes word)
{
	for (size_t i = 0; i < word.len; i++)
		if ((text[i] | 0x20) != word.ptr[i])
			return false;
	return true;
}

/*
 * Returns the seconds in `unit_name`, or 0 if it is unknown. "M" is rejected: it could mean months,
 * which like years vary in length.
 */
static int64_t
get_unit_seconds(struct bytes unit_name)
{
	static const struct {
		const char *names;
		int64_t seconds;
	} units[] = {
	    {"s sec secs second seconds", 1}, {"m min mins minute minutes", 60},
	    {"h hr hrs hour hours", 3600},    {"d day days", 86400},
	    {"w week weeks", 7 * 86400},
	};

	for (size_t i = 0; i < COUNT_OF(units) && !bytes_equal_string(unit_name, "M"); i++)
		for (struct bytes rest = bytes_from_string(units[i].names), name;
		     bytes_split(&rest, ' ', &name);)
			if (name.len == unit_name.len && starts_with_word(unit_name.ptr, name))
				return units[i].seconds;
	return 0;
}

const char *
date_parse_duration_prefix(const char *text, int64_t *duration_us)
{
	*duration_us = 0;
	text = skip_spaces(text);
	do {
		struct bytes digits = {text, strspn(text, DIGITS)};
		const char *unit_start = skip_spaces(text + digits.len);
		struct bytes unit_name = {unit_start, strspn(unit_start, LETTERS)};
		int64_t unit_us = get_unit_seconds(unit_name) * SECOND_US;
		uint64_t count;

		if (unit_us == 0)
			return nullptr;
		if (!bytes_parse_uint(
		        digits, (uint64_t)((DURATION_MAX_US - *duration_us) / unit_us), &count))
			return nullptr;
		*duration_us += (int64_t)count * unit_us;
		text = skip_spaces(unit_name.ptr + unit_name.len);
	} while (ascii_is_digit(*text));
	return text;
}

bool
date_parse_duration(const char *text, int64_t *duration_us, struct error *err)
{
	const char *rest = date_parse_duration_prefix(text, duration_us);

	return (rest && *rest == '\0') ||
	       FAIL(err, "\"%s\" is not a duration such as 90s, 15m, 24h, 7d or 2w", text);
}

bool
date_parse_offset(const char *text, int64_t *offset_us)
{
	bool has_utc_prefix =
	    starts_with_word(text, BYTES("utc")) || starts_with_word(text, BYTES("gmt"));
	struct bytes rest = bytes_from_string(text + (has_utc_prefix ? 3 : 0)), hours;
	uint64_t hour, minute = 0;

	*offset_us = 0;
	if (has_utc_prefix ? rest.len == 0 : rest.len == 1 && starts_with_word(text, BYTES("z")))
		return true;
	if (rest.len < 2 || (rest.ptr[0] != '+' && rest.ptr[0] != '-'))
		return false;
	int sign = rest.ptr[0] == '+' ? 1 : -1;

	rest = bytes_skip(rest, 1);
	if (rest.len == 4 && !memchr(rest.ptr, ':', rest.len)) {
		hours = (struct bytes){rest.ptr, 2};
		rest = bytes_skip(rest, 2);
	} else {
		bytes_split(&rest, ':', &hours);
	}
	if (hours.len > 2 || !bytes_parse_uint(hours, 23, &hour))
		return false;
	if (rest.len > 0 && (rest.len != 2 || !bytes_parse_uint(rest, 59, &minute)))
		return false;
	*offset_us = sign * (int64_t)(hour * 60 + minute) * 60 * SECOND_US;
	return true;
}

/* Each parser below returns the text after what it consumed, or nullptr on failure. */
static const char *
parse_number(const char *text, int min, int max, int *value)
{
	text = skip_spaces(text);
	if (!ascii_is_digit(*text))
		return nullptr;
	*value = 0;
	for (int limit = max; limit > 0 && ascii_is_digit(*text); limit /= 10)
		*value = *value * 10 + (*text++ - '0');
	return *value >= min && *value <= max ? text : nullptr;
}

static const char *
parse_month_name(const char *text, int *month)
{
	struct bytes names = BYTES("january february march april may june july august september "
	                           "october november december"),
	             name;

	for (*month = 1; bytes_split(&names, ' ', &name); ++*month)
		if (starts_with_word(text, (struct bytes){name.ptr, 3}))
			return text + (starts_with_word(text, name) ? name.len : 3);
	return nullptr;
}

/* `conversion` has its strptime() meaning in the C locale, without the percent sign. */
static const char *
parse_field(const char *text, char conversion, struct date_fields *fields)
{
	switch (conversion) {
	case 'Y':
		return parse_number(text, 1900, 9999, &fields->year);
	case 'm':
		return parse_number(text, 1, 12, &fields->month);
	case 'b':
		return parse_month_name(text, &fields->month);
	case 'd':
		return parse_number(text, 1, 31, &fields->day);
	case 'H':
		return parse_number(text, 0, 23, &fields->hour);
	case 'I':
		return parse_number(text, 1, 12, &fields->hour);
	case 'M':
		return parse_number(text, 0, 59, &fields->minute);
	case 'S':
		return parse_number(text, 0, 60, &fields->second);
	case 'p':
		fields->hour %= 12;
		if (starts_with_word(text, BYTES("am")))
			return text + 2;
		fields->hour += 12;
		return starts_with_word(text, BYTES("pm")) ? text + 2 : nullptr;
	case ' ':
		return skip_spaces(text);
	default:
		return *text == conversion ? text + 1 : nullptr;
	}
}

/* Tries each of the "|"-separated `formats`. Modifies *fields only on success. */
static const char *
parse_any_format(const char *text, struct bytes formats, struct date_fields *fields)
{
	for (struct bytes format; bytes_split(&formats, '|', &format);) {
		struct date_fields parsed = *fields;
		const char *rest = text;

		for (size_t i = 0; rest && i < format.len; i++)
			rest = parse_field(rest, format.ptr[i], &parsed);
		if (rest) {
			*fields = parsed;
			return rest;
		}
	}
	return nullptr;
}

/* Accepts only formats in which day and month are unambiguous. */
static const char *
parse_calendar_date(const char *text, struct date_fields *fields)
{
	size_t digit_count = strspn(text, DIGITS);
	struct bytes formats = digit_count == 8   ? BYTES("Ymd")
	                       : digit_count == 4 ? BYTES("Y-m-d|Y/m/d|Y.m.d")
	                                          : BYTES("d b Y|d-b-Y|b d, Y|b d Y");
	const char *rest = parse_any_format(text, formats, fields);

	/* In 2026-12-01-02:00, the last part could be a time or a UTC offset. */
	return rest && !ascii_is_digit(*rest) && *skip_spaces(rest) != '-' ? rest : nullptr;
}

static const char *
parse_time_of_day(const char *text, struct date_fields *fields)
{
	const char *start = text + (*text == 'T' || *text == 't' || *text == ',');

	if (!ascii_is_digit(*skip_spaces(start)))
		return text;
	const char *rest = parse_any_format(start, BYTES("I:M:S p|I:M p"), fields);

	if (rest)
		return rest;
	rest = parse_any_format(start, BYTES("H:M:S"), fields);
	if (!rest)
		return parse_any_format(start, BYTES("H:M"), fields);
	if ((*rest != '.' && *rest != ',') || !ascii_is_digit(rest[1]))
		return rest;
	rest++;
	for (int64_t unit_us = SECOND_US / 10; ascii_is_digit(*rest); unit_us /= 10)
		fields->fraction_us += unit_us * (*rest++ - '0');
	return rest;
}

static bool
set_syntax_error(const char *text, struct error *err)
{
	size_t digits = strspn(text, DIGITS);

	if (digits > 0 && digits <= 2 && strspn(text + digits, "/.-") > 0)
		return FAIL(err,
		            "\"%s\" is ambiguous: the order of day, month and year is unknown; put "
		            "the four-digit year first, as in 2026-12-01",
		            text);
	return FAIL(err,
	            "\"%s\" is not a time such as 2026-12-01, \"2026-12-01 02:00\" or "
	            "2026-12-01T02:00:00+01:00",
	            text);
}

bool
date_parse(const char *text, int64_t *time_us, bool *has_offset, struct error *err)
{
	AUTO_FREE char *trimmed = memory_copy_string(bytes_trim(bytes_from_string(text)));
	struct date_fields fields = {};
	int64_t offset_us = 0;
	const char *rest = parse_calendar_date(trimmed, &fields);

	if (rest)
		rest = parse_time_of_day(rest, &fields);
	if (!rest)
		return set_syntax_error(trimmed, err);
	rest = skip_spaces(rest);
	if (*rest != '\0' && !date_parse_offset(rest, &offset_us)) {
		if (strspn(rest, LETTERS) == 0)
			return set_syntax_error(trimmed, err);
		return FAIL(err,
		            "\"%s\": a time zone abbreviation is ambiguous; specify a UTC offset, "
		            "such as +01:00",
		            trimmed);
	}
	AUTO_FREE char *rfc3339 =
	    memory_printf("%04d-%02d-%02dT%02d:%02d:%02dZ", fields.year, fields.month, fields.day,
	                  fields.hour, fields.minute, fields.second);

	if (!timestamp_parse_rfc3339(bytes_from_string(rfc3339), time_us))
		return FAIL(err, "\"%s\": the day is out of range for the month", trimmed);
	*time_us += fields.fraction_us - offset_us;
	if (has_offset)
		*has_offset = *rest != '\0';
	return true;
}
