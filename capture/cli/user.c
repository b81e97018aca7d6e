#include "capture/cli/user.h"

#include <unistd.h>

#include "capture/cli/accounts.h"
#include "formats/base/utf8.h"
#include "formats/os/log.h"

/* Reads only up to the newline, so that a terminal or an open pipe does not block. */
static bool
read_password_line(struct buffer *line, struct error *err)
{
	char byte;

	while (line->len <= 2 * PASSWORD_MAX_BYTES && read(STDIN_FILENO, &byte, 1) == 1 &&
	       byte != '\n')
		buffer_append_char(line, byte);
	if (line->len > 0 && line->ptr[line->len - 1] == '\r')
		line->len--;
	return !utf8_has_utf16_bom(buffer_get_bytes(line)) ||
	       FAIL(err, "the password is saved as UTF-16; save it as UTF-8");
}

static bool
prompt_for_password(struct buffer *password, struct error *err)
{
	if (!isatty(STDIN_FILENO))
		return FAIL(
		    err, "cannot prompt for a password without a terminal; use --password-stdin");
	char *input = getpass("Password: ");

	buffer_append_string(password, input ? input : "");
	input = getpass("Password again: ");
	bool matches = bytes_equal(buffer_get_bytes(password), bytes_from_string(input));
	if (input)
		sodium_memzero(input, strlen(input));
	return matches || FAIL(err, "the two passwords differ");
}

static bool
read_and_hash_password(const struct account_task *task, struct password_hash *hash,
                       struct error *err)
{
	[[gnu::cleanup(buffer_free)]] struct buffer password = {};
	bool succeeded =
	    (task->reads_password_from_stdin ? read_password_line : prompt_for_password)(&password,
	                                                                                 err) &&
	    password_compute_hash(utf8_strip_bom(buffer_get_bytes(&password)), hash, err);

	if (password.ptr)
		sodium_memzero(password.ptr, password.capacity);
	return succeeded;
}

static bool
add_user(void *context, struct error *err)
{
	struct account_task *task = context;
	json_auto_t *existing = user_find(&task->state, task->operand, err);
	struct password_hash hash;

	if (existing)
		return FAIL(err, "there is already a user named %s",
		            row_get_text(existing, "name"));
	if (!user_check_name(task->operand, err) || !read_and_hash_password(task, &hash, err) ||
	    !user_add(&task->state, task->operand, &hash, task->is_admin, task->actor_label, err))
		return false;
	log_info("added the %s %s", task->is_admin ? "admin" : "user", task->operand);
	return true;
}

static bool
list_users(void *context, struct error *)
{
	struct account_task *task = context;

	accounts_print_rows(task, users_list(&task->state),
	                    (const char *const[]){"name", "role", "status", "created_at", nullptr});
	return true;
}

static bool
disable_user(void *context, struct error *err)
{
	struct account_task *task = context;

	return user_set_disabled(&task->state, task->operand, true, task->actor_label, err);
}

static bool
enable_user(void *context, struct error *err)
{
	struct account_task *task = context;

	return user_set_disabled(&task->state, task->operand, false, task->actor_label, err);
}

static bool
set_password(void *context, struct error *err)
{
	struct account_task *task = context;
	json_auto_t *existing = user_find(&task->state, task->operand, err);
	struct password_hash hash;

	return existing && read_and_hash_password(task, &hash, err) &&
	       user_set_password(&task->state, task->operand, &hash, task->actor_label, err);
}

static const struct subcommand subcommands[] = {
    {"add", "NAME", "Add a user, and prompt for a password.", add_user},
    {"list", nullptr, "List the users.", list_users},
    {"disable", "NAME", "Revoke a user's tokens, and stop using their credentials.", disable_user},
    {"enable", "NAME", "Enable a disabled user.", enable_user},
    {"password", "NAME", "Set a user's password, and sign them out.", set_password},
    {},
};

static const struct command_option options[] = {
    STATE_OPTION(struct account_task, state_directory),
    {"admin", nullptr,
     "Make the user an admin, who can manage every connection, see every receipt, revoke any token "
     "and edit the catalogue.",
     OPTION_FIELD(struct account_task, is_admin), .subcommands = "add"},
    {"password-stdin", nullptr,
     "Read the password from the first line of standard input instead of prompting twice.",
     OPTION_FIELD(struct account_task, reads_password_from_stdin), .subcommands = "add, password"},
    {"json", nullptr, "Print a JSON array instead of a table.",
     OPTION_FIELD(struct account_task, prints_json), .subcommands = "list"},
    {},
};

const struct command user_command = {
    .name = "user",
    .summary = "Add, list and disable the gateway's users.",
    .usage = "COMMAND [NAME] [OPTION]...",
    .description = "Manage the gateway's user accounts. Changes take effect immediately, even in a "
                   "running gateway.",
    .examples = "  ardyn-capture user add alice --admin\n"
                "  ardyn-capture user add ci --password-stdin < password.txt\n",
    .sections = {{.options = options}},
    .subcommands = subcommands,
    .run = accounts_run_command,
};
