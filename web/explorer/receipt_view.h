/* The details of one receipt. */
#ifndef WEB_EXPLORER_RECEIPT_VIEW_H
#define WEB_EXPLORER_RECEIPT_VIEW_H

#include "formats/json/jansson_util.h"
#include "verify/rules/receipt.h"

/*
 * Returns a new object with the members of `Receipt` (see web/page/worker/types.js) that depend on
 * the entries of `receipt`, and with its `verdict` and `verdictLabel`.
 */
json_t *receipt_view_build(const struct receipt *receipt);

#endif
