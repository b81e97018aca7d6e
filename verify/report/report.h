/* All report formats, for code that selects one at run time. */
#ifndef VERIFY_REPORT_REPORT_H
#define VERIFY_REPORT_REPORT_H

#include "verify/report/github.h"
#include "verify/report/json.h"
#include "verify/report/junit.h"
#include "verify/report/markdown.h"
#include "verify/report/sarif.h"
#include "verify/report/text.h"

typedef struct sink *report_open_fn(struct output *output);

#endif
