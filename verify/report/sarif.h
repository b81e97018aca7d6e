/* The SARIF report. */
#ifndef VERIFY_REPORT_SARIF_H
#define VERIFY_REPORT_SARIF_H

#include "verify/engine/sink.h"
#include "verify/report/output.h"

/* Returns a sink that borrows `output`, and frees itself in `end`. */
struct sink *report_open_sarif(struct output *output);

#endif
