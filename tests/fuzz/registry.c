/* Parses the input as a registry row, a search query and an OAuth challenge. */
#include "tests/fuzz/fuzz.h"

#include "capture/catalogue/entry.h"
#include "capture/catalogue/registry_row.h"
#include "capture/catalogue/search_terms.h"
#include "capture/oauth/challenge.h"

static void
check_printable(json_t *entry)
{
	const char *member;
	json_t *value;

	json_object_foreach (entry, member, value) {
		struct bytes text = jansson_get_bytes(value);

		for (size_t i = 0; i < text.len; i++)
			REQUIRE((uint8_t)text.ptr[i] >= ' ');
	}
}

static void
fuzz_input(struct bytes input)
{
	AUTO_FREE char *text = memory_copy_string(input);
	[[gnu::cleanup(buffer_free)]] struct buffer match = {};
	struct registry_row row;
	struct span json;

	free(challenge_get_parameter(text, "scope"));
	search_terms_build_expression(text, &match);
	REQUIRE(match.ptr[0] == '"');
	if (span_parse(input, &json, nullptr) && registry_row_parse(json, &row)) {
		if (json_object_get(row.entry, "url"))
			entry_add_derived_members(row.entry);
		check_printable(row.entry);
		json_decref(row.entry);
	}
}
