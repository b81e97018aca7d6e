/* gzip, xz and zstd decompression, detected by magic number. */
#ifndef FORMATS_ARCHIVE_DECOMPRESS_H
#define FORMATS_ARCHIVE_DECOMPRESS_H

#include "formats/archive/stream.h"

/*
 * Returns a stream that decompresses `upstream`, or nullptr if `prefix`, its first bytes, is not
 * compressed. Reads fail on a bad checksum, truncation or trailing data. Borrows `upstream` and
 * `expansion`.
 */
struct stream *decompress_open(struct stream *upstream, struct bytes prefix,
                               struct expansion_counter *expansion);

#endif
