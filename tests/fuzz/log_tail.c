/*
 * Properties: any file gives a result, and a log's last entry is still found, as the named entry,
 * after the ledger has named it.
 */
#include "tests/fuzz/fuzz.h"

#include <sys/mman.h>

#include "capture/checkpoint/log_tail.h"
#include "formats/os/file.h"

static void
fuzz_input(struct bytes input)
{
	[[gnu::cleanup(file_close)]] int fd = memfd_create("log", 0);
	[[gnu::cleanup(head_index_free)]] struct head_index heads = HEAD_INDEX_EMPTY;
	[[gnu::cleanup(log_tail_clear_map)]] struct map tails = MAP_OF(struct log_tail);
	struct stat status;
	struct error err;

	REQUIRE(file_write_all(fd, input));
	REQUIRE(fstat(fd, &status) == 0);
	if (!log_tail_read_file(fd, &status, &heads, &tails, &err))
		return;
	for (const struct log_tail *tail = map_get_first(&tails); tail; tail = map_get_next(tail))
		if (tail->has_last)
			head_index_put(&heads, &tail->last);
	log_tail_clear_map(&tails);
	REQUIRE(log_tail_read_file(fd, &status, &heads, &tails, &err));
	for (const struct head *head = map_get_first(&heads.updates); head;
	     head = map_get_next(head)) {
		const struct log_tail *tail = map_find(&tails, head_get_log_id(head));

		REQUIRE(tail && tail->has_named_entry && tail->last.seq >= head->seq);
	}
}
