/* Reads, checks and delivers work units on a pool of threads. */
#ifndef VERIFY_CLI_PARALLEL_EXECUTOR_H
#define VERIFY_CLI_PARALLEL_EXECUTOR_H

#include "verify/engine/engine.h"

executor_fn parallel_executor_run;

#endif
