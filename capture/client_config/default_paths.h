/* The default paths of MCP clients' configuration files. */
#ifndef CAPTURE_CLIENT_CONFIG_DEFAULT_PATHS_H
#define CAPTURE_CLIENT_CONFIG_DEFAULT_PATHS_H

#include <stddef.h>

struct default_config {
	const char *client;
	char *path;
};

struct default_configs {
	struct default_config *items;
	size_t count, capacity;
};

/* Returns the files that exist for this user and in the current directory, without duplicates. */
struct default_configs default_paths_find_configs(void);
void default_paths_free_configs(struct default_configs *configs);

#endif
