/* Masks a given array of secrets in log entries and responses. */
#ifndef CAPTURE_GATEWAY_MODEL_MASKING_H
#define CAPTURE_GATEWAY_MODEL_MASKING_H

#include "capture/gateway/model/gateway_context.h"

/*
 * Registers `secrets` with the recorder's masker. Call masking_end() before returning to the event
 * loop.
 */
void masking_begin(struct gateway *gateway, const json_t *secrets);
void masking_end(struct gateway *gateway, const json_t *secrets);
/* Returns a copy of `text` with `secrets` masked. The caller frees it. */
char *masking_copy_text(struct gateway *gateway, const json_t *secrets, struct bytes text);
/*
 * Returns `json` if it contains none of `secrets`, and otherwise a masked copy stored in `scratch`.
 */
struct bytes masking_apply_to_json(struct gateway *gateway, const json_t *secrets,
                                   struct bytes json, struct buffer *scratch);
/* Appends an entry of `record` and `body` to the log, with `secrets` masked. */
void masking_append_entry(struct gateway *gateway, const json_t *secrets,
                          const struct record *record, struct bytes body);

#endif
