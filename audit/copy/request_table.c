#include "audit/copy/request_table.h"

#include "formats/base/map.h"
#include "formats/os/huge_pages.h"

/* A power of two, so that every capacity is one. */
constexpr size_t INITIAL_CAPACITY = 64;

uint64_t
request_table_hash(struct bytes text)
{
	uint64_t hash = map_hash_key(text);

	return hash ? hash : 1;
}

static struct request_slot *
probe_slot(const struct request_table *table, uint64_t hash)
{
	size_t mask = table->capacity - 1, index = hash & mask;

	while (table->slots[index].hash != 0 && table->slots[index].hash != hash)
		index = (index + 1) & mask;
	return &table->slots[index];
}

struct request_slot *
request_table_find(const struct request_table *table, uint64_t hash)
{
	struct request_slot *slot = table->count > 0 ? probe_slot(table, hash) : nullptr;

	return slot && slot->hash != 0 ? slot : nullptr;
}

static void
grow_table(struct request_table *table)
{
	struct request_table old = *table;

	table->capacity = old.capacity > 0 ? 2 * old.capacity : INITIAL_CAPACITY;
	table->slots = memory_calloc(table->capacity * sizeof(struct request_slot));
	/*
	 * Slots are accessed randomly, so each small page would cost a page fault and a TLB miss.
	 */
	memory_advise_huge_pages(table->slots, table->capacity * sizeof(struct request_slot));
	for (size_t i = 0; i < old.capacity; i++)
		if (old.slots[i].hash != 0)
			*probe_slot(table, old.slots[i].hash) = old.slots[i];
	free(old.slots);
}

struct request_slot *
request_table_put(struct request_table *table, uint64_t hash)
{
	if (table->count >= table->capacity / 4 * 3)
		grow_table(table);
	struct request_slot *slot = probe_slot(table, hash);

	table->count += slot->hash == 0;
	slot->hash = hash;
	return slot;
}

void
request_table_clear(struct request_table *table)
{
	free(table->slots);
	*table = (struct request_table){};
}
