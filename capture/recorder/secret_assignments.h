/* Finds values assigned to credential names in text: settings, code, headers, commands and URLs. */
#ifndef CAPTURE_RECORDER_SECRET_ASSIGNMENTS_H
#define CAPTURE_RECORDER_SECRET_ASSIGNMENTS_H

#include "capture/recorder/secret_ranges.h"

/* Appends each secret in `text` to `ranges`, as offsets from `origin`, in linear time. */
void secret_assignments_find(struct bytes text, const char *origin, struct secret_ranges *ranges);

#endif
