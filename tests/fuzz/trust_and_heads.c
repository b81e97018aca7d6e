/* Parses the input as a trust file and as a heads file. */
#include "tests/fuzz/fuzz.h"

#include "formats/evidence/heads.h"
#include "formats/keys/trust_file.h"

static void
check_heads_round_trip(const struct heads *heads)
{
	[[gnu::cleanup(buffer_free)]] struct buffer text = {};
	struct heads reparsed = {};

	heads_write_array(&text, heads);
	REQUIRE(heads_read_array(&reparsed, buffer_get_bytes(&text)) &&
	        reparsed.count == heads->count);
	for (size_t i = 0; i < reparsed.count; i++)
		REQUIRE(reparsed.items[i].seq == heads->items[i].seq);
	free(reparsed.items);
}

static void
fuzz_input(struct bytes input)
{
	struct trust_store trust = {};
	struct heads heads = {};
	struct error err = {};

	REQUIRE(trust_file_parse(&trust, input, &err) ? trust.count > 0 : err.message[0] != '\0');
	if (heads_parse(&heads, input, &err))
		check_heads_round_trip(&heads);
	trust_store_free(&trust);
	free(heads.items);
}
