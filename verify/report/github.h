/* The report of GitHub Actions annotations. */
#ifndef VERIFY_REPORT_GITHUB_H
#define VERIFY_REPORT_GITHUB_H

#include "verify/engine/sink.h"
#include "verify/report/output.h"

/* Returns a sink that borrows `output`, and frees itself in `end`. */
struct sink *report_open_github(struct output *output);

#endif
