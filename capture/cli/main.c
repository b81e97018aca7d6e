#include <malloc.h>
#include <signal.h>
#include <stdio.h>

#include "capture/cli/catalogue.h"
#include "capture/cli/checkpoint.h"
#include "capture/cli/keygen.h"
#include "capture/cli/login.h"
#include "capture/cli/proxy.h"
#include "capture/cli/serve.h"
#include "capture/cli/token.h"
#include "capture/cli/user.h"
#include "capture/cli/witness.h"
#include "capture/cli/wrap.h"
#include "formats/os/log.h"

static const struct command *const commands[] = {
    &proxy_command,      &wrap_command,    &unwrap_command, &keygen_command, &login_command,
    &logout_command,     &serve_command,   &user_command,   &token_command,  &catalogue_command,
    &checkpoint_command, &witness_command, nullptr,
};

static const struct command program = {
    .usage = "COMMAND [OPTION]...",
    .description =
        "Record MCP tool calls as signed receipts in a tamper-evident log, which ardyn-verify "
        "checks offline. `ardyn-capture COMMAND --help` describes a command.",
    .examples = "  ardyn-capture proxy --name notes -- python3 notes_server.py\n"
                "  ardyn-capture proxy --url https://mcp.example.com/mcp\n",
    .commands = commands,
};

int
main(int argc, char **argv)
{
	program_init("ardyn-capture");
	/*
	 * Handle a closed pipe and the file size limit as EPIPE and EFBIG instead of terminating.
	 */
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	/*
	 * libcurl frees a large buffer per request, which would make glibc consolidate its fastbins
	 * each time.
	 */
	mallopt(M_MXFAST, 0);

	int status = options_dispatch_command(&program, argc, argv);

	if (fflush(stdout) == 0 && !ferror(stdout))
		return status;
	log_error("cannot write to standard output");
	return EXIT_ERROR;
}
