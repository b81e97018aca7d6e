#include "audit/commands/trust.h"

#include <stdio.h>
#include <strings.h>
#include <unistd.h>

#include "formats/base/timestamp.h"
#include "formats/os/log.h"
#include "formats/os/trust_file_io.h"
#include "formats/os/usage.h"
#include "formats/os/xdg.h"
#include "verify/cli/file_output.h"

/* With a shorter prefix, a typo could select another key. */
constexpr size_t KEY_PREFIX_MIN_LEN = 8;

struct trust_edit;
typedef bool edit_fn(struct trust_edit *edit, struct error *err);

struct trust_edit {
	edit_fn *apply;
	const struct command_args *args;
	const char *path, *operand;
	struct trust_store operand_keys; /* the keys parsed from `operand`, if any */
	json_t *keys;                    /* the trust file's JWK array, borrowed */
	json_t *key_entries;             /* maps a hex key to the array of its JWKs */
	struct buffer messages;
};

static void
set_time_member(json_t *jwk, const char *name, int64_t time_us)
{
	if (time_us == INT64_MIN || time_us == INT64_MAX)
		return;
	struct timestamp_text text = timestamp_format(time_us);

	json_object_set_new(jwk, name, json_string(text.text));
}

/* Returns the borrowed array of the JWKs for `key`, which is empty if the file has none. */
static json_t *
get_key_entries(struct trust_edit *edit, const struct public_key *key)
{
	struct public_key_hex hex = public_key_to_hex(key);

	if (!json_object_get(edit->key_entries, hex.text))
		json_object_set_new(edit->key_entries, hex.text, json_array());
	return json_object_get(edit->key_entries, hex.text);
}

static void
append_key_message(struct trust_edit *edit, const char *prefix, const struct public_key *key)
{
	struct public_key_hex hex = public_key_to_hex(key);

	buffer_printf(&edit->messages, "%s %s\n", prefix, hex.text);
}

static int64_t
get_time_member(const json_t *jwk, const char *name, int64_t default_us)
{
	int64_t time_us;

	return timestamp_parse_rfc3339(bytes_trim(jansson_get_bytes(json_object_get(jwk, name))),
	                               &time_us)
	           ? time_us
	           : default_us;
}

/*
 * Sets *is_new if adding `key` would change its trust. A key is valid during the union of its
 * entries' validity windows, so an entry without a window would undo `retire`, and an entry within
 * a wider window would have no effect.
 */
static bool
check_is_new(struct trust_edit *edit, const struct trusted_key *key, bool *is_new,
             struct error *err)
{
	const json_t *key_entries = get_key_entries(edit, &key->key);
	struct public_key_hex hex = public_key_to_hex(&key->key);
	bool has_window = key->not_before_us != INT64_MIN || key->not_after_us != INT64_MAX;
	bool is_within_existing_window = false;

	*is_new = true;
	for (size_t i = 0; i < json_array_size(key_entries); i++) {
		const json_t *key_entry = json_array_get(key_entries, i);
		bool is_revoked = json_is_true(json_object_get(key_entry, "revoked"));
		int64_t from_us = get_time_member(key_entry, "not_before", INT64_MIN);
		int64_t to_us = get_time_member(key_entry, "not_after", INT64_MAX);

		if (is_revoked && !key->revoked)
			return FAIL(err, "%s: key %s is revoked, and cannot be added again",
			            edit->path, hex.text);
		if (key->revoked ? is_revoked
		                 : !has_window || (from_us == key->not_before_us &&
		                                   to_us == key->not_after_us))
			*is_new = false;
		is_within_existing_window |=
		    from_us <= key->not_before_us && key->not_after_us <= to_us;
	}
	return !*is_new || key->revoked || !is_within_existing_window ||
	       FAIL(err,
	            "%s: key %s already has a wider validity period, which add cannot narrow; use "
	            "retire",
	            edit->path, hex.text);
}

