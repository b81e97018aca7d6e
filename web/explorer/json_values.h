/* Builds the small values of web/page/worker/types.js. Each json_t result is a new reference. */
#ifndef WEB_EXPLORER_JSON_VALUES_H
#define WEB_EXPLORER_JSON_VALUES_H

#include "formats/json/jansson_util.h"
#include "verify/rules/receipt.h"

/* Counts of receipts by operation. A receipt that fails verification counts as OPERATION_NONE. */
struct operation_counts {
	uint64_t counts[OPERATION_UNKNOWN + 1];
};

void operation_counts_add(struct operation_counts *counts, enum verdict verdict,
                          enum operation_status operation);

json_t *json_values_build_count(uint64_t count);
/* Returns null if `time_us` is INT64_MIN or INT64_MAX, which stand for no time. */
json_t *json_values_build_time(int64_t time_us);
/* Returns the content of `text` as a string, and empties `text`. */
json_t *json_values_take_string(struct buffer *text);
json_t *json_values_build_operation_counts(const struct operation_counts *counts);
const char *json_values_get_verdict_name(enum verdict verdict);
const char *json_values_get_operation_name(enum operation_status operation);
const char *json_values_get_trust_name(enum trust_status trust_status);

#endif
