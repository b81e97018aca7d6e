#include "verify/cli/seccomp.h"

#include <errno.h>
#include <seccomp.h>

bool
seccomp_enforce_offline(struct error *err)
{
	/* io_uring can open sockets without any of the other system calls. */
	static const int denied_syscalls[] = {
	    SCMP_SYS(socket),   SCMP_SYS(socketpair),  SCMP_SYS(connect),        SCMP_SYS(execve),
	    SCMP_SYS(execveat), SCMP_SYS(pidfd_getfd), SCMP_SYS(io_uring_setup),
	};
	/* A system call of another architecture, which has other numbers, kills the process. */
	scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);
	int status = filter ? seccomp_attr_set(filter, SCMP_FLTATR_API_SYSRAWRC, 1) : -ENOSYS;

	for (size_t i = 0; status == 0 && i < COUNT_OF(denied_syscalls); i++)
		status = seccomp_rule_add(filter, SCMP_ACT_ERRNO(EPERM), denied_syscalls[i], 0);
	if (status == 0)
		status = seccomp_load(filter);
	seccomp_release(filter);
	return status == 0 || FAIL(err, "seccomp: %s", strerror(-status));
}