static bool
add_key(struct trust_edit *edit, struct trusted_key key, struct error *err)
{
	const char *name = options_get_value(&edit->args->options, "name");
	bool is_new;

	if (!command_line_get_time(edit->args, "not-before", &key.not_before_us, err) ||
	    !command_line_get_time(edit->args, "not-after", &key.not_after_us, err))
		return false;
	if (key.not_before_us > key.not_after_us)
		return FAIL(err, "invalid validity period: not-after is earlier than not-before");
	if (!check_is_new(edit, &key, &is_new, err))
		return false;
	append_key_message(edit,
	                   !is_new       ? "Already present, unchanged:"
	                   : key.revoked ? "Revoked"
	                                 : "Added",
	                   &key.key);
	if (!is_new)
		return true;
	json_t *jwk = public_key_to_jwk(&key.key);

	if (name || key.name)
		json_object_set_new(jwk, "name",
		                    jansson_new_string(bytes_from_string(name ? name : key.name)));
	set_time_member(jwk, "not_before", key.not_before_us);
	set_time_member(jwk, "not_after", key.not_after_us);
	if (key.revoked)
		json_object_set_new(jwk, "revoked", json_true());
	json_array_append(get_key_entries(edit, &key.key), jwk);
	return json_array_append_new(edit->keys, jwk) == 0;
}

static bool
add_operand_keys(struct trust_edit *edit, struct error *err)
{
	for (size_t i = 0; i < edit->operand_keys.count; i++)
		if (!add_key(edit, edit->operand_keys.items[i], err))
			return false;
	return true;
}

/* Sets *found to the one key that edit->operand identifies: by value, name or hex prefix. */
static bool
find_key(struct trust_edit *edit, struct public_key *found, struct error *err)
{
	size_t len = strlen(edit->operand), count = 0;

	if (edit->operand_keys.count > 0) {
		*found = edit->operand_keys.items[0].key;
		return edit->operand_keys.count == 1 ||
		       FAIL(err, "%s: contains %zu keys; expected one", edit->operand,
		            edit->operand_keys.count);
	}
	for (void *iterator = json_object_iter(edit->key_entries); iterator;
	     iterator = json_object_iter_next(edit->key_entries, iterator)) {
		const char *hex = json_object_iter_key(iterator);
		const json_t *key_entries = json_object_iter_value(iterator);
		bool is_match =
		    len >= KEY_PREFIX_MIN_LEN && strncasecmp(hex, edit->operand, len) == 0;

		for (size_t i = 0; i < json_array_size(key_entries); i++)
			is_match |= bytes_equal_string(jansson_get_bytes(json_object_get(
			                                   json_array_get(key_entries, i), "name")),
			                               edit->operand);
		if (is_match)
			hex_decode(found->bytes, bytes_from_string(hex));
		count += is_match;
	}
	return count == 1 ||
	       FAIL(err, "%s: %s \"%s\"; specify the hex key that `trust list` shows", edit->path,
	            count == 0 ? "no key matches" : "several keys match", edit->operand);
}

static bool
retire_key(struct trust_edit *edit, struct error *err)
{
	int64_t retire_us = edit->args->now_us;
	struct public_key key;

	if (!find_key(edit, &key, err) ||
	    !command_line_get_time(edit->args, "not-after", &retire_us, err))
		return false;
	const json_t *key_entries = get_key_entries(edit, &key);

	for (size_t i = 0; i < json_array_size(key_entries); i++)
		if (get_time_member(json_array_get(key_entries, i), "not_after", INT64_MAX) >
		    retire_us)
			set_time_member(json_array_get(key_entries, i), "not_after", retire_us);
	append_key_message(edit, "Retired", &key);
	return json_array_size(key_entries) > 0 ||
	       FAIL(err, "%s: key %s not found", edit->path, public_key_to_hex(&key).text);
}

