/* A reference-counted set of registered secret values, and the search for them in plain text. */
#ifndef CAPTURE_RECORDER_KNOWN_SECRETS_H
#define CAPTURE_RECORDER_KNOWN_SECRETS_H

#include "capture/recorder/secret_ranges.h"

/* Minimum length of a registered value. A shorter one would match by chance. */
constexpr int SECRET_MIN_BYTES = 4;

struct known_secrets;

struct known_secrets *known_secrets_new(void);
void known_secrets_free(struct known_secrets *secrets);
bool known_secrets_is_empty(const struct known_secrets *secrets);
/* Adds `ref_delta`, +1 or -1, to the reference count of `value`. */
void known_secrets_update(struct known_secrets *secrets, struct bytes value, int ref_delta);
/* Appends each registered value in `text` to `ranges`, as offsets from `origin`, in linear time. */
void known_secrets_find(const struct known_secrets *secrets, struct bytes text, const char *origin,
                        struct secret_ranges *ranges);

#endif
