/*
 * The module's interface: command lines, parsed with the option tables of ardyn-audit. `open`
 * builds an index, which stays in memory for `rows`, `chart`, `period`, `locate` and `find`.
 * `search` and `read` need no index, so that they can run in an instance that is cancelled by
 * terminating it. Each of these prints one JSON value. `list`, `sample`, `export` and `report` are
 * those of ardyn-audit.
 */
#ifndef WEB_EXPLORER_COMMANDS_H
#define WEB_EXPLORER_COMMANDS_H

#include "verify/engine/sink.h"

/*
 * Runs the command argv[1], and returns its exit status. It may be called repeatedly, after
 * program_init(). `progress_sink`, which may be nullptr, receives the progress of `read`.
 */
int explorer_run_command(int argc, char **argv, struct sink *progress_sink);
/* Frees the index of the last `open`. */
void explorer_close_index(void);

#endif