/* An unknown key is added as revoked, so that no later `add` can trust it. */
static bool
revoke_key(struct trust_edit *edit, struct error *err)
{
	struct trusted_key key = {
	    .not_before_us = INT64_MIN, .not_after_us = INT64_MAX, .revoked = true};

	if (!find_key(edit, &key.key, err))
		return false;
	const json_t *key_entries = get_key_entries(edit, &key.key);

	if (json_array_size(key_entries) == 0)
		return add_key(edit, key, err);
	for (size_t i = 0; i < json_array_size(key_entries); i++)
		json_object_set_new(json_array_get(key_entries, i), "revoked", json_true());
	append_key_message(edit, "Revoked", &key.key);
	return true;
}

static bool
edit_keys(json_t *keys, void *context, struct error *err)
{
	struct trust_edit *edit = context;
	struct public_key key;

	edit->keys = keys;
	for (size_t i = 0; i < json_array_size(keys); i++)
		if (public_key_from_jwk(json_array_get(keys, i), &key, err))
			json_array_append(get_key_entries(edit, &key), json_array_get(keys, i));
	return edit->apply(edit, err);
}

static bool
read_operand(struct trust_edit *edit, bool must_be_key, struct error *err)
{
	bool is_stdin = strcmp(edit->operand, "-") == 0;
	struct stat file;

	/* A key name such as "ci" can also be the name of a directory. */
	if (is_stdin || (stat(edit->operand, &file) == 0 && !S_ISDIR(file.st_mode)))
		return trust_file_load(&edit->operand_keys, is_stdin ? "/dev/stdin" : edit->operand,
		                       err);
	if (trust_file_parse(&edit->operand_keys, bytes_from_string(edit->operand), err) ||
	    !must_be_key)
		return true;
	/* The message omits the operand, which could be a private key pasted by mistake. */
	error_add_prefix(err, "KEY is neither a file nor a public key");
	return false;
}

static bool
edit_trust_file(const struct command_args *args, const char *path, edit_fn *apply,
                struct error *err)
{
	struct trust_edit edit = {.apply = apply,
	                          .args = args,
	                          .path = path,
	                          .operand = args->options.operands[0],
	                          .key_entries = json_object()};
	bool ok = read_operand(&edit, apply == add_operand_keys, err) &&
	          trust_file_edit(path, edit_keys, &edit, err);

	if (ok)
		fputs(buffer_get_string(&edit.messages), stdout);
	json_decref(edit.key_entries);
	trust_store_free(&edit.operand_keys);
	buffer_free(&edit.messages);
	return ok;
}

static const char *
get_key_status(const struct trust_store *trust, const struct trusted_key *key, int64_t now_us)
{
	struct public_key_hex hex = public_key_to_hex(&key->key);

	if (key_entries_get_status(trust_find_key(trust, bytes_from_string(hex.text)), now_us) ==
	    KEY_REVOKED)
		return "revoked";
	return key->not_after_us < now_us    ? "retired"
	       : key->not_before_us > now_us ? "not yet"
	                                     : "trusted";
}

static bool
list_keys(const struct command_args *args, const char *path, struct error *err)
{
	static const struct table_column columns[] = {
	    {"key", "Key", CELL_TEXT},
	    {"status", "Status", CELL_TEXT},
	    {"not_before", "Not before", CELL_TIME},
	    {"not_after", "Not after", CELL_TIME},
	    {"name", "Name", CELL_TEXT},
	};
	static const struct table_schema schema = TABLE_SCHEMA("keys", "key", columns);
	[[gnu::cleanup(trust_store_free)]] struct trust_store trust = {};

	if ((options_get_value(&args->options, "trust") || access(path, F_OK) == 0) &&
	    !trust_file_load(&trust, path, err))
		return false;
	struct output output = output_from_fd(STDOUT_FILENO, "standard output");
	struct time_zone zone = args->zone;
	struct table table = {.output = &output, .format = args->format, .zone = &zone};

	trust_sort_keys(&trust);
	buffer_append_string(&output.text, args->format == FORMAT_JSON ? "{" : "");
	table_begin(&table, &schema);
	for (size_t i = 0; i < trust.count; i++) {
		const struct trusted_key *key = &trust.items[i];
		struct public_key_hex hex = public_key_to_hex(&key->key);

		table_add_row(
		    &table,
		    (struct cell[]){STRING_CELL(hex.text),
		                    STRING_CELL(get_key_status(&trust, key, args->now_us)),
		                    key->not_before_us == INT64_MIN ? EMPTY_CELL
		                                                    : TIME_CELL(key->not_before_us),
		                    key->not_after_us == INT64_MAX ? EMPTY_CELL
		                                                   : TIME_CELL(key->not_after_us),
		                    STRING_CELL(key->name)},
		    false);
	}
	table_end(&table);
	if (args->format == FORMAT_JSON) {
		buffer_append_string(&output.text, "\"file\":");
		cell_append_json(&output.text,
		                 &(struct cell){CELL_TEXT, 0, bytes_from_string(path)});
		buffer_append_string(&output.text, "}\n");
	}
	return output_close(&output, err);
}

