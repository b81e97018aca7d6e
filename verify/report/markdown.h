/* The Markdown report. */
#ifndef VERIFY_REPORT_MARKDOWN_H
#define VERIFY_REPORT_MARKDOWN_H

#include "verify/engine/sink.h"
#include "verify/report/output.h"

/* Returns a sink that borrows `output`, and frees itself in `end`. */
struct sink *report_open_markdown(struct output *output);

#endif
