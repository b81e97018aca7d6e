/* A seccomp filter with which the kernel enforces that verification is offline. */
#ifndef VERIFY_CLI_SECCOMP_H
#define VERIFY_CLI_SECCOMP_H

#include "formats/base/error.h"

/*
 * Prevents the calling thread, and threads that it creates later, from opening sockets and running
 * programs. File access is not restricted. Returns false if the filter cannot be installed.
 */
[[nodiscard]] bool seccomp_enforce_offline(struct error *err);

#endif
