/* A module has one thread, so the engine works on the calling thread whatever --jobs is. */
#ifndef WEB_PLATFORM_INCLUDE_VERIFY_CLI_PARALLEL_EXECUTOR_H
#define WEB_PLATFORM_INCLUDE_VERIFY_CLI_PARALLEL_EXECUTOR_H

#include "verify/engine/engine.h"

constexpr executor_fn *parallel_executor_run = nullptr;

#endif
