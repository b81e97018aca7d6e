#include "capture/cli/token.h"

#include <stdio.h>

#include "capture/cli/accounts.h"
#include "formats/os/log.h"

/* Ten years. */
static constexpr int DAYS_MAX = 3650;

static bool
create_token(void *context, struct error *err)
{
	struct account_task *task = context;
	struct secret_text token;

	if (!task->user)
		return FAIL(err, "token create needs --user NAME");
	if (!token_create_rest(&task->state, task->user, (int64_t)task->days * DAY_US,
	                       task->actor_label, &token, err))
		return false;
	json_auto_t *token_row =
	    token_find(&task->state, TOKEN_REST, bytes_from_string(token.text));
	log_info("created the token %s, valid until %.10s; it cannot be shown again",
	         row_get_text(token_row, "family"), row_get_text(token_row, "expires_at"));
	puts(token.text);
	return true;
}

static bool
list_tokens(void *context, struct error *err)
{
	struct account_task *task = context;
	json_auto_t *user = task->user ? user_find(&task->state, task->user, err) : nullptr;

	if (task->user && !user)
		return false;
	accounts_print_rows(task, tokens_list(&task->state, row_get_int(user, "id")),
	                    (const char *const[]){"id", "user", "kind", "created_at", "expires_at",
	                                          "client", nullptr});
	return true;
}

static bool
revoke_token(void *context, struct error *err)
{
	struct account_task *task = context;
	json_auto_t *token = token_find(&task->state, TOKEN_REST, bytes_from_string(task->operand));
	const char *family = token ? row_get_text(token, "family") : task->operand;

	/* The error omits the operand, because it may be a token. */
	if (!token_get_family_owner(&task->state, family))
		return FAIL(err, "token not found in %s; `token list` shows the ids",
		            task->state.directory);
	return token_revoke_family(&task->state, family, task->actor_label, err);
}

static const struct subcommand subcommands[] = {
    {"create", nullptr, "Print a new REST API token for --user. It is shown only once.",
     create_token},
    {"list", nullptr, "List the valid REST API tokens and MCP client sign-ins.", list_tokens},
    {"revoke", "ID", "Revoke a token. ID is from the list, or is the REST API token itself.",
     revoke_token},
    {},
};

static const struct command_option options[] = {
    STATE_OPTION(struct account_task, state_directory),
    {"user", "NAME", "Owner of the token to create, or of the tokens to list.",
     OPTION_FIELD(struct account_task, user), .subcommands = "create, list"},
    {"days", "N", "Lifetime of the token in days (default: 90, maximum: 3650).",
     OPTION_FIELD(struct account_task, days), .min = 1, .max = DAYS_MAX, .subcommands = "create"},
    {"json", nullptr, "Print a JSON array instead of a table.",
     OPTION_FIELD(struct account_task, prints_json), .subcommands = "list"},
    {},
};

const struct command token_command = {
    .name = "token",
    .summary = "Create, list and revoke the gateway's API tokens.",
    .usage = "COMMAND [ID] [OPTION]...",
    .description =
        "Manage the gateway's tokens. Changes take effect immediately, even in a running gateway.",
    .examples = "  TOKEN=$(ardyn-capture token create --user alice)\n"
                "  ardyn-capture token revoke 4f0c9a1be277\n",
    .sections = {{.options = options}},
    .subcommands = subcommands,
    .run = accounts_run_command,
};
