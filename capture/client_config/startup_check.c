#include "capture/client_config/startup_check.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include "capture/client_config/login_hint.h"
#include "capture/client_config/proxy_args.h"
#include "capture/client_config/servers.h"
#include "capture/client_config/wrap.h"
#include "capture/store/signing_key.h"
#include "formats/os/file.h"
#include "formats/os/xdg.h"

struct startup_check {
	const struct client_server *server;
	const char *config_path;
	struct proxy_args args;
};

static bool
is_proxy_option(struct bytes name, const struct option *proxy_options)
{
	if (!bytes_starts_with(name, BYTES("--")))
		return false;
	for (const struct option *candidate = proxy_options; candidate->name; candidate++)
		if (bytes_equal_string(bytes_skip(name, strlen("--")), candidate->name))
			return true;
	return false;
}

/* Returns the decoded value of `name` in the entry's `env`, or NO_BYTES. */
static struct bytes
get_entry_variable(struct startup_check *check, struct bytes name)
{
	struct scanner items = span_iterate(check->server->fields[FIELD_ENV].value);
	struct arena *arena = &check->args.arena;

	for (struct config_member member; span_next_member(&items, &member.name, &member.value);)
		if (bytes_equal(span_decode_string(member.name, arena), name))
			return span_decode_string(member.value, arena);
	return NO_BYTES;
}

/* A variable with another name may come from the client's environment or from an `envFile`. */
static bool
is_header_variable_missing(struct startup_check *check, struct bytes pair)
{
	struct bytes header;

	if (!bytes_split(&pair, '=', &header))
		return true;
	if (!bytes_starts_with(pair, BYTES(WRAP_HEADER_PREFIX)))
		return pair.len == 0;
	struct bytes value = get_entry_variable(check, pair);

	return !value.ptr || bytes_trim(value).len == 0;
}

static const char *
check_option(struct startup_check *check, const struct proxy_option *option,
             const struct option *proxy_options)
{
	if (!is_proxy_option(option->name, proxy_options))
		return "args contains an unknown proxy option";
	if (!option->value.ptr && !proxy_args_is_flag(option->name))
		return "the last option in args has no value";
	if (bytes_equal_string(option->name, "--listen"))
		return "with --listen, the proxy does not read the client's standard input";
	if (bytes_equal_string(option->name, "--header-env") &&
	    is_header_variable_missing(check, option->value))
		return "a --header-env variable is not set in env";
	return nullptr;
}

/* Returns the value of `option_name`, or else of `variable_name` (may be nullptr) in `env`. */
static struct bytes
get_setting(struct startup_check *check, const char *option_name, const char *variable_name)
{
	const struct proxy_option *option = proxy_args_find_option(&check->args, option_name);

	if (option)
		return option->value;
	return variable_name ? get_entry_variable(check, bytes_from_string(variable_name))
	                     : NO_BYTES;
}

static bool
is_readable_file(const char *path)
{
	struct stat status;

	return stat(path, &status) == 0 && S_ISREG(status.st_mode) && access(path, R_OK) == 0;
}

static const char *
check_key_file(const char *path)
{
	struct error ignored;

	if (!is_readable_file(path))
		return "the key file does not exist or cannot be read";
	struct signing_key *key = signing_key_load(path, &ignored);

	if (!key)
		return "the key file does not contain an Ed25519 private key";
	bool is_valid = signing_key_watch_trust_file(key, &ignored);

	signing_key_free(key);
	return is_valid ? nullptr : "the key is revoked or retired, or the trust file is malformed";
}

/* The proxy creates the store with any missing parent directories. */
static const char *
check_store_directory(const char *path)
{
	struct stat status;

	if (stat(path, &status) == 0)
		return S_ISDIR(status.st_mode) && access(path, W_OK | X_OK) == 0
		           ? nullptr
		           : "the store is not a writable directory";
	if (errno != ENOENT)
		return "the store is not a writable directory";
	AUTO_FREE char *parent = file_get_parent(path);
	return strcmp(parent, path) != 0 ? check_store_directory(parent) : nullptr;
}

static const char *
check_ca_file(const char *path)
{
	return is_readable_file(path) ? nullptr : "the --ca-file does not exist or cannot be read";
}

static const char *
check_path(struct startup_check *check, struct bytes setting,
           const char *(*check_function)(const char *path))
{
	if (!setting.ptr)
		return nullptr;
	AUTO_FREE char *path = servers_resolve_path(check->server, check->config_path, setting);
	return path ? check_function(path) : nullptr;
}

static const char *
check_key(struct startup_check *check)
{
	struct bytes setting = get_setting(check, "--key", "ARDYN_KEY");
	struct error ignored;

	if (proxy_args_find_option(&check->args, "--key-env"))
		return proxy_args_find_option(&check->args, "--key")
		           ? "args contains both --key and --key-env"
		           : nullptr;
	if (setting.ptr)
		return check_path(check, setting, check_key_file);
	/* The proxy creates a missing default key. */
	AUTO_FREE char *path = xdg_get_default_path(DEFAULT_PATH_SIGNING_KEY, &ignored);
	return path && access(path, F_OK) == 0 ? check_key_file(path) : nullptr;
}

/* The client's OAuth settings have no effect on a command, so the proxy needs its own login. */
static const char *
check_login(struct startup_check *check)
{
	struct span entry = check->server->entry;
	struct bytes url_text = get_setting(check, "--url", nullptr);
	struct bytes state = get_setting(check, "--state", nullptr);
	[[gnu::cleanup(url_free)]] struct url url = {};
	struct error ignored;

	if (!login_hint_is_oauth_setting(client_file_find_member(entry, "oauth")) &&
	    !login_hint_is_oauth_setting(client_file_find_member(entry, "auth")))
		return nullptr;
	if (!url_text.ptr || strstr(url_text.ptr, "${") || !url_parse(url_text.ptr, &url, &ignored))
		return nullptr;
	AUTO_FREE char *state_directory =
	    state.ptr ? servers_resolve_path(check->server, check->config_path, state) : nullptr;
	bool has_login = login_hint_has_login(state_directory, &url);

	return has_login
	           ? nullptr
	           : "the server has OAuth settings but no stored login; run ardyn-capture login";
}

const char *
startup_check_server(const struct client_server *server, const char *config_path,
                     const struct option *proxy_options)
{
	struct startup_check check = {server, config_path, proxy_args_parse(server)};
	const char *reason = nullptr;

	for (size_t i = 0; i < check.args.count && !reason; i++)
		reason = check_option(&check, &check.args.items[i], proxy_options);
	if (!reason)
		reason = check_key(&check);
	if (!reason)
		reason = check_path(&check, get_setting(&check, "--store", "ARDYN_STORE"),
		                    check_store_directory);
	if (!reason)
		reason =
		    check_path(&check, get_setting(&check, "--ca-file", nullptr), check_ca_file);
	if (!reason)
		reason = check_login(&check);
	proxy_args_free(&check.args);
	return reason;
}
