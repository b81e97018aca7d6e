/* Finds PEM and OpenPGP private keys, whatever prefixes or quotes surround their lines. */
#ifndef CAPTURE_RECORDER_PRIVATE_KEY_BLOCKS_H
#define CAPTURE_RECORDER_PRIVATE_KEY_BLOCKS_H

#include "capture/recorder/secret_ranges.h"

/* Appends each key in `text` to `ranges`, as offsets from `origin`, in linear time. */
void private_key_blocks_find(struct bytes text, const char *origin, struct secret_ranges *ranges);

#endif
