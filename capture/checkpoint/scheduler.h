/* Runs a checkpointer periodically on its own thread, so that the event loop never waits for it. */
#ifndef CAPTURE_CHECKPOINT_SCHEDULER_H
#define CAPTURE_CHECKPOINT_SCHEDULER_H

#include <event2/event.h>

#include "capture/checkpoint/checkpointer.h"

struct checkpoint_scheduler;

/*
 * Starts a run of `checkpointer` now, and another `interval_us` after each one ends, while `base`
 * is running. Borrows both. Returns nullptr on failure.
 */
struct checkpoint_scheduler *checkpoint_scheduler_start(struct event_base *base,
                                                        struct checkpointer *checkpointer,
                                                        int64_t interval_us, struct error *err);
/* Waits for the run in progress, frees `scheduler`, and returns the status of one final run. */
enum checkpoint_status checkpoint_scheduler_finish(struct checkpoint_scheduler *scheduler);

#endif
