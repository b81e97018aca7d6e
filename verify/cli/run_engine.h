/*
 * Runs the engine for a command, with errors and a progress bar on standard error. It first
 * installs a permanent seccomp filter: the process can then open no socket and run no program.
 */
#ifndef VERIFY_CLI_RUN_ENGINE_H
#define VERIFY_CLI_RUN_ENGINE_H

#include "verify/engine/engine.h"

enum exit_status run_engine_with_progress(const struct engine_options *options, struct sink *sinks);

#endif
