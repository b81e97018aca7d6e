#include "capture/client_config/default_paths.h"

#include "formats/base/memory.h"

enum base_directory {
	BASE_HOME,
	BASE_XDG_CONFIG,
	BASE_CWD
};

static const struct {
	const char *client;
	enum base_directory base;
	const char *relative_path;
} config_locations[] = {
    {"Claude Desktop", BASE_XDG_CONFIG, "Claude/claude_desktop_config.json"},
    {"Claude Desktop", BASE_HOME, "Library/Application Support/Claude/claude_desktop_config.json"},
    {"Claude Code", BASE_HOME, ".claude.json"},
    {"Claude Code", BASE_CWD, ".mcp.json"},
    {"Cursor", BASE_HOME, ".cursor/mcp.json"},
    {"Cursor", BASE_CWD, ".cursor/mcp.json"},
    {"VS Code", BASE_XDG_CONFIG, "Code/User/mcp.json"},
    {"VS Code", BASE_XDG_CONFIG, "Code/User/settings.json"},
    {"VS Code", BASE_XDG_CONFIG, "Code - Insiders/User/mcp.json"},
    {"VS Code", BASE_HOME, ".vscode-server/data/User/mcp.json"},
    {"VS Code", BASE_HOME, "Library/Application Support/Code/User/mcp.json"},
    {"VS Code", BASE_CWD, ".vscode/mcp.json"},
    {".NET", BASE_CWD, "appsettings.json"},
    {".NET", BASE_CWD, "appsettings.Development.json"},
};

static char *
build_path(enum base_directory base, const char *relative_path)
{
	const char *home = getenv("HOME"), *config = getenv("XDG_CONFIG_HOME");

	if (base == BASE_CWD)
		return memory_copy_string(bytes_from_string(relative_path));
	if (base == BASE_XDG_CONFIG && config && config[0] == '/')
		return memory_printf("%s/%s", config, relative_path);
	return memory_printf("%s/%s%s", home ? home : "", base == BASE_XDG_CONFIG ? ".config/" : "",
	                     relative_path);
}

static bool
contains_path(const struct default_configs *configs, const char *path)
{
	for (size_t i = 0; i < configs->count; i++)
		if (strcmp(configs->items[i].path, path) == 0)
			return true;
	return false;
}

struct default_configs
default_paths_find_configs(void)
{
	struct default_configs configs = {};

	for (size_t i = 0; i < COUNT_OF(config_locations); i++) {
		AUTO_FREE char *path =
		    build_path(config_locations[i].base, config_locations[i].relative_path);
		char *real_path = realpath(path, nullptr);

		if (real_path && !contains_path(&configs, real_path))
			*LIST_APPEND(&configs) =
			    (struct default_config){config_locations[i].client, real_path};
		else
			free(real_path);
	}
	return configs;
}

void
default_paths_free_configs(struct default_configs *configs)
{
	for (size_t i = 0; i < configs->count; i++)
		free(configs->items[i].path);
	free(configs->items);
	*configs = (struct default_configs){};
}
