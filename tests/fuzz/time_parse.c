/* Property: every time that the command-line parser accepts round-trips through RFC 3339. */
#include "tests/fuzz/fuzz.h"

#include "audit/commands/system_time_zone.h"
#include "audit/query/time_parse.h"
#include "formats/base/memory.h"

constexpr int64_t NOW_US = 1796115600000000;
/* 9999-12-30, after which an offset can carry a time into a year of five digits. */
constexpr int64_t MAX_TIME_US = 253402128000 * SECOND_US;

static void
fuzz_input(struct bytes input)
{
	AUTO_FREE char *text = memory_copy_string(input);
	[[gnu::cleanup(buffer_free)]] struct buffer formatted = {};
	struct time_zone zone;
	struct error err = {};
	int64_t time_us, reparsed_us;

	REQUIRE(system_time_zone_load(&zone, input.len % 2 == 0 ? "Australia/Lord_Howe" : "-03:30",
	                              &err));
	if (!time_parse(&zone, text, NOW_US, &time_us, &err)) {
		REQUIRE(err.message[0] != '\0');
	} else if (time_us < MAX_TIME_US) {
		time_zone_format_time(&zone, &formatted, time_us, TIME_STYLE_OFFSET);
		REQUIRE(timestamp_parse_rfc3339(buffer_get_bytes(&formatted), &reparsed_us) &&
		        reparsed_us == time_us);
	}
}