static int
run_trust(struct command_args *args)
{
	const char *action = args->options.subcommand->name,
	           *trust_option = options_get_value(&args->options, "trust");
	edit_fn *apply = strcmp(action, "add") == 0      ? add_operand_keys
	                 : strcmp(action, "retire") == 0 ? retire_key
	                 : strcmp(action, "revoke") == 0 ? revoke_key
	                                                 : nullptr;
	struct error err;

	if (options_get_value(&args->options, "not-after") && (!apply || apply == revoke_key))
		return usage_report_error(
		    "--not-after requires add or retire; revoke applies to all times");
	AUTO_FREE char *path = trust_option ? memory_copy_string(bytes_from_string(trust_option))
	                                    : xdg_get_default_path(DEFAULT_PATH_TRUST, &err);
	bool ok = path &&
	          (apply ? edit_trust_file(args, path, apply, &err) : list_keys(args, path, &err));

	if (!ok)
		log_error("%s", err.message);
	return ok ? EXIT_SUCCESS : EXIT_ERROR;
}

static const struct command_option option_table[] = {
    {"trust", "FILE", "The trust file (default: $XDG_CONFIG_HOME/ardyn/trust.json).",
     .rejects_repeat = true},
    {"name", "TEXT", "The name of the key in reports.", .subcommands = "add",
     .rejects_repeat = true},
    {"not-before", "TIME", "The start of the key's validity period.", .subcommands = "add",
     .rejects_repeat = true},
    {"not-after", "TIME",
     "For add and retire: the end of the key's validity period (default for retire: now).",
     .rejects_repeat = true},
    {},
};

static const struct subcommand subcommands[] = {
    {"add", "KEY", .summary = "Trust KEY."},
    {"list", .summary = "List the keys and their status."},
    {"retire", "KEY",
     .summary = "Trust KEY only for what it has signed so far, as in key rotation."},
    {"revoke", "KEY", .summary = "Distrust everything that KEY signed, as after a compromise."},
    {},
};

const struct audit_command audit_trust = {
    .command.name = "trust",
    .command.summary = "Add, list, retire and revoke trusted public keys.",
    .command.usage = "COMMAND [KEY] [OPTION]...",
    .command.description = "Edits the trust file. Get a public key from its owner, never from the "
                           "evidence. KEY is a file (JWK, PEM, OpenSSH or hex), - for standard "
                           "input, or the key in hex. A key that is already in the trust file may "
                           "also be given by its name, or by at least its first eight hex digits.",
    .command.examples = "  ardyn-audit trust add --name 'CI recorder' recorder.jwk\n"
                        "  ardyn-audit trust retire 'CI recorder' --not-after 2027-01-01\n"
                        "  ardyn-audit trust revoke 3b6a27bc\n",
    .command.sections = {{.options = option_table}, FORMAT_SECTION, ZONE_SECTION},
    .command.subcommands = subcommands,
    .command.run = command_line_run_command,
    .run = run_trust,
};
