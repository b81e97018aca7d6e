#include "capture/gateway/model/masking.h"

#include "formats/json/span.h"

static void
update_masker(struct masker *masker, const json_t *secrets,
              void (*update)(struct masker *, struct bytes))
{
	for (size_t i = 0; i < json_array_size(secrets); i++)
		update(masker, jansson_get_bytes(json_array_get(secrets, i)));
}

void
masking_begin(struct gateway *gateway, const json_t *secrets)
{
	update_masker(recorder_get_masker(gateway->recorder), secrets, masker_add_secret);
}

void
masking_end(struct gateway *gateway, const json_t *secrets)
{
	update_masker(recorder_get_masker(gateway->recorder), secrets, masker_remove_secret);
}

char *
masking_copy_text(struct gateway *gateway, const json_t *secrets, struct bytes text)
{
	struct buffer masked = {};

	masking_begin(gateway, secrets);
	if (masker_mask_text(recorder_get_masker(gateway->recorder), text, &masked) == 0)
		buffer_append(&masked, text);
	masking_end(gateway, secrets);
	return buffer_get_string(&masked);
}

struct bytes
masking_apply_to_json(struct gateway *gateway, const json_t *secrets, struct bytes json,
                      struct buffer *scratch)
{
	[[gnu::cleanup(buffer_free)]] struct buffer wrapped = {};
	struct span root;

	if (json_array_size(secrets) == 0)
		return json;
	/* Wrap `json` in an array so that the masker exempts no member as a JSON-RPC envelope. */
	buffer_append_char(&wrapped, '[');
	buffer_append(&wrapped, json);
	buffer_append_char(&wrapped, ']');
	/*
	 * At the maximum depth the wrapped text is invalid. Mask `json` itself then, so that
	 * escapes are still decoded.
	 */
	size_t bracket_len = span_parse(buffer_get_bytes(&wrapped), &root, nullptr) ? 1 : 0;

	scratch->len = 0;
	update_masker(gateway->masker, secrets, masker_add_secret);
	size_t count =
	    masker_mask_known_secrets(gateway->masker, bracket_len ? root.raw : json, scratch);
	update_masker(gateway->masker, secrets, masker_remove_secret);
	return count > 0
	           ? (struct bytes){scratch->ptr + bracket_len, scratch->len - 2 * bracket_len}
	           : json;
}

void
masking_append_entry(struct gateway *gateway, const json_t *secrets, const struct record *record,
                     struct bytes body)
{
	masking_begin(gateway, secrets);
	recorder_append_entry(gateway->recorder, record, body, nullptr);
	masking_end(gateway, secrets);
}
