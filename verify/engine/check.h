/* The checks that need only one work unit, and so run in parallel. */
#ifndef VERIFY_ENGINE_CHECK_H
#define VERIFY_ENGINE_CHECK_H

#include "verify/engine/work_unit.h"

/* Parses `unit`, hashes its entries and verifies signatures. Decodes content in place. */
void check_work_unit(struct work_unit *unit, const struct engine_options *options);

#endif
