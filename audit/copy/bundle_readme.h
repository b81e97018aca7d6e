/* The README.txt of a bundle. It is reproducible, and contains no untrusted text. */
#ifndef AUDIT_COPY_BUNDLE_README_H
#define AUDIT_COPY_BUNDLE_README_H

#include "formats/base/buffer.h"
#include "verify/rules/witnessing.h"

/*
 * Appends the instructions for verifying a bundle that was made with `options`, and the heading of
 * its contents. `has_ledger` is true if the bundle contains a ledger.
 */
void bundle_readme_begin(struct buffer *out, const struct witnessing_options *options,
                         bool has_ledger);

#endif
