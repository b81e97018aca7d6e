/*
 * A stdio server in its own process group, which is killed when the server or this process exits.
 * The server inherits stderr unless a callback reads it.
 */
#ifndef CAPTURE_TRANSPORT_CHILD_H
#define CAPTURE_TRANSPORT_CHILD_H

#include "capture/transport/line_io.h"

struct child_events {
	void (*on_line)(void *context, struct bytes on_line);
	void (*on_oversized)(void *context, struct bytes head, struct bytes tail);
	/* Called when the child's stdin has no backlog. May be nullptr. */
	void (*on_drain)(void *context);
	/*
	 * Called after the last line. `status` is the exit status, or 128 plus the signal number.
	 * `signalled` is true if this process sent a signal. Only this callback may free the child.
	 */
	void (*on_exit)(void *context, int status, bool signalled);
};

struct child;

/* Returns true if `command` is executable. Otherwise `err` names it and the PATH searched. */
[[nodiscard]] bool child_can_run(const char *command, struct error *err);
/* Starts `argv`. `environment` is nullptr to inherit the environment. Borrows `events`. */
struct child *child_start(struct event_base *base, char *const *argv, char *const *environment,
                          const struct child_events *events, void *context, struct error *err);
typedef void child_stderr_fn(void *context, struct bytes line);
/*
 * Starts `argv` and passes each line of its stderr to `on_stderr`, unless that is nullptr.
 * `environment` is nullptr to inherit the environment. Borrows `events`.
 */
struct child *child_start_with_stderr(struct event_base *base, char *const *argv,
                                      char *const *environment, const struct child_events *events,
                                      child_stderr_fn *on_stderr, void *context, struct error *err);
/* Queues `line`. Returns false, with no byte sent, if the stdin of `child` is closed. */
bool child_send_line(struct child *child, struct bytes line);
size_t child_get_backlog(const struct child *child);
/* Pauses or resumes reading the stdout of `child`. */
void child_set_paused(struct child *child, bool paused);
/* Closes the stdin of `child`. SIGTERM and then SIGKILL follow if it does not exit. */
void child_stop(struct child *child);
/* Closes the stdin of `child` and sends `signal_number`. SIGKILL follows if it does not exit. */
void child_send_signal(struct child *child, int signal_number);
/* Kills the process group if it is still running, and frees `child`, which may be nullptr. */
void child_free(struct child *child);

#endif
