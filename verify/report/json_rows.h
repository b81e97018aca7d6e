/* Serializes receipts as JSON objects, at a fraction of the cost of verifying them. */
#ifndef VERIFY_REPORT_JSON_ROWS_H
#define VERIFY_REPORT_JSON_ROWS_H

#include "verify/engine/sink.h"

/*
 * jansson takes longer to build one object than the engine takes to verify its receipt. Receipts
 * differ mostly in `id`, `time`, `masked` and `line`, which need no escaping. So jansson serializes
 * the other members once per distinct combination, as a template, and those four are appended.
 */
struct json_rows {
	struct map templates; /* from member values to their serialized form */
	struct arena arena;
	struct buffer key, last_key;
	struct bytes last_template;
	size_t cached_bytes;
	/* The latest witness time, which consecutive receipts share, and its text. */
	int64_t witnessed_us;
	struct timestamp_text witnessed;
};

struct json_rows json_rows_init(void);
/* Appends the JSON members of `receipt` to `out`, without the enclosing braces. */
void json_rows_append_receipt(struct json_rows *rows, struct buffer *out,
                              const struct receipt *receipt);
void json_rows_free(struct json_rows *rows);

#endif
