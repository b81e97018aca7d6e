/* Archive, compression and encryption formats that are recognized but not decoded. */
#ifndef FORMATS_SOURCE_UNSUPPORTED_FORMATS_H
#define FORMATS_SOURCE_UNSUPPORTED_FORMATS_H

#include "formats/base/bytes.h"

/* Returns the name of the unsupported format whose signature starts `prefix`, or nullptr. */
const char *unsupported_detect_by_signature(struct bytes prefix);
/* Returns the name of the unsupported format that the extension of `path` denotes, or nullptr. */
const char *unsupported_detect_by_extension(struct bytes path);

#endif
