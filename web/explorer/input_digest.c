#include "web/explorer/input_digest.h"

#include "web/explorer/entry_reference.h"

static void
on_receipt(struct sink *sink, const struct receipt *receipt)
{
	struct input_digest *digest = (struct input_digest *)sink;
	struct receipt_reference reference = receipt_reference_create(receipt);

	hasher_update(&digest->hasher, (struct bytes){(const char *)&reference, sizeof(reference)});
	digest->receipt_count++;
}

static void
on_end(struct sink *sink, const struct summary *)
{
	struct input_digest *digest = (struct input_digest *)sink;

	digest->result = hasher_finish(&digest->hasher);
}

void
input_digest_init(struct input_digest *digest, struct sink *next)
{
	*digest =
	    (struct input_digest){.sink = {.receipt = on_receipt, .end = on_end, .next = next}};
	hasher_init(&digest->hasher);
}
