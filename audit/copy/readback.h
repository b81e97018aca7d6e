/* Verifies a finished copy of evidence before it is published. */
#ifndef AUDIT_COPY_READBACK_H
#define AUDIT_COPY_READBACK_H

#include "verify/engine/engine.h"

/*
 * Verifies the file or directory `path` with the trust, witnessing options and thread count of
 * `input_options`. Returns false, with the first cause in `err`, if ardyn-verify would exit with
 * status 1 or 2 on it, or would report one of `rejected_classes`.
 */
[[nodiscard]] bool readback_verify_copy(char *path, const struct engine_options *input_options,
                                        unsigned rejected_classes, struct error *err);

#endif
