/* Finds private keys in text, in the encodings in which a server returns a key file. */
#ifndef CAPTURE_RECORDER_KEY_DETECTOR_H
#define CAPTURE_RECORDER_KEY_DETECTOR_H

#include "formats/base/bytes.h"

/* The size of an Ed25519 seed, and of the key that encrypts stored credentials. */
constexpr size_t DETECTED_KEY_BYTES = 32;

struct key_detector;

/* Allocates an empty detector in guarded memory. The caller owns the result. */
[[nodiscard]] struct key_detector *key_detector_new();
/* Erases and frees `detector`, which may be nullptr. */
void key_detector_free(struct key_detector *detector);
/* Copies the encodings of `key` into `detector`, which holds at most two keys. */
void key_detector_add_key(struct key_detector *detector, const uint8_t key[DETECTED_KEY_BYTES]);
/*
 * Returns true if `text` contains a contiguous half or more of a key in hex or base64, or in one of
 * those applied to the other or to itself. JSON escapes of any depth are decoded and escaped line
 * breaks are skipped. The time is linear in text.len.
 */
[[nodiscard]] bool key_detector_search(const struct key_detector *detector, struct bytes text);

#endif
