/* The exports of explorer.wasm, which web/page/worker/worker.js calls. */
#ifndef WEB_EXPLORER_EXPORTS_H
#define WEB_EXPLORER_EXPORTS_H

#include "verify/engine/engine.h"

/* Returns `size` bytes for the command line of the next explorer_execute(). */
char *explorer_reserve_command_line(size_t size);
/* Runs the reserved command line, a JSON array of strings, and returns its exit status. */
int explorer_execute(void);

/*
 * The linker redirects each call of engine_run() here, so that every command reports its progress
 * and its input digest to the host.
 */
enum exit_status explorer_run_engine(const struct engine_options *options,
                                     struct sink *sinks) __asm__("__wrap_engine_run");

#endif
