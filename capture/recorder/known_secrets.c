#include "capture/recorder/known_secrets.h"

#include <sodium.h>

#include "formats/base/memory.h"

/* Values are hashed by their first four bytes, so the search time is independent of their count. */
constexpr unsigned BUCKET_BITS = 12;

struct secret_node {
	struct secret_node *next;
	size_t ref_count, len;
	char text[];
};

struct known_secrets {
	struct secret_node *buckets[1 << BUCKET_BITS];
	size_t count;
};

struct known_secrets *
known_secrets_new(void)
{
	return memory_calloc(sizeof(struct known_secrets));
}

static void
remove_node(struct known_secrets *secrets, struct secret_node **link)
{
	struct secret_node *node = *link;

	*link = node->next;
	sodium_memzero(node->text, node->len);
	free(node);
	secrets->count--;
}

void
known_secrets_free(struct known_secrets *secrets)
{
	for (size_t i = 0; secrets->count > 0; i++)
		while (secrets->buckets[i])
			remove_node(secrets, &secrets->buckets[i]);
	free(secrets);
}

bool
known_secrets_is_empty(const struct known_secrets *secrets)
{
	return secrets->count == 0;
}

static size_t
get_bucket_index(const char *start)
{
	uint32_t word;

	memcpy(&word, start, sizeof(word));
	return (word * UINT32_C(2654435761)) >> (32 - BUCKET_BITS);
}

void
known_secrets_update(struct known_secrets *secrets, struct bytes value, int ref_delta)
{
	if (value.len < SECRET_MIN_BYTES)
		return;
	struct secret_node **link = &secrets->buckets[get_bucket_index(value.ptr)];
	while (*link && !bytes_equal((struct bytes){(*link)->text, (*link)->len}, value))
		link = &(*link)->next;

	if (ref_delta < 0) {
		if (*link && --(*link)->ref_count == 0)
			remove_node(secrets, link);
		return;
	}
	if (!*link) {
		*link = memory_calloc(sizeof(**link) + value.len);
		(*link)->len = value.len;
		memcpy((*link)->text, value.ptr, value.len);
		secrets->count++;
	}
	(*link)->ref_count++;
}

void
known_secrets_find(const struct known_secrets *secrets, struct bytes text, const char *origin,
                   struct secret_ranges *ranges)
{
	size_t base_offset = (size_t)(text.ptr - origin), first_index = ranges->count;

	if (secrets->count == 0)
		return;
	for (size_t offset = 0; offset + SECRET_MIN_BYTES <= text.len; offset++) {
		for (const struct secret_node *node =
		         secrets->buckets[get_bucket_index(text.ptr + offset)];
		     node; node = node->next) {
			if (node->text[0] != text.ptr[offset] || node->len > text.len - offset ||
			    memcmp(text.ptr + offset, node->text, node->len) != 0)
				continue;
			struct secret_range next = {.start = base_offset + offset,
			                            .end = base_offset + offset + node->len};
			struct secret_range *last = ranges->count > first_index
			                                ? &ranges->items[ranges->count - 1]
			                                : nullptr;

			if (!last || last->end <= next.start)
				*LIST_APPEND(ranges) = next;
			else if (last->end < next.end)
				last->end = next.end;
		}
	}
}
