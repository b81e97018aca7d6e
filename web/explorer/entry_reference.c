#include "web/explorer/entry_reference.h"

static_assert(sizeof(struct entry_reference) == DIGEST_HEX_LEN / 2 + sizeof(uint64_t));

static struct entry_reference
create_entry_reference(const struct checked_entry *checked)
{
	if (!checked)
		return (struct entry_reference){};
	struct entry_reference reference = {.line = checked->line & (UINT64_MAX >> 8),
	                                    .is_withheld = checked->is_withheld,
	                                    .content_differs = checked->content_differs,
	                                    .integrity = checked->integrity & 7u,
	                                    .trust_status = checked->trust_status & 7u};

	hex_decode(reference.hash, digest_get_hex(&checked->hash));
	return reference;
}

struct receipt_reference
receipt_reference_create(const struct receipt *receipt)
{
	return (struct receipt_reference){create_entry_reference(receipt->call),
	                                  create_entry_reference(receipt->outcome)};
}

uint64_t
receipt_reference_get_line(const struct receipt_reference *reference)
{
	return reference->call.line > 0 ? reference->call.line : reference->outcome.line;
}

bool
entry_reference_matches(const struct entry_reference *reference,
                        const struct checked_entry *checked)
{
	struct entry_reference actual = create_entry_reference(checked);

	return memcmp(actual.hash, reference->hash, sizeof(actual.hash)) == 0 &&
	       actual.is_withheld == reference->is_withheld &&
	       actual.content_differs == reference->content_differs;
}

static void
append_hex(struct buffer *out, const void *data, size_t len)
{
	hex_encode(buffer_reserve(out, 2 * len), data, len);
	out->len += 2 * len;
}

void
receipt_reference_encode(struct buffer *out, const struct receipt_reference *reference,
                         struct bytes source)
{
	append_hex(out, reference, sizeof(*reference));
	append_hex(out, source.ptr, source.len);
}

static bool
is_valid_reference(const struct receipt_reference *reference)
{
	return receipt_reference_get_line(reference) > 0 &&
	       reference->call.trust_status <= KEY_TRUSTED &&
	       reference->outcome.trust_status <= KEY_TRUSTED;
}

bool
receipt_reference_decode(struct bytes locator, struct receipt_reference *reference,
                         struct buffer *source, struct error *err)
{
	constexpr size_t reference_hex_len = 2 * sizeof(*reference);

	if (locator.len <= reference_hex_len || !hex_is_valid(locator, locator.len / 2 * 2))
		return FAIL(err, "the receipt locator is truncated or is not hex");
	struct bytes source_hex = bytes_skip(locator, reference_hex_len);

	hex_decode((uint8_t *)reference, (struct bytes){locator.ptr, reference_hex_len});
	hex_decode((uint8_t *)buffer_reserve(source, source_hex.len / 2), source_hex);
	source->len += source_hex.len / 2;
	return is_valid_reference(reference) ||
	       FAIL(err, "the receipt locator has no line or an unknown trust status");
}
