/* Runs a command with its output discarded, and prints its exit status, seconds and peak KiB. */
#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "formats/base/timestamp.h"
#include "formats/os/clock.h"

int
main(int argc, char **argv)
{
	posix_spawn_file_actions_t actions;
	struct rusage usage;
	pid_t child;
	int status;

	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
	posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
	int64_t start_us = timestamp_get_monotonic();

	if (argc < 2 || posix_spawnp(&child, argv[1], &actions, nullptr, argv + 1, environ) != 0 ||
	    wait4(child, &status, 0, &usage) != child) {
		fputs("measure_process:  cannot run the command\n", stderr);
		return 1;
	}
	printf("%d %.6f %ld\n", WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status),
	       (double)(timestamp_get_monotonic() - start_us) / 1e6, usage.ru_maxrss);
	posix_spawn_file_actions_destroy(&actions);
	return 0;
}
