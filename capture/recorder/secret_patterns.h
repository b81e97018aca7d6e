/* Finds credentials that start with a fixed prefix, such as a vendor's tokens. */
#ifndef CAPTURE_RECORDER_SECRET_PATTERNS_H
#define CAPTURE_RECORDER_SECRET_PATTERNS_H

#include "capture/recorder/secret_ranges.h"

struct secret_patterns;

struct secret_patterns *secret_patterns_new(void);
void secret_patterns_free(struct secret_patterns *patterns);
/* Appends each token in `text` to `ranges`, as offsets from `origin`, in linear time. */
void secret_patterns_find(struct secret_patterns *patterns, struct bytes text, const char *origin,
                          struct secret_ranges *ranges);

#endif
