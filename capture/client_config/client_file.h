/* Finds the MCP servers in a client's configuration, as spans of its text. */
#ifndef CAPTURE_CLIENT_CONFIG_CLIENT_FILE_H
#define CAPTURE_CLIENT_CONFIG_CLIENT_FILE_H

#include "formats/json/span.h"

/* Claude Code keeps its history in the same file, which can grow to tens of megabytes. */
constexpr size_t CLIENT_FILE_MAX_BYTES = 256 * MIB;

/* A member of a JSON object. Both spans are absent if the member does not exist. */
struct config_member {
	struct span name, value;
};

enum config_field {
	FIELD_TYPE,
	FIELD_COMMAND,
	FIELD_ARGS,
	FIELD_ENV,
	FIELD_URL,
	FIELD_HEADERS,
	FIELD_COUNT,
};

struct client_server {
	struct span name, project; /* strings; either may be absent */
	struct span entry;
	struct config_member fields[FIELD_COUNT];
	bool is_pascal_case;            /* the member names follow the .NET convention */
	const char *unsupported_reason; /* nullptr for a valid stdio or Streamable HTTP server */
};

struct client_file {
	struct client_server *items;
	size_t count, capacity;
	bool has_section; /* the file has a server section, possibly empty */
};

/*
 * Parses `text`, which may have a byte order mark, comments and trailing commas. `out` borrows
 * `text`.
 */
[[nodiscard]] bool client_file_parse(struct bytes text, struct client_file *out, struct error *err);
/* Reads `path` into `text` and parses it into `out`. An error message includes `path`. */
[[nodiscard]] bool client_file_load(const char *path, struct buffer *text, struct client_file *out,
                                    struct error *err);
/* Returns false, with `path` in `err`, if `file` has no server section. An empty section passes. */
[[nodiscard]] bool client_file_require_section(const struct client_file *file, const char *path,
                                               struct error *err);
void client_file_free(struct client_file *file);

/* Returns the member name for `field` in the naming convention of `server`. */
const char *client_server_get_field_name(const struct client_server *server,
                                         enum config_field field);
/* Returns the first member of `object` that equals the lower-case `name`, ignoring case. */
struct config_member client_file_find_member(struct span object, const char *name);

static inline bool
client_server_is_remote(const struct client_server *server)
{
	return server->fields[FIELD_COMMAND].value.type == SPAN_ABSENT;
}

#endif
