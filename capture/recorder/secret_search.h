/* Traverses a message, and applies the detectors to each decoded string. */
#ifndef CAPTURE_RECORDER_SECRET_SEARCH_H
#define CAPTURE_RECORDER_SECRET_SEARCH_H

#include "capture/recorder/known_secrets.h"
#include "capture/recorder/secret_patterns.h"

/*
 * Appends the secrets in `message` to `ranges`, except in the members that pair it with a call. If
 * `patterns` is nullptr, only `known_secrets` are found. Returns false if `message` is not JSON, in
 * which case it was searched as text.
 */
bool secret_search_message(const struct known_secrets *known_secrets,
                           struct secret_patterns *patterns, struct bytes message,
                           struct secret_ranges *ranges);
/*
 * Appends the secrets in `text` to `ranges`. If `patterns` is nullptr, only `known_secrets` are
 * found.
 */
void secret_search_text(const struct known_secrets *known_secrets, struct secret_patterns *patterns,
                        struct bytes text, struct secret_ranges *ranges);

#endif
