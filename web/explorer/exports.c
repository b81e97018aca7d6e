#include "web/explorer/exports.h"

#include "formats/json/jansson_util.h"
#include "formats/os/log.h"
#include "web/explorer/commands.h"
#include "web/explorer/input_digest.h"

#ifdef __wasm__
#define IMPORT(name) [[clang::import_module("explorer"), clang::import_name(#name)]]
#else
#define IMPORT(name)
#endif

IMPORT(reportProgress) void host_report_progress(double read_bytes, double receipt_count);
IMPORT(reportInputDigest) void host_report_input_digest(const char *hex, size_t len);
enum exit_status real_engine_run(const struct engine_options *options,
                                 struct sink *sinks) __asm__("__real_engine_run");

struct progress_sink {
	struct sink sink;
	const uint64_t *receipt_count;
};

static struct buffer command_line;

static void
on_progress(struct sink *sink, uint64_t input_bytes)
{
	host_report_progress((double)input_bytes,
	                     (double)*((struct progress_sink *)sink)->receipt_count);
}

enum exit_status
explorer_run_engine(const struct engine_options *options, struct sink *sinks)
{
	struct input_digest digest;
	struct progress_sink progress = {{.progress = on_progress, .next = sinks},
	                                 &digest.receipt_count};

	input_digest_init(&digest, &progress.sink);
	enum exit_status status = real_engine_run(options, &digest.sink);

	host_report_input_digest(digest.result.hex, sizeof(digest.result.hex));
	return status;
}

char *
explorer_reserve_command_line(size_t size)
{
	buffer_free(&command_line);
	char *text = buffer_reserve(&command_line, size);

	command_line.len = size;
	return text;
}

int
explorer_execute(void)
{
	[[gnu::cleanup(arena_free)]] struct arena arena = {};
	struct progress_sink progress = {{.progress = on_progress}, &(uint64_t){}};
	static bool is_initialized;
	struct error err;

	if (!is_initialized)
		program_init("ardyn-audit");
	is_initialized = true;
	json_auto_t *arguments = jansson_parse(buffer_get_bytes(&command_line), &err);

	if (!arguments) {
		log_error("cannot parse the command line: %s", err.message);
		return EXIT_ERROR;
	}
	size_t count = json_array_size(arguments);
	AUTO_FREE char **argv = memory_calloc((count + 1) * sizeof(*argv));

	for (size_t i = 0; i < count; i++) {
		struct bytes argument = jansson_get_bytes(json_array_get(arguments, i));

		argv[i] =
		    memcpy(arena_alloc(&arena, argument.len + 1), argument.ptr, argument.len + 1);
	}
	return explorer_run_command((int)count, argv, &progress.sink);
}
