#include "formats/base/ascii.h"
#include "formats/base/date_parse.h"
#include "formats/os/clock.h"
#include "formats/os/log.h"
#include "formats/os/usage.h"
#include "verify/cli/reports.h"
#include "verify/cli/run_engine.h"

struct verify_args {
	struct verify_options options;
	const char *since, *until, *now;
	struct reports reports;
};

static const struct command_option period_option_table[] = {
    {"since", "TIME",
     "With --witnesses, the start of the period that must be complete: a date such as 2027-01-01 "
     "or 2027-01-01T09:00+01:00 (UTC by default), or a duration before now such as 7d.",
     OPTION_FIELD(struct verify_args, since)},
    {"until", "TIME",
     "With --witnesses, the end of that period, exclusive. Without it, the ledger must have been "
     "witnessed within --max-delay of now.",
     OPTION_FIELD(struct verify_args, until)},
    {"now", "TIME", "With --witnesses, use TIME as the current time, to reproduce an earlier run.",
     OPTION_FIELD(struct verify_args, now)},
    {},
};

static const struct command program = {
    .usage = "[OPTION]... PATH...",
    .description = "Verify the signed receipts of MCP tool calls offline, and detect tampering. A "
                   "PATH is a log, a receipt document, a directory, an archive (zip, or tar with "
                   "gzip, xz or zstd), or - for standard input.",
    .sections = {{verify_option_table, .offset = offsetof(struct verify_args, options)},
                 {.options = period_option_table},
                 {reports_option_table, .offset = offsetof(struct verify_args, reports)}},
    /* `--allow "$UNSET"` allows nothing, and `--trust ""` is an error in the reports. */
    .allows_empty = true,
    .epilogue = "Verdicts:\n"
                "  SUPPORTED            A trusted key recorded this request and successful reply.\n"
                "  PARTIALLY SUPPORTED  Authentic, but the call failed or content is withheld.\n"
                "                       The label beside it gives the cause: call failed, input\n"
                "                       required, recorded gap, content withheld.\n"
                "  outcome_unknown      Authentic, but no result was recorded.\n"
                "  UNTRUSTED            Signed with a key that you do not trust.\n"
                "  INVALID              Tampered with, corrupt or inconsistent.\n"
                "\n"
                "Exit codes:\n"
                "  0  The evidence passes.\n"
                "  1  The evidence fails.\n"
                "  2  Usage error, or some input could not be verified.\n"
                "  3  The evidence is authentic but incomplete; see --allow.\n",
    .examples =
        "  ardyn-verify ~/.local/state/ardyn/store\n"
        "  ardyn-verify --trust recorder.pub --allow partial q4.tar.gz\n"
        "  ardyn-verify --witnesses audit.policy --since 2026-10-01 --until 2027-01-01 q4.tar.gz\n"
        "  ardyn-verify --trust ci.jwk --min-receipts 1 --output junit=receipts.xml logs/\n",
};

/* Parses `text`, the value of the option `name`, into *time_us. Does nothing if it is nullptr. */
static bool
parse_time_option(const struct verify_args *args, const char *name, const char *text,
                  int64_t *time_us, struct error *err)
{
	int64_t duration_us;

	if (!text)
		return true;
	if (!args->options.witnesses_path)
		return FAIL(err, "--%s requires --witnesses; ardyn-audit filters receipts by time",
		            name);
	const char *rest = date_parse_duration_prefix(text, &duration_us);

	if (rest && (*rest == '\0' || ascii_strings_equal_nocase(rest, "ago"))) {
		*time_us = args->options.engine.witnessing.now_us - duration_us;
		return true;
	}
	if (date_parse(text, time_us, nullptr, err))
		return true;
	error_add_prefix(err, "--%s", name);
	return false;
}

static bool
parse_period(struct verify_args *args, struct error *err)
{
	struct witnessing_options *witnessing = &args->options.engine.witnessing;

	witnessing->has_since = args->since != nullptr;
	witnessing->has_until = args->until != nullptr;
	witnessing->now_us = timestamp_get_realtime();
	return parse_time_option(args, "now", args->now, &witnessing->now_us, err) &&
	       parse_time_option(args, "since", args->since, &witnessing->since_us, err) &&
	       parse_time_option(args, "until", args->until, &witnessing->until_us, err) &&
	       verify_options_check_usage(&args->options, err);
}

static int
run_verification(struct verify_options *options, struct reports *reports)
{
	struct error err;
	struct sink *sinks = reports_open(reports, options, &err);

	if (sinks)
		return (int)run_engine_with_progress(&options->engine, sinks);
	log_error("%s", err.message);
	return EXIT_ERROR;
}

int
main(int argc, char **argv)
{
	struct verify_args args = {};
	[[gnu::cleanup(options_free)]] struct parsed_options parsed = {};
	struct error err;

	program_init("ardyn-verify");
	int status = options_parse(&program, argc, argv, &args, &parsed);

	if (status == OPTIONS_CONTINUE && parsed.operand_count == 0)
		status = usage_report_error("missing PATH: expected at least one log, directory or "
		                            "archive, or - for standard input");
	if (status == OPTIONS_CONTINUE && !parse_period(&args, &err))
		status = usage_report_error("%s", err.message);
	if (status == OPTIONS_CONTINUE) {
		verify_options_load_files(&args.options, parsed.operands, parsed.operand_count);
		status = run_verification(&args.options, &args.reports);
	}
	if (!reports_close(&args.reports) && status != STATUS_FAILED)
		status = EXIT_ERROR;
	verify_options_free(&args.options);
	return status;
}
