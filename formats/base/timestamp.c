#include "formats/base/timestamp.h"

constexpr int DATE_TIME_LEN = 19; /* 2027-01-02T12:00:00 */

/* Returns the value of the first `count` characters of `text`, or -1 if any is not a digit. */
static int
parse_digits(const char *text, int count)
{
	int value = 0;
	bool is_invalid = false;

	for (int i = 0; i < count; i++) {
		is_invalid |= (unsigned)(text[i] - '0') > 9;
		value = value * 10 + (text[i] & 15);
	}
	return is_invalid ? -1 : value;
}

/* Not timegm(): it takes a process-wide lock, on which the verifier's threads would contend. */
static bool
compute_epoch_days(int year, int month, int day, int64_t *days)
{
	static const int days_before_month[] = {0,   31,  59,  90,  120, 151, 181,
	                                        212, 243, 273, 304, 334, 365};
	bool is_leap_year = year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);

	if (year < 0 || month < 1 || month > 12 || day < 1 ||
	    day > days_before_month[month] - days_before_month[month - 1] +
	              (is_leap_year && month == 2))
		return false;
	int leap_years_before = (year + 3) / 4 - (year + 99) / 100 + (year + 399) / 400;

	*days = year * 365 + leap_years_before + days_before_month[month - 1] +
	        (is_leap_year && month > 2) + day - 1 - 719528;
	return true;
}

/* Parses DATE_TIME_LEN bytes of `text`. The caller checks the date-time separator, text[10]. */
static bool
parse_date_time(const char *text, int max_second, int64_t *time_us)
{
	int hour = parse_digits(text + 11, 2), minute = parse_digits(text + 14, 2),
	    second = parse_digits(text + 17, 2);
	int64_t days;

	if (text[4] != '-' || text[7] != '-' || text[13] != ':' || text[16] != ':' || hour < 0 ||
	    hour > 23 || minute < 0 || minute > 59 || second < 0 || second > max_second ||
	    !compute_epoch_days(parse_digits(text, 4), parse_digits(text + 5, 2),
	                        parse_digits(text + 8, 2), &days))
		return false;
	*time_us = days * DAY_US + (hour * 3600 + minute * 60 + second) * SECOND_US;
	return true;
}

bool
timestamp_parse_record(struct bytes text, int64_t *time_us)
{
	if (text.len != TIMESTAMP_LEN || text.ptr[10] != 'T' || text.ptr[DATE_TIME_LEN] != '.' ||
	    text.ptr[TIMESTAMP_LEN - 1] != 'Z' || !parse_date_time(text.ptr, 59, time_us))
		return false;
	int fraction_us = parse_digits(text.ptr + DATE_TIME_LEN + 1, 6);

	*time_us += fraction_us;
	return fraction_us >= 0;
}

static bool
apply_offset(struct bytes zone, int64_t *time_us)
{
	if (bytes_equal_string(zone, "Z") || bytes_equal_string(zone, "z"))
		return true;
	if (zone.len != 6 || (zone.ptr[0] != '+' && zone.ptr[0] != '-') || zone.ptr[3] != ':')
		return false;
	int hours = parse_digits(zone.ptr + 1, 2), minutes = parse_digits(zone.ptr + 4, 2);

	*time_us += (zone.ptr[0] == '+' ? -60 : 60) * SECOND_US * (hours * 60 + minutes);
	return hours >= 0 && hours < 24 && minutes >= 0 && minutes < 60;
}

bool
timestamp_parse_rfc3339(struct bytes text, int64_t *time_us)
{
	size_t offset = DATE_TIME_LEN;

	if (text.len <= offset || !memchr("Tt ", text.ptr[10], 3) ||
	    !parse_date_time(text.ptr, 60, time_us))
		return false;
	if (text.ptr[offset] == '.') {
		int64_t unit_us = SECOND_US;

		for (offset++; offset < text.len && parse_digits(text.ptr + offset, 1) >= 0;
		     offset++) {
			unit_us /= 10;
			*time_us += unit_us * (text.ptr[offset] - '0');
		}
		if (offset == DATE_TIME_LEN + 1)
			return false;
	}
	return apply_offset(bytes_skip(text, offset), time_us);
}

/* Not snprintf(): it takes about 1 µs for a timestamp, and every entry has one. */
static void
write_digits(char *text, int count, int64_t value)
{
	for (; count > 0; value /= 10)
		text[--count] = (char)('0' + (uint64_t)value % 10);
}

struct date {
	int64_t year, month, day;
};

/*
 * Counts from 1 March of the year -400, so that the day count is positive and each leap day is the
 * last day of its year. 400 years have 146097 days, 4 years 1461, and March to July 153.
 */
static struct date
compute_date(int64_t epoch_days)
{
	int64_t days = epoch_days + 719468 + 146097;
	int64_t century = (4 * days + 3) / 146097, day_of_century = (4 * days + 3) % 146097 / 4;
	int64_t year = century * 100 + (4 * day_of_century + 3) / 1461 - 400;
	int64_t day_of_year = (4 * day_of_century + 3) % 1461 / 4;
	int64_t months_since_march = (5 * day_of_year + 2) / 153;

	return (struct date){year + (months_since_march >= 10), (months_since_march + 2) % 12 + 1,
	                     (5 * day_of_year + 2) % 153 / 5 + 1};
}

struct timestamp_text
timestamp_format(int64_t time_us)
{
	int64_t time_of_day_us = (time_us % DAY_US + DAY_US) % DAY_US;
	int64_t seconds = time_of_day_us / SECOND_US;
	struct date date = compute_date((time_us - time_of_day_us) / DAY_US);
	struct timestamp_text out = {"YYYY-MM-DDThh:mm:ss.ffffffZ"};

	write_digits(out.text, 4, date.year);
	write_digits(out.text + 5, 2, date.month);
	write_digits(out.text + 8, 2, date.day);
	write_digits(out.text + 11, 2, seconds / 3600);
	write_digits(out.text + 14, 2, seconds / 60 % 60);
	write_digits(out.text + 17, 2, seconds % 60);
	write_digits(out.text + 20, 6, time_of_day_us % SECOND_US);
	return out;
}
