#include "tests/unit/unit.h"

#include <errno.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "verify/cli/seccomp.h"

enum {
	ALL_DENIED = 40,
	NOT_ENFORCED,
	SOCKET_OPENED
};

static int
attempt_denied_syscalls(void)
{
	struct error err;

	if (!seccomp_enforce_offline(&err))
		return NOT_ENFORCED;
	if (socket(AF_INET, SOCK_STREAM, 0) >= 0 || socket(AF_UNIX, SOCK_DGRAM, 0) >= 0)
		return SOCKET_OPENED;
	execl("/bin/true", "true", (char *)nullptr);
	return errno == EPERM ? ALL_DENIED : errno;
}

TEST(test_filter_denies_socket_and_execve)
{
	pid_t child = fork();
	int status;

	if (child == 0)
		_exit(attempt_denied_syscalls());
	assert_int_equal(waitpid(child, &status, 0), child);
	assert_true(WIFEXITED(status));
	assert_int_equal(WEXITSTATUS(status), ALL_DENIED);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {cmocka_unit_test(test_filter_denies_socket_and_execve)};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
