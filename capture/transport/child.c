#include "capture/transport/child.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "formats/base/memory.h"
#include "formats/base/timestamp.h"

/* Delay from closing stdin to SIGTERM, and from SIGTERM to SIGKILL, as in the official clients. */
constexpr int64_t STOP_TIMEOUT_US = 2 * SECOND_US;
/* A large message causes fewer wake-ups than with the default of 64 KiB. */
constexpr int PIPE_BYTES = 256 * 1024;
#define DEFAULT_PATH "/bin:/usr/bin"

struct child {
	pid_t pid; /* 0 once reaped */
	int stdin_fd, stdout_fd, stderr_fd, parent_death_pipe[2];
	struct line_reader *stdout_reader, *stderr_reader;
	struct line_writer *stdin_writer;
	struct event *sigchld_event, *stop_timer;
	const struct child_events *events;
	child_stderr_fn *on_stderr;
	void *context;
	bool is_stopping, signalled;
};

static bool
is_executable(const char *path)
{
	struct stat status;

	if (stat(path, &status) != 0)
		return false;
	errno = EACCES;
	return S_ISREG(status.st_mode) && access(path, X_OK) == 0;
}

bool
child_can_run(const char *command, struct error *err)
{
	const char *path = getenv("PATH") ? getenv("PATH") : DEFAULT_PATH;
	struct bytes rest = bytes_from_string(path), directory;
	bool found = false;

	if (strchr(command, '/'))
		return is_executable(command) ||
		       FAIL(err, "cannot run %s: %s", command, strerror(errno));
	while (!found && bytes_split(&rest, ':', &directory)) {
		AUTO_FREE char *candidate = memory_printf("%.*s%s%s", BYTES_ARG(directory),
		                                          directory.len ? "/" : "", command);

		found = is_executable(candidate);
	}
	return found || FAIL(err, "cannot run %s: not found in PATH (%s)", command, path);
}

static void
close_fd(int *fd)
{
	if (*fd >= 0)
		close(*fd);
	*fd = -1;
}

static void
close_stdin(struct child *child)
{
	line_writer_free(child->stdin_writer);
	child->stdin_writer = nullptr;
	close_fd(&child->stdin_fd);
}

static void
on_line(void *context, struct bytes line)
{
	struct child *child = context;

	child->events->on_line(child->context, line);
}

static void
on_oversized(void *context, struct bytes head, struct bytes tail)
{
	struct child *child = context;

	child->events->on_oversized(child->context, head, tail);
}

static void
on_stderr_line(void *context, struct bytes line)
{
	struct child *child = context;

	child->on_stderr(child->context, line);
}

static void
on_stderr_oversized(void *context, struct bytes, struct bytes)
{
	on_stderr_line(context, BYTES("(stderr line omitted: longer than 64 MiB)"));
}

static void
on_stderr_end(void *)
{
}

/* A server that has closed its stdout can send no more replies. */
static void
on_stdout_end(void *child)
{
	child_stop(child);
}

static void
on_stdin_drain(void *context)
{
	struct child *child = context;

	if (child->is_stopping)
		close_stdin(child);
	if (child->events->on_drain)
		child->events->on_drain(child->context);
}

/* Kills the process group before reaping its leader, so that the id cannot have been reused. */
static void
kill_group(struct child *child)
{
	kill(-child->pid, SIGKILL);
	kill(child->pid, SIGKILL);
	TEMP_FAILURE_RETRY(waitpid(child->pid, nullptr, 0));
	child->pid = 0;
}

static void
on_sigchld(evutil_socket_t, short, void *context)
{
	struct child *child = context;
	siginfo_t info = {};

	if (waitid(P_PID, (id_t)child->pid, &info, WEXITED | WNOHANG | WNOWAIT) != 0 ||
	    !info.si_pid)
		return;
	kill_group(child);
	event_del(child->sigchld_event);
	event_del(child->stop_timer);
	close_stdin(child);
	if (child->stderr_reader)
		line_reader_drain(child->stderr_reader);
	line_reader_drain(child->stdout_reader);
	child->events->on_exit(child->context,
	                       info.si_status + (info.si_code == CLD_EXITED ? 0 : 128),
	                       child->signalled);
}

static void
on_stop_timeout(evutil_socket_t, short, void *context)
{
	struct child *child = context;

	child_send_signal(child, child->signalled ? SIGKILL : SIGTERM);
}

/*
 * This process owns both ends of the pipe. When one closes, even after SIGKILL, the kernel sends
 * the other end's O_ASYNC signal to its owner: SIGKILL, to the child's process group.
 */
static void
arm_parent_death_pipe(struct child *child)
{
	for (size_t i = 0; i < COUNT_OF(child->parent_death_pipe); i++) {
		fcntl(child->parent_death_pipe[i], F_SETOWN, -child->pid);
		fcntl(child->parent_death_pipe[i], F_SETSIG, SIGKILL);
		fcntl(child->parent_death_pipe[i], F_SETFL, O_ASYNC);
	}
}

/* Returns 0 or an errno value. `stderr_fd` is -1 to inherit stderr. */
static int
spawn_process(pid_t *pid, char *const *argv, char *const *environment, int stdin_fd, int stdout_fd,
              int stderr_fd)
{
	posix_spawn_file_actions_t actions;
	posix_spawnattr_t attributes;
	sigset_t default_signals;

	sigemptyset(&default_signals);
	sigaddset(&default_signals, SIGPIPE);
	sigaddset(&default_signals, SIGXFSZ);
	if (posix_spawnattr_init(&attributes) != 0 ||
	    posix_spawn_file_actions_init(&actions) != 0 ||
	    posix_spawn_file_actions_adddup2(&actions, stdin_fd, STDIN_FILENO) != 0 ||
	    posix_spawn_file_actions_adddup2(&actions, stdout_fd, STDOUT_FILENO) != 0 ||
	    (stderr_fd >= 0 &&
	     posix_spawn_file_actions_adddup2(&actions, stderr_fd, STDERR_FILENO) != 0))
		memory_exit_exhausted();
	posix_spawnattr_setsigdefault(&attributes, &default_signals);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGDEF);
	int error_number = posix_spawnp(pid, argv[0], &actions, &attributes, argv, environment);
	posix_spawn_file_actions_destroy(&actions);
	posix_spawnattr_destroy(&attributes);
	return error_number;
}

