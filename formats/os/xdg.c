#include "formats/os/xdg.h"

#include <pwd.h>
#include <unistd.h>

#include "formats/base/memory.h"

static bool
is_nonempty(const char *value)
{
	return value && value[0] != '\0';
}

char *
xdg_get_default_path(enum default_path type, struct error *err)
{
	static const struct {
		const char *variable, *home_fallback, *path;
	} defaults[] = {
	    [DEFAULT_PATH_STORE] = {"XDG_STATE_HOME", ".local/state", "ardyn/store"},
	    [DEFAULT_PATH_SIGNING_KEY] = {"XDG_CONFIG_HOME", ".config", "ardyn/signing-key.pem"},
	    [DEFAULT_PATH_TRUST] = {"XDG_CONFIG_HOME", ".config", "ardyn/trust.json"},
	    [DEFAULT_PATH_GATEWAY_STATE] = {"XDG_DATA_HOME", ".local/share", "ardyn"},
	};
	const char *base = getenv(defaults[type].variable);
	const char *home = getenv("HOME");

	/* The XDG specification requires relative paths to be ignored. */
	if (base && base[0] == '/')
		return memory_printf("%s/%s", base, defaults[type].path);
	if (!is_nonempty(home)) {
		/* MCP clients start servers with a minimal environment. */
		const struct passwd *user = getpwuid(getuid());

		home = user ? user->pw_dir : nullptr;
	}
	if (!is_nonempty(home)) {
		error_set(err, "neither %s nor HOME is set", defaults[type].variable);
		return nullptr;
	}
	return memory_printf("%s/%s/%s", home, defaults[type].home_fallback, defaults[type].path);
}
