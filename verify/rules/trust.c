#include "verify/rules/trust.h"

#include "formats/base/digest.h"

static int
compare_trusted_keys(const void *a, const void *b)
{
	const struct trusted_key *left = a, *right = b;
	int order = memcmp(left->key.bytes, right->key.bytes, PUBLIC_KEY_BYTES);

	return order != 0
	           ? order
	           : bytes_compare(bytes_from_string(left->name), bytes_from_string(right->name));
}

void
trust_sort_keys(struct trust_store *trust)
{
	if (trust->count > 1)
		qsort(trust->items, trust->count, sizeof(*trust->items), compare_trusted_keys);
}

struct key_entries
trust_find_key(const struct trust_store *trust, struct bytes key_hex)
{
	uint8_t key[PUBLIC_KEY_BYTES];
	size_t first = 0, end = trust->count;

	hex_decode(key, key_hex);
	while (first < end) {
		size_t middle = first + (end - first) / 2;

		if (memcmp(trust->items[middle].key.bytes, key, sizeof(key)) < 0)
			first = middle + 1;
		else
			end = middle;
	}
	while (end < trust->count && memcmp(trust->items[end].key.bytes, key, sizeof(key)) == 0)
		end++;
	return (struct key_entries){end > first ? trust->items + first : nullptr, end - first};
}

enum trust_status
key_entries_get_status(struct key_entries entries, int64_t time_us)
{
	enum trust_status trust_status = entries.count > 0 ? KEY_OUTSIDE_VALIDITY : KEY_UNKNOWN;

	for (size_t i = 0; i < entries.count; i++) {
		const struct trusted_key *entry = &entries.items[i];

		/* Revocation applies to all times, because a stolen key can sign any timestamp. */
		if (entry->revoked)
			return KEY_REVOKED;
		if (entry->not_before_us <= time_us && time_us <= entry->not_after_us)
			trust_status = KEY_TRUSTED;
	}
	return trust_status;
}

const char *
key_entries_get_name(struct key_entries entries)
{
	return entries.count > 0 ? entries.items[entries.count - 1].name : nullptr;
}

const char *
trust_status_get_description(enum trust_status trust_status)
{
	static const char *const descriptions[] = {
	    [KEY_UNKNOWN] = "is not among your trusted keys",
	    [KEY_REVOKED] = "your trust file marks as revoked",
	    [KEY_OUTSIDE_VALIDITY] = "was outside its validity period at that time",
	    [KEY_TRUSTED] = "you trust",
	};

	return descriptions[trust_status];
}
