#include "capture/cli/keygen.h"

#include <unistd.h>

#include "capture/cli/command_line.h"
#include "capture/cli/key_loader.h"
#include "capture/transport/url.h"
#include "formats/ledger/ledger.h"
#include "formats/os/log.h"
#include "formats/os/usage.h"
#include "formats/os/xdg.h"

struct keygen_args {
	const char *path; /* nullptr for the default path */
	const char *origin, *witness_name, *witness_url;
	bool public_only;
};

static bool
parse_origin(const struct command_option *, char *value, void *field, struct error *err)
{
	*(const char **)field = value;
	return ledger_origin_is_valid(bytes_from_string(value)) ||
	       FAIL(err, "--log: an origin has 1 to 255 of A-Z a-z 0-9 . _ ~ : / -, such as "
	                 "example.com/agents");
}

static bool
parse_witness_name(const struct command_option *, char *value, void *field, struct error *err)
{
	struct note_key key;

	*(const char **)field = value;
	if (strcmp(value, "none") == 0)
		return FAIL(err, "--witness: the name `none` is reserved in a policy");
	if (note_key_init(&key, bytes_from_string(value), NOTE_KEY_WITNESS, &(struct public_key){},
	                  err))
		return true;
	error_add_prefix(err, "--witness");
	return false;
}

static bool
parse_witness_url(const struct command_option *, char *value, void *field, struct error *err)
{
	[[gnu::cleanup(url_free)]] struct url url = {};

	*(const char **)field = value;
	if (!url_parse(value, &url, err)) {
		error_add_prefix(err, "--url");
		return false;
	}
	return (!url.user && !strpbrk(value, "?# \t\r\n")) ||
	       FAIL(err, "--url must not have a user name, a query, a fragment or whitespace");
}

static bool
check_option_combination(const struct keygen_args *arguments, struct error *err)
{
	if (arguments->origin && arguments->witness_name)
		return FAIL(err,
		            "--log and --witness exclude each other: a witness needs its own key");
	if (arguments->witness_url && !arguments->witness_name)
		return FAIL(err, "--url requires --witness");
	if (arguments->witness_name && !arguments->path)
		return FAIL(err,
		            "--witness requires --key, because the default key is the recorder's");
	return true;
}

static bool
print_policy_line(const struct keygen_args *arguments, const struct public_key *public_key,
                  struct error *err)
{
	const char *name = arguments->origin ? arguments->origin : arguments->witness_name;
	[[gnu::cleanup(buffer_free)]] struct buffer line = {};
	struct note_key key;

	if (!note_key_init(&key, bytes_from_string(name),
	                   arguments->origin ? NOTE_KEY_LOG : NOTE_KEY_WITNESS, public_key, err))
		return false;
	if (arguments->origin)
		buffer_append_string(&line, "log ");
	else
		buffer_printf(&line, "witness %s ", name);
	note_key_write(&line, &key);
	if (arguments->witness_url)
		buffer_printf(&line, " %s", arguments->witness_url);
	puts(buffer_get_string(&line));
	return true;
}

static struct signing_key *
load_or_create_key(const struct keygen_args *arguments, const char *path, struct error *err)
{
	if (arguments->public_only)
		return signing_key_load(path, err);
	if (access(path, F_OK) == 0) {
		error_set(err, "%s: the key file already exists; --public prints its public key",
		          path);
		return nullptr;
	}
	return arguments->path ? signing_key_create(path, err)
	                       : key_loader_create_default(path, err);
}

static int
print_public_key(void *context, const struct parsed_options *)
{
	struct keygen_args *arguments = context;
	struct error err;

	if (!check_option_combination(arguments, &err) ||
	    !key_loader_resolve_path(&arguments->path, &err))
		return usage_report_error("%s", err.message);
	AUTO_FREE char *default_path =
	    arguments->path ? nullptr : xdg_get_default_path(DEFAULT_PATH_SIGNING_KEY, &err);
	const char *path = arguments->path ? arguments->path : default_path;
	struct signing_key *key = path ? load_or_create_key(arguments, path, &err) : nullptr;
	int status = command_report_status(key != nullptr, &err);

	if (key && (arguments->origin || arguments->witness_name))
		status = command_report_status(
		    print_policy_line(arguments, signing_key_get_public_key(key), &err), &err);
	else if (key)
		command_print_json(public_key_to_jwk(signing_key_get_public_key(key)),
		                   JSON_COMPACT);
	signing_key_free(key);
	return status;
}

static int
run_keygen(const struct command *command, int argc, char **argv)
{
	return command_line_run(command, argc, argv, &(struct keygen_args){}, print_public_key);
}

static const struct command_option options[] = {
    {"key", "FILE", "Private key file (default: $ARDYN_KEY, or ~/.config/ardyn/signing-key.pem).",
     OPTION_FIELD(struct keygen_args, path)},
    {"public", nullptr, "Print the public key of the existing key file, and create nothing.",
     OPTION_FIELD(struct keygen_args, public_only)},
    {"log", "ORIGIN", "Print the `log` line of a witness policy for ORIGIN, instead of a JWK.",
     OPTION_PARSER(parse_origin, struct keygen_args, origin)},
    {"witness", "NAME", "Print the `witness` line of a witness policy for NAME, instead of a JWK.",
     OPTION_PARSER(parse_witness_name, struct keygen_args, witness_name)},
    {"url", "URL", "Add the witness's URL to the `witness` line.",
     OPTION_PARSER(parse_witness_url, struct keygen_args, witness_url)},
    {},
};

const struct command keygen_command = {
    .name = "keygen",
    .summary = "Generate a signing key and print its public key.",
    .usage = "[--key FILE] [--public] [--log ORIGIN | --witness NAME [--url URL]]",
    .description = "Generate an Ed25519 signing key, and print its public key as a JWK for "
                   "`ardyn-verify --trust`. An existing key is never overwritten. A key created at "
                   "the default path is also added to your trust file.",
    .examples = "  ardyn-capture keygen --key ci-key.pem > ci-trust.json\n"
                "  ardyn-capture keygen --public > for-the-auditor.json\n"
                "  ardyn-capture keygen --public --log example.com/agents >> witnesses.policy\n",
    .sections = {{.options = options}},
    .operands = OPERANDS_NONE,
    .run = run_keygen,
};
