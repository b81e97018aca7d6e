/* Reads the input as a ledger: line by line, and through the verifier's engine. */
#include "tests/fuzz/fuzz.h"

#include "formats/ledger/ledger.h"
#include "formats/source/memory_source.h"
#include "tests/fuzz/ledger_policy.h"
#include "verify/engine/engine.h"

/* 2026-12-05T00:00:00Z, the time of the seeds' last checkpoint. */
constexpr int64_t NOW_US = 1'796'428'800 * SECOND_US;

/* Each item has one encoding, so writing it must reproduce its line. */
static void
check_round_trip(const struct ledger_reader *reader, const struct ledger_item *item)
{
	[[gnu::cleanup(buffer_free)]] struct buffer line = {};

	if (item->type == LEDGER_ITEM_HEADER)
		ledger_write_header(&line, bytes_from_string(reader->origin));
	else if (item->type == LEDGER_ITEM_SKIP)
		ledger_write_skip(&line, &reader->tree);
	else if (item->type == LEDGER_ITEM_HEAD)
		ledger_write_head(&line, &item->head);
	else if (item->type == LEDGER_ITEM_CHECKPOINT)
		ledger_write_checkpoint(&line, &item->checkpoint);
	else
		return;
	REQUIRE(bytes_equal((struct bytes){line.ptr, line.len - 1}, item->line));
}

/* The fuzzer cannot sign, so only a tree of the seeds that has no heads can pass without logs. */
static void
on_end(struct sink *, const struct summary *summary)
{
	const struct ledger_summary *ledger = &summary->witnessing.ledgers[0];

	REQUIRE(summary->witnessing.is_proved == (summary->exit_status == STATUS_PASSED));
	REQUIRE(ledger->to_us <= NOW_US);
	if (summary->witnessing.is_proved)
		REQUIRE(ledger->checkpoint_count > 0 && ledger->end.size == 0);
}

static void
verify_ledger(struct bytes input)
{
	char name[] = "input", *paths[] = {name};
	struct witness_policy policy = {};
	struct error err;

	REQUIRE(witness_policy_parse(&policy, BYTES(SEED_POLICY), &err));
	engine_run(
	    &(struct engine_options){
	        .input =
	            {.open = source_open_memory, .paths = paths, .path_count = 1, .memory = input},
	        .trust = &(struct trust_store){},
	        .witnessing = {.policy = &policy, .now_us = NOW_US, .max_delay_us = DAY_US}},
	    &(struct sink){.end = on_end});
	witness_policy_free(&policy);
}

static void
fuzz_input(struct bytes input)
{
	struct ledger_reader reader = {};
	struct ledger_item item;
	struct error err;

	for (struct bytes rest = input, line; bytes_split(&rest, '\n', &line);)
		if (ledger_read_line(&reader, line, &item, &err) == LEDGER_STATUS_OK)
			check_round_trip(&reader, &item);
	verify_ledger(input);
}
