/* Writes a shell script that verifies one receipt using only openssl, jq and sha256sum. */
#ifndef AUDIT_RENDER_VERIFY_SCRIPT_H
#define AUDIT_RENDER_VERIFY_SCRIPT_H

#include "verify/rules/receipt.h"

/*
 * Appends the script for `receipt`, whose entries must have their content. Untrusted text is
 * quoted. If `reads_source` is true the script reads the receipt's file, otherwise it embeds the
 * entries.
 */
void verify_script_write(struct buffer *out, const struct receipt *receipt, bool reads_source);

#endif
