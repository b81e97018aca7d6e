#include "verify/cli/run_engine.h"

#include <malloc.h>
#include <signal.h>

#include "formats/os/log.h"
#include "verify/cli/progress.h"
#include "verify/cli/seccomp.h"

static void
on_error(struct sink *, const struct finding *error)
{
	progress_hide();
	log_error("%.*s%s%s", BYTES_ARG(error->location.source),
	          error->location.source.ptr ? ": " : "", error->message);
}

/* Exit status 2 always comes with a message on standard error. */
static void
on_finding(struct sink *sink, const struct finding *finding)
{
	if (finding->rule->issue_class == CLASS_NOT_CHECKED)
		on_error(sink, finding);
}

static void
on_progress(struct sink *, uint64_t input_bytes)
{
	progress_update(input_bytes);
}

static void
on_end(struct sink *, const struct summary *)
{
	progress_hide();
}

enum exit_status
run_engine_with_progress(const struct engine_options *options, struct sink *sinks)
{
	struct sink stderr_sink = {.error = on_error,
	                           .finding = on_finding,
	                           .progress = on_progress,
	                           .end = on_end,
	                           .next = sinks};

	struct error err;

	/* Some emulators lack seccomp. The verdicts do not depend on it. */
	if (!seccomp_enforce_offline(&err))
		log_warning("cannot install the filter that blocks network access (%s); continuing "
		            "without it",
		            err.message);
	/* A closed pipe (`| head`) must not truncate the reports that go to files. */
	signal(SIGPIPE, SIG_IGN);
	/* The threads rarely allocate, and each malloc arena reserves 64 MiB of address space. */
	mallopt(M_ARENA_MAX, 1);
	progress_start(&options->input);
	return engine_run(options, &stderr_sink);
}
