#include "audit/copy/readback.h"

#include "formats/archive/file_source.h"

struct readback {
	struct sink sink;
	struct error *err;
	unsigned rejected_classes;
	bool has_cause;
};

static void
record_cause(struct sink *sink, const struct finding *finding)
{
	struct readback *readback = (struct readback *)sink;

	if (readback->has_cause || !(finding->rule->issue_class & readback->rejected_classes))
		return;
	error_set(readback->err, "ardyn-verify would reject the copy: %s", finding->message);
	readback->has_cause = true;
}

bool
readback_verify_copy(char *path, const struct engine_options *input_options,
                     unsigned rejected_classes, struct error *err)
{
	struct readback readback = {.sink = {.finding = record_cause, .error = record_cause},
	                            .err = err,
	                            .rejected_classes =
	                                rejected_classes | CLASS_FAIL | CLASS_NOT_CHECKED};
	struct engine_options options = {
	    .input = {.open = source_open_files, .paths = &path, .path_count = 1},
	    .trust = input_options->trust,
	    .witnessing = input_options->witnessing,
	    .allowed_classes = ~readback.rejected_classes,
	    .executor = input_options->executor,
	    .thread_count = input_options->thread_count};

	error_set(err, "ardyn-verify would reject the copy: a receipt fails verification");
	return engine_run(&options, &readback.sink) == STATUS_PASSED;
}
