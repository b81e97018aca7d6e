#include "capture/cli/recorder_options.h"

#include <unistd.h>

#include "capture/cli/key_loader.h"
#include "capture/recorder/credential_values.h"
#include "capture/recorder/known_secrets.h"
#include "capture/store/store.h"
#include "formats/base/utf8.h"
#include "formats/json/canonical.h"
#include "formats/os/log.h"
#include "formats/os/xdg.h"

/* Leaves space for 256 heads in the same `open` record. */
static constexpr size_t LABELS_MAX_BYTES = 16 * KIB;

/* Variable names are shorter than this, and every encoding of a key is at least this long. */
static constexpr int VARIABLE_NAME_MAX_BYTES = 64;

static bool
parse_label(const struct command_option *, char *pair, void *field, struct error *err)
{
	struct recorder_setup *setup = field;
	const char *equals = strchr(pair, '=');

	if (!equals || equals == pair || !utf8_is_valid(bytes_from_string(pair)))
		return FAIL(err, "--label needs KEY=VALUE in UTF-8, not '%s'", pair);
	if (!setup->labels)
		setup->labels = json_object();
	size_t key_len = (size_t)(equals - pair);
	if (json_object_getn(setup->labels, pair, key_len))
		return FAIL(err, "--label gives '%.*s' twice", (int)key_len, pair);
	json_object_setn_new(setup->labels, pair, key_len, json_string(equals + 1));
	return true;
}

static bool
check_single_key_source(const struct recorder_setup *setup, struct error *err)
{
	return !setup->key_file || !setup->key_variable ||
	       FAIL(err, "give --key or --key-env, not both");
}

static bool
parse_key_file(const struct command_option *, char *value, void *field, struct error *err)
{
	struct recorder_setup *setup = field;

	setup->key_file = value;
	return check_single_key_source(setup, err);
}

static bool
parse_key_variable(const struct command_option *, char *value, void *field, struct error *err)
{
	struct recorder_setup *setup = field;

	/* Otherwise the "variable is not set" error would print the key. */
	if (signing_key_is_key_text(bytes_from_string(value)) ||
	    strlen(value) >= VARIABLE_NAME_MAX_BYTES)
		return FAIL(err,
		            "--key-env needs the name of a variable, not its value: omit the $");
	setup->key_variable = value;
	return check_single_key_source(setup, err);
}

const struct command_option recorder_option_table[] = {
    {"store", "DIR", "Log directory (default: $ARDYN_STORE, or ~/.local/state/ardyn/store).",
     OPTION_FIELD(struct recorder_setup, store)},
    {"key", "FILE",
     "Signing key in PKCS#8 PEM, outside the store (default: $ARDYN_KEY, or "
     "~/.config/ardyn/signing-key.pem, created on first use).",
     .parse = parse_key_file},
    {"key-env", "VAR",
     "Read the signing key, as base64-encoded PEM, from the environment variable VAR. Servers do "
     "not inherit VAR.",
     .parse = parse_key_variable},
    {"label", "KEY=VALUE", "Add a signed label, such as a commit ID, to each log. Repeatable.",
     .parse = parse_label},
    {"mask-env", "VAR",
     "Also mask the value of the environment variable VAR in the log. Prints a warning if VAR is "
     "unset or shorter than 4 bytes. Repeatable.",
     OPTION_FIELD(struct recorder_setup, masked_variables)},
    {"no-mask", nullptr,
     "Disable secret detection. Values that options name and the credentials of HTTP requests are "
     "still masked.",
     OPTION_FIELD(struct recorder_setup, no_mask)},
    {"rotate-mib", "N",
     "Rotate the log at N MiB (default and maximum: 256). Logs also rotate daily.",
     OPTION_FIELD(struct recorder_setup, rotate_mib), .min = 1, .max = JOURNAL_ROTATE_BYTES / MIB},
    {},
};

/* Auditors receive the complete store, so it must not contain the signing key. */
static bool
check_outside_store(const char *key_path, const char *store_path, struct error *err)
{
	return !store_contains_path(store_path, key_path) ||
	       FAIL(err, "%s: the signing key must not be inside the store %s", key_path,
	            store_path);
}

