/* Replaces credentials with "[masked]" in a copy of a message. All other bytes are preserved. */
#ifndef CAPTURE_RECORDER_MASKER_H
#define CAPTURE_RECORDER_MASKER_H

#include "formats/base/buffer.h"

enum masking_mode {
	MASK_RECOGNISED, /* registered secrets, and those detected by name or pattern */
	MASK_KNOWN_ONLY, /* only registered secrets */
};

struct masker;

struct masker *masker_new(enum masking_mode mode);
void masker_free(struct masker *masker);

/*
 * Registers a copy of `secret` with its JSON, HTML, percent and base64 encodings. For "Bearer X"
 * and similar schemes it also registers X, and for "Basic X" the decoded password. A `secret` under
 * 4 bytes is ignored, because it would match by chance. Registrations are reference-counted.
 */
void masker_add_secret(struct masker *masker, struct bytes secret);
/* Releases one registration of `secret` made by masker_add_secret(). */
void masker_remove_secret(struct masker *masker, struct bytes secret);
/* Registers the secrets in `pair`, an environment variable in the form NAME=VALUE. */
void masker_add_variable(struct masker *masker, struct bytes pair);
/* Registers the secrets in a server's `argv` (may be nullptr), unless in MASK_KNOWN_ONLY mode. */
void masker_add_command(struct masker *masker, char *const *argv);
/* Returns true if credential_classify_name() gives `name` any kind but CREDENTIAL_NONE. */
bool masker_is_credential_name(struct bytes name);

/*
 * Masks the JSON-RPC `message`, preserving its class and the members that pair it with a call.
 * Returns the number of masked values, and appends the masked copy to `out` only if that is not 0.
 */
size_t masker_mask_message(struct masker *masker, struct bytes message, struct buffer *out);
/*
 * Masks plain `text`. Returns the number of masked values, and appends the masked copy to `out`
 * only if that is not 0.
 */
size_t masker_mask_text(struct masker *masker, struct bytes text, struct buffer *out);
/*
 * Masks only registered secrets in `message`, for a copy that is forwarded to a client. Returns the
 * number of masked values, and appends the masked copy to `out` only if that is not 0.
 */
size_t masker_mask_known_secrets(struct masker *masker, struct bytes message, struct buffer *out);

#endif
