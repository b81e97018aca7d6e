/*
 * An LD_PRELOAD library for fault injection. FAULT=KIND:N makes the Nth call of that kind fail,
 * counting from 1; KIND:N+ also fails every later call. The first failure creates the file
 * FAULT_MARK.
 *
 *	alloc   malloc, calloc, realloc
 *	read    read of a regular file
 *	write   write to a regular file, after writing half of the data
 *	sync    fsync, fdatasync
 *	clock   CLOCK_REALTIME, which steps back by an hour
 *
 * With FAULT=offset_clock:0, the monotonic clocks advance by one second for each byte in
 * FAULT_MARK. With FAULT=date:0, CLOCK_REALTIME is the modification time of FAULT_MARK. With
 * FAULT=block_sync:0, fdatasync() of a log blocks while FAULT_MARK exists.
 */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *block, size_t size);

static const char *fault_spec = "", *marker_path;
static long failing_call;
static bool is_persistent;
static atomic_long call_count;

[[gnu::constructor]] static void
read_fault_spec(void)
{
	const char *spec = getenv("FAULT"), *colon = spec ? strchr(spec, ':') : nullptr;
	char *end;

	if (!colon)
		return;
	marker_path = getenv("FAULT_MARK");
	failing_call = strtol(colon + 1, &end, 10);
	is_persistent = *end == '+';
	fault_spec = spec;
	unsetenv("LD_PRELOAD"); /* child processes are not under test */
}

static bool
should_fail(const char *kind, int error)
{
	if (strncmp(fault_spec, kind, strlen(kind)) != 0)
		return false;
	long call = ++call_count;

	if (call < failing_call || (call > failing_call && !is_persistent))
		return false;
	if (marker_path && call == failing_call)
		close(open(marker_path, O_WRONLY | O_CREAT, 0600));
	errno = error;
	return true;
}

static bool
is_regular_file(int fd)
{
	struct stat status;

	return fd > STDERR_FILENO && fstat(fd, &status) == 0 && S_ISREG(status.st_mode);
}

/* Exempts libseccomp 2.5, which crashes on allocation failure, before any evidence is read. */
static bool
should_fail_alloc(void *caller)
{
	Dl_info info;

	return fault_spec[0] == 'a' &&
	       !(dladdr(caller, &info) && strstr(info.dli_fname, "libseccomp")) &&
	       should_fail("alloc", ENOMEM);
}

void *
malloc(size_t size)
{
	return should_fail_alloc(__builtin_return_address(0)) ? nullptr : __libc_malloc(size);
}

void *
calloc(size_t count, size_t size)
{
	return should_fail_alloc(__builtin_return_address(0)) ? nullptr
	                                                      : __libc_calloc(count, size);
}

void *
realloc(void *block, size_t size)
{
	return should_fail_alloc(__builtin_return_address(0)) ? nullptr
	                                                      : __libc_realloc(block, size);
}

ssize_t
read(int fd, void *dest, size_t len)
{
	return is_regular_file(fd) && should_fail("read", EIO) ? -1
	                                                       : syscall(SYS_read, fd, dest, len);
}

ssize_t
write(int fd, const void *data, size_t len)
{
	if (!is_regular_file(fd) || !should_fail("write", ENOSPC))
		return syscall(SYS_write, fd, data, len);
	syscall(SYS_write, fd, data, len / 2);
	errno = ENOSPC;
	return -1;
}

int
fsync(int fd)
{
	return should_fail("sync", EIO) ? -1 : (int)syscall(SYS_fsync, fd);
}

static bool
is_log(int fd)
{
	char link[32], path[4096] = "";

	snprintf(link, sizeof(link), "/proc/self/fd/%d", fd);
	return readlink(link, path, sizeof(path) - 1) > 0 && strstr(path, ".jsonl");
}

int
fdatasync(int fd)
{
	while (strcmp(fault_spec, "block_sync:0") == 0 && access(marker_path, F_OK) == 0 &&
	       is_log(fd))
		usleep(1000);
	return should_fail("sync", EIO) ? -1 : (int)syscall(SYS_fdatasync, fd);
}

int
clock_gettime(clockid_t clock, struct timespec *now)
{
	int status = (int)syscall(SYS_clock_gettime, clock, now);
	struct stat marker_status;

	if ((clock == CLOCK_MONOTONIC || clock == CLOCK_MONOTONIC_COARSE) &&
	    strcmp(fault_spec, "offset_clock:0") == 0 && stat(marker_path, &marker_status) == 0)
		now->tv_sec += marker_status.st_size;
	if (clock == CLOCK_REALTIME && strcmp(fault_spec, "date:0") == 0 &&
	    stat(marker_path, &marker_status) == 0)
		*now = marker_status.st_mtim;
	if (clock == CLOCK_REALTIME && should_fail("clock", 0))
		now->tv_sec -= 3600;
	return status;
}