static int
spawn_with_pipes(struct child *child, char *const *argv, char *const *environment)
{
	int stdin_pipe[2] = {-1, -1}, stdout_pipe[2] = {-1, -1}, stderr_pipe[2] = {-1, -1};
	pid_t pid = 0;
	bool has_pipes = pipe2(stdin_pipe, O_CLOEXEC) == 0 && pipe2(stdout_pipe, O_CLOEXEC) == 0 &&
	                 pipe2(child->parent_death_pipe, O_CLOEXEC) == 0 &&
	                 (!child->on_stderr || pipe2(stderr_pipe, O_CLOEXEC) == 0);
	int error_number = has_pipes ? spawn_process(&pid, argv, environment, stdin_pipe[0],
	                                             stdout_pipe[1], stderr_pipe[1])
	                             : errno;

	close_fd(&stdin_pipe[0]);
	close_fd(&stdout_pipe[1]);
	close_fd(&stderr_pipe[1]);
	child->stderr_fd = stderr_pipe[0];
	child->stdin_fd = stdin_pipe[1];
	child->stdout_fd = stdout_pipe[0];
	if (error_number)
		return error_number;
	child->pid = pid;
	arm_parent_death_pipe(child);
	fcntl(child->stdin_fd, F_SETFL, O_NONBLOCK);
	fcntl(child->stdout_fd, F_SETFL, O_NONBLOCK);
	fcntl(child->stdout_fd, F_SETPIPE_SZ, PIPE_BYTES);
	return 0;
}

struct child *
child_start(struct event_base *base, char *const *argv, char *const *environment,
            const struct child_events *events, void *context, struct error *err)
{
	return child_start_with_stderr(base, argv, environment, events, nullptr, context, err);
}

struct child *
child_start_with_stderr(struct event_base *base, char *const *argv, char *const *environment,
                        const struct child_events *events, child_stderr_fn *on_stderr,
                        void *context, struct error *err)
{
	static const struct line_events stdout_events = {on_line, on_oversized, on_stdout_end};
	static const struct line_events stderr_events = {on_stderr_line, on_stderr_oversized,
	                                                 on_stderr_end};

	if (!child_can_run(argv[0], err))
		return nullptr;
	struct child *child = memory_calloc(sizeof(*child));
	*child = (struct child){.parent_death_pipe = {-1, -1},
	                        .events = events,
	                        .on_stderr = on_stderr,
	                        .context = context};
	child->stop_timer = loop_create_event(base, -1, 0, on_stop_timeout, child);
	child->sigchld_event =
	    loop_create_event(base, SIGCHLD, EV_SIGNAL | EV_PERSIST, on_sigchld, child);
	event_add(child->sigchld_event, nullptr);

	int error_number = spawn_with_pipes(child, argv, environment ? environment : environ);
	if (error_number) {
		error_set(err, "cannot run %s: %s", argv[0], strerror(error_number));
		child_free(child);
		return nullptr;
	}
	child->stdout_reader = line_reader_new(base, child->stdout_fd, &stdout_events, child);
	if (child->stderr_fd >= 0) {
		fcntl(child->stderr_fd, F_SETFL, O_NONBLOCK);
		child->stderr_reader =
		    line_reader_new(base, child->stderr_fd, &stderr_events, child);
	}
	child->stdin_writer = line_writer_new(base, child->stdin_fd, on_stdin_drain, child);
	return child;
}

bool
child_send_line(struct child *child, struct bytes line)
{
	if (child->is_stopping || !child->stdin_writer ||
	    line_writer_is_broken(child->stdin_writer))
		return false;
	line_writer_send(child->stdin_writer, line);
	return true;
}

size_t
child_get_backlog(const struct child *child)
{
	return child->stdin_writer ? line_writer_get_backlog(child->stdin_writer) : 0;
}

void
child_set_paused(struct child *child, bool paused)
{
	line_reader_set_paused(child->stdout_reader, paused);
}

void
child_stop(struct child *child)
{
	if (child->is_stopping || !child->pid)
		return;
	child->is_stopping = true;
	if (child_get_backlog(child) == 0)
		close_stdin(child);
	loop_schedule_after(child->stop_timer, STOP_TIMEOUT_US);
}

void
child_send_signal(struct child *child, int signal_number)
{
	if (!child->pid)
		return;
	child->is_stopping = child->signalled = true;
	kill(-child->pid, signal_number);
	close_stdin(child);
	loop_schedule_after(child->stop_timer, STOP_TIMEOUT_US);
}

void
child_free(struct child *child)
{
	if (!child)
		return;
	if (child->pid)
		kill_group(child);
	close_stdin(child);
	line_reader_free(child->stdout_reader);
	line_reader_free(child->stderr_reader);
	close_fd(&child->stdout_fd);
	close_fd(&child->stderr_fd);
	close_fd(&child->parent_death_pipe[0]);
	close_fd(&child->parent_death_pipe[1]);
	event_free(child->sigchld_event);
	event_free(child->stop_timer);
	free(child);
}
