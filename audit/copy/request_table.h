/*
 * An open-addressing hash table with 16-byte slots. struct map would use too much memory per call.
 */
#ifndef AUDIT_COPY_REQUEST_TABLE_H
#define AUDIT_COPY_REQUEST_TABLE_H

#include "formats/base/bytes.h"

/* The state of the requests that share an id. */
struct request_slot {
	uint64_t hash; /* 0 in a free slot */
	uint32_t seq;  /* seq, is_call and is_answered describe the latest request */
	bool is_call, is_answered;
	bool is_withheld; /* true if any of the requests is withheld */
};

/* A zero-initialized table is empty. */
struct request_table {
	struct request_slot *slots;
	size_t count, capacity;
};

/*
 * Returns a non-zero hash of `text`, keyed with a random secret so that input cannot force
 * collisions.
 */
uint64_t request_table_hash(struct bytes text);
/* Returns the slot for `hash`, or nullptr. request_table_put() invalidates the pointer. */
struct request_slot *request_table_find(const struct request_table *table, uint64_t hash);
/* Returns the slot for `hash`, which it inserts if necessary. */
struct request_slot *request_table_put(struct request_table *table, uint64_t hash);
/* Frees the slots of `table`, which remains usable. */
void request_table_clear(struct request_table *table);

#endif
