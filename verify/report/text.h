/* The report for people. */
#ifndef VERIFY_REPORT_TEXT_H
#define VERIFY_REPORT_TEXT_H

#include "verify/engine/sink.h"
#include "verify/report/output.h"

/* Returns a sink that borrows `output`, and frees itself in `end`. */
struct sink *report_open_text(struct output *output);

#endif
