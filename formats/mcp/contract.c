#include "formats/mcp/contract.h"

#include "formats/json/canonical.h"

static struct digest
compute_digest_without_metadata(struct bytes canonical)
{
	struct scanner members = span_iterate((struct span){canonical, SPAN_OBJECT, false});
	struct span name, value;
	struct hasher hasher;
	bool is_first = true;

	hasher_init(&hasher);
	hasher_update(&hasher, BYTES("{"));
	while (span_next_member(&members, &name, &value)) {
		if (span_equals_string(name, "_meta") || span_equals_string(name, "icons"))
			continue;
		if (!is_first)
			hasher_update(&hasher, BYTES(","));
		hasher_update(&hasher,
		              bytes_from_range(name.raw.ptr, value.raw.ptr + value.raw.len));
		is_first = false;
	}
	hasher_update(&hasher, BYTES("}"));
	return hasher_finish(&hasher);
}

struct digest
contract_compute_digest(struct bytes descriptor)
{
	[[gnu::cleanup(buffer_free)]] struct buffer canonical = {};
	struct scanner scanner = scanner_create(descriptor);

	if (canonical_append_value(&canonical, &scanner, NUMBERS_EXACT) ||
	    !scanner_finish(&scanner))
		return digest_compute(descriptor);
	if (canonical.ptr[0] == '{')
		return compute_digest_without_metadata(buffer_get_bytes(&canonical));
	return digest_compute(buffer_get_bytes(&canonical));
}
