/* The JUnit XML report. */
#ifndef VERIFY_REPORT_JUNIT_H
#define VERIFY_REPORT_JUNIT_H

#include "verify/engine/sink.h"
#include "verify/report/output.h"

/* Returns a sink that borrows `output`, and frees itself in `end`. */
struct sink *report_open_junit(struct output *output);

#endif
