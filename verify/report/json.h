/* The JSON and JSON Lines reports. */
#ifndef VERIFY_REPORT_JSON_H
#define VERIFY_REPORT_JSON_H

#include "verify/engine/sink.h"
#include "verify/report/output.h"

/* Returns a sink that borrows `output`, and frees itself in `end`. */
struct sink *report_open_json(struct output *output);
struct sink *report_open_jsonl(struct output *output);

#endif
