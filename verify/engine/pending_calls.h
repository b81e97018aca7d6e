/* The calls of a log that have no outcome yet. */
#ifndef VERIFY_ENGINE_PENDING_CALLS_H
#define VERIFY_ENGINE_PENDING_CALLS_H

#include "formats/base/map.h"
#include "verify/rules/checked_entry.h"

/* More than most clients have in flight. At this count the borrowed calls are copied. */
constexpr size_t BORROWED_CALLS_MAX = 128;

/* Most outcomes are in the same work unit as their call, so a call is copied only later. */
struct pending_calls {
	const struct checked_entry *borrowed[BORROWED_CALLS_MAX];
	size_t borrowed_count;
	struct map copied; /* by seq; all older than the borrowed ones */
};

void pending_calls_init(struct pending_calls *pending);
size_t pending_calls_get_count(const struct pending_calls *pending);
/*
 * Borrows `call` until it is removed, or until pending_calls_copy_borrowed(). No pending call may
 * have the same seq.
 */
void pending_calls_add(struct pending_calls *pending, const struct checked_entry *call);
/* Returns the pending call with `seq`, or nullptr. */
const struct checked_entry *pending_calls_find(const struct pending_calls *pending, uint64_t seq);
/* Returns the pending call that was added first, or nullptr. */
const struct checked_entry *pending_calls_get_oldest(const struct pending_calls *pending);
void pending_calls_remove(struct pending_calls *pending, const struct checked_entry *call);
/* Replaces each borrowed call with a copy that has no content. */
void pending_calls_copy_borrowed(struct pending_calls *pending);
void pending_calls_clear(struct pending_calls *pending);

#endif
