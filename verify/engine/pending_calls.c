#include "verify/engine/pending_calls.h"

struct copied_call {
	struct checked_entry call;
	struct arena arena;
};

static struct bytes
make_seq_key(const uint64_t *seq)
{
	return (struct bytes){(const char *)seq, sizeof(*seq)};
}

void
pending_calls_init(struct pending_calls *pending)
{
	pending->borrowed_count = 0;
	pending->copied = MAP_OF(struct copied_call);
}

size_t
pending_calls_get_count(const struct pending_calls *pending)
{
	return pending->borrowed_count + pending->copied.count;
}

void
pending_calls_copy_borrowed(struct pending_calls *pending)
{
	for (size_t i = 0; i < pending->borrowed_count; i++) {
		const struct checked_entry *call = pending->borrowed[i];
		struct copied_call *copy =
		    map_put(&pending->copied, make_seq_key(&call->entry.record.seq), nullptr);

		checked_entry_copy(&copy->call, call, false, &copy->arena);
	}
	pending->borrowed_count = 0;
}

void
pending_calls_add(struct pending_calls *pending, const struct checked_entry *call)
{
	if (pending->borrowed_count == BORROWED_CALLS_MAX)
		pending_calls_copy_borrowed(pending);
	pending->borrowed[pending->borrowed_count++] = call;
}

const struct checked_entry *
pending_calls_find(const struct pending_calls *pending, uint64_t seq)
{
	for (size_t i = 0; i < pending->borrowed_count; i++)
		if (pending->borrowed[i]->entry.record.seq == seq)
			return pending->borrowed[i];
	return map_find(&pending->copied, make_seq_key(&seq));
}

const struct checked_entry *
pending_calls_get_oldest(const struct pending_calls *pending)
{
	if (pending->copied.count > 0)
		return map_get_first(&pending->copied);
	return pending->borrowed_count > 0 ? pending->borrowed[0] : nullptr;
}

void
pending_calls_remove(struct pending_calls *pending, const struct checked_entry *call)
{
	for (size_t i = 0; i < pending->borrowed_count; i++) {
		if (pending->borrowed[i] != call)
			continue;
		for (pending->borrowed_count--; i < pending->borrowed_count; i++)
			pending->borrowed[i] = pending->borrowed[i + 1];
		return;
	}
	struct copied_call *copy =
	    map_find(&pending->copied, make_seq_key(&call->entry.record.seq));

	arena_free(&copy->arena);
	map_remove(&pending->copied, copy);
}

void
pending_calls_clear(struct pending_calls *pending)
{
	for (struct copied_call *copy = map_get_first(&pending->copied); copy;
	     copy = map_get_next(copy))
		arena_free(&copy->arena);
	map_clear(&pending->copied);
	pending->borrowed_count = 0;
}
