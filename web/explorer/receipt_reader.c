#include "web/explorer/receipt_reader.h"

#include <inttypes.h>

#include "verify/engine/check.h"
#include "verify/engine/split.h"

/* The trust status of an entry comes from its reference, and no ledger is checked. */
static const struct engine_options parsing_options = {.trust = &(const struct trust_store){}};

struct entry_search {
	const struct entry_reference *reference;
	struct checked_entry *found;
};

struct receipt_reader {
	struct bytes source;
	struct entry_search searches[2];
	struct arena *arena;
	uint64_t skipped_line_count;
	uint64_t next_line; /* of the next chunk of the current file */
};

static bool
is_pending(const struct entry_search *search)
{
	return search->reference->line > 0 && !search->found;
}

static uint64_t
count_newlines(struct bytes text)
{
	uint64_t count = 0;
	size_t i = 0;

	for (; i + SIMD_LANES <= text.len; i += SIMD_LANES)
		count +=
		    (unsigned)__builtin_popcountll(simd_to_mask(simd_load(text.ptr + i) == '\n'));
	for (; i < text.len; i++)
		count += text.ptr[i] == '\n';
	return count;
}

/*
 * Sets first_lines[i] to the first line of chunk i of `unit` if it may contain a pending entry.
 * Returns true if any chunk may.
 */
static bool
find_candidate_chunks(struct receipt_reader *reader, const struct work_unit *unit,
                      uint64_t *first_lines)
{
	bool has_candidate = false;

	for (size_t i = 0; i < unit->chunks.count; i++) {
		const struct file_chunk *chunk = &unit->chunks.items[i];

		if (chunk->type != CHUNK_TEXT || !bytes_equal(chunk->file.name, reader->source))
			continue;
		uint64_t first_line =
		    chunk->is_first ? reader->skipped_line_count + 1 : reader->next_line;

		reader->next_line =
		    first_line +
		    count_newlines((struct bytes){unit->text.ptr + chunk->offset, chunk->len});
		for (size_t j = 0; j < COUNT_OF(reader->searches); j++) {
			uint64_t line = reader->searches[j].reference->line;

			if (is_pending(&reader->searches[j]) && line >= first_line &&
			    line <= reader->next_line)
				first_lines[i] = first_line;
		}
		has_candidate = has_candidate || first_lines[i] > 0;
	}
	return has_candidate;
}

static void
match_entry(struct receipt_reader *reader, const struct checked_entry *checked, uint64_t line)
{
	for (size_t i = 0; i < COUNT_OF(reader->searches); i++) {
		struct entry_search *search = &reader->searches[i];

		if (!is_pending(search) || line != search->reference->line ||
		    !entry_reference_matches(search->reference, checked))
			continue;
		search->found = arena_alloc(reader->arena, sizeof(*search->found));
		checked_entry_copy(search->found, checked, true, reader->arena);
		search->found->line = line;
		search->found->integrity = search->reference->integrity;
		search->found->trust_status = search->reference->trust_status;
	}
}

static void
search_unit(struct receipt_reader *reader, struct work_unit *unit)
{
	AUTO_FREE uint64_t *first_lines =
	    memory_calloc((unit->chunks.count + 1) * sizeof(*first_lines));
	size_t entry_index = 0;

	if (!find_candidate_chunks(reader, unit, first_lines))
		return;
	check_work_unit(unit, &parsing_options);
	for (size_t i = 0; i < unit->chunks.count; i++) {
		for (; entry_index < unit->chunks.items[i].entries_end; entry_index++) {
			const struct checked_entry *checked =
			    &unit->entries.items[entry_index].checked;

			if (first_lines[i] > 0)
				match_entry(reader, checked, first_lines[i] + checked->line);
		}
	}
}

bool
receipt_reader_read(const struct source_options *input, struct bytes source,
                    uint64_t skipped_line_count, const struct receipt_reference *reference,
                    struct sink *progress_sink, struct arena *arena, struct owned_receipt *out,
                    struct error *err)
{
	[[gnu::cleanup(ledger_scanner_free)]] struct ledger_scanner ledger_scanner = {};

	ledger_scanner_init(&ledger_scanner, &parsing_options);
	[[gnu::cleanup(splitter_free)]] struct splitter splitter =
	    splitter_open(input, &ledger_scanner);
	[[gnu::cleanup(work_unit_free)]] struct work_unit unit = {};
	struct receipt_reader reader = {
	    .source = source,
	    .skipped_line_count = skipped_line_count,
	    .searches = {{.reference = &reference->call}, {.reference = &reference->outcome}},
	    .arena = arena};
	struct entry_search *call = &reader.searches[0], *outcome = &reader.searches[1];

	for (bool has_more = true; is_pending(call) || is_pending(outcome);
	     work_unit_reset(&unit)) {
		if (!has_more)
			return FAIL(err,
			            "%.*s: the entry on line %" PRIu64
			            " has changed since it was verified; open the evidence again",
			            BYTES_ARG(source),
			            (uint64_t)(is_pending(call) ? call : outcome)->reference->line);
		has_more = splitter_fill_unit(&splitter, &unit);
		search_unit(&reader, &unit);
		SINKS_CALL(progress_sink, progress, unit.input_bytes);
	}
	*out = (struct owned_receipt){.receipt = {.call = call->found, .outcome = outcome->found},
	                              .call = call->found,
	                              .outcome = outcome->found};
	owned_receipt_fails_standalone(out);
	return true;
}