static bool
load_key(struct recorder_setup *setup, struct error *err)
{
	const char *explicit_path = setup->key_file;

	if (setup->key_variable) {
		setup->key = key_loader_load_variable(setup->key_variable, err);
		return setup->key != nullptr;
	}
	if (!key_loader_resolve_path(&explicit_path, err))
		return false;
	AUTO_FREE char *path = explicit_path ? memory_copy_string(bytes_from_string(explicit_path))
	                                     : xdg_get_default_path(DEFAULT_PATH_SIGNING_KEY, err);
	if (path)
		setup->key = explicit_path ? key_loader_load_file(path, err)
		                           : key_loader_load_default(path, err);
	if (setup->key && !check_outside_store(path, setup->store_path, err)) {
		signing_key_free(setup->key);
		setup->key = nullptr;
	}
	return setup->key != nullptr;
}

static bool
resolve_store_path(struct recorder_setup *setup, struct error *err)
{
	const char *explicit_path = setup->store ? setup->store : getenv("ARDYN_STORE");

	free(setup->store_path);
	setup->store_path = explicit_path && *explicit_path
	                        ? memory_copy_string(bytes_from_string(explicit_path))
	                        : xdg_get_default_path(DEFAULT_PATH_STORE, err);
	return setup->store_path != nullptr;
}

static bool
write_labels(struct buffer *out, json_t *labels, struct error *err)
{
	[[gnu::cleanup(buffer_free)]] struct buffer text = {};

	jansson_append(&text, json_incref(labels), JSON_COMPACT);
	struct scanner scanner = scanner_create(buffer_get_bytes(&text));
	const char *error_text = canonical_append_value(out, &scanner, NUMBERS_SAFE_UINT);
	if (error_text)
		return FAIL(err, "--label: %s", error_text);
	return out->len <= LABELS_MAX_BYTES ||
	       FAIL(err, "--label: the labels exceed 16 KiB in total");
}

/* Returns false if `text` may be a secret that the shell expanded, which no message may quote. */
static bool
is_variable_name(const char *text)
{
	return !text[strspn(text, "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_")] &&
	       !credential_is_random(bytes_from_string(text));
}

static void
register_environment_secrets(const struct recorder_setup *setup)
{
	struct masker *masker = recorder_get_masker(setup->recorder);

	if (!setup->no_mask)
		for (char **pair = environ; *pair; pair++)
			masker_add_variable(masker, bytes_from_string(*pair));
	for (size_t i = 0; i < setup->masked_variables.count; i++) {
		const char *name = setup->masked_variables.items[i];
		struct bytes value = bytes_from_string(getenv(name));

		if (value.ptr && bytes_trim(value).len >= SECRET_MIN_BYTES)
			masker_add_secret(masker, value);
		else if (value.ptr)
			log_warning(
			    "--mask-env %s: the value has fewer than %d bytes, so it is not masked",
			    name, SECRET_MIN_BYTES);
		else if (is_variable_name(name))
			log_warning(
			    "--mask-env %s: the variable is not set, so nothing is masked for it",
			    name);
		else
			log_warning("--mask-env: no variable has the given name; if it is a value, "
			            "omit the $");
	}
}

bool
recorder_setup_prepare(struct recorder_setup *setup, struct error *err)
{
	/* A key variable can be read only once. */
	if (setup->key)
		return true;
	return resolve_store_path(setup, err) && load_key(setup, err);
}

bool
recorder_setup_open(struct recorder_setup *setup, struct event_base *base, struct error *err)
{
	[[gnu::cleanup(buffer_free)]] struct buffer labels = {};

	if ((!setup->labels || write_labels(&labels, setup->labels, err)) &&
	    recorder_setup_prepare(setup, err)) {
		struct journal_options options = {
		    .store = setup->store_path,
		    .key = setup->key,
		    .labels = {labels.ptr, labels.len},
		    .rotate_bytes = setup->rotate_mib * MIB,
		};
		enum masking_mode masking = setup->no_mask ? MASK_KNOWN_ONLY : MASK_RECOGNISED;

		setup->recorder = recorder_open(base, &options, masking, err);
	}
	if (!setup->recorder)
		return false;
	register_environment_secrets(setup);
	return true;
}

void
recorder_setup_free(struct recorder_setup *setup)
{
	recorder_free(setup->recorder);
	signing_key_free(setup->key);
	json_decref(setup->labels);
	free(setup->masked_variables.items);
	free(setup->store_path);
	*setup = (struct recorder_setup){};
}
