/* A capability is one tool of one connection, pinned to one descriptor. */
#ifndef CAPTURE_GATEWAY_MODEL_CAPABILITIES_H
#define CAPTURE_GATEWAY_MODEL_CAPABILITIES_H

#include "capture/gateway/model/tool_list.h"
#include "formats/schema/schema.h"

/* An enabled capability. Pointers to it are valid until the connection's capabilities change. */
struct capability {
	json_t *row;
	struct bytes id, contract, descriptor, effect_class; /* borrowed from `row` */
	bool is_write;
	struct schema *schema; /* compiled on first use */
};

/* The first occurrence of each member of a tool descriptor. Each may be absent or of any type. */
struct descriptor {
	struct span title, description, input_schema, output_schema, annotations;
};

struct descriptor descriptor_parse(struct bytes text);

/*
 * Splits `id`, "mcp:CONNECTION/TOOL@DIGEST". Returns false, with both outputs absent, if it is
 * malformed.
 */
bool capability_id_split(struct bytes id, struct bytes *connection_id, struct bytes *tool);

void capabilities_load(struct connection *connection);
void capabilities_clear(struct connection *connection);
/*
 * Compiles the inputSchema of `descriptor`. The caller frees it. Returns nullptr if it is not
 * enforceable.
 */
struct schema *capability_compile_schema(struct bytes descriptor, struct api_error *api_err);
/*
 * Returns the cached input schema of `capability`, which owns it. Returns nullptr if it is not
 * enforceable, which is possible only if another release enabled the capability.
 */
const struct schema *capability_get_schema(struct capability *capability,
                                           struct api_error *api_err);

/*
 * Stores the tools in `tool_list` and supersedes all others of `connection`; enables none. Returns
 * the discovery response, or nullptr on error. `actor_label` may be nullptr.
 */
json_t *capabilities_replace(struct connection *connection,
                             const struct tools_list_result *tool_list, const char *actor_label,
                             struct api_error *api_err);
/*
 * Enables the capability `id` with `effect_class` "read" or "write", or disables it if that is
 * nullptr. Returns its row, or nullptr on error.
 */
json_t *capability_review(struct gateway *gateway, const struct actor *actor, struct bytes id,
                          const char *effect_class, struct api_error *api_err);
/*
 * Returns the rows visible to `actor`: all for a manager, otherwise the enabled ones. An unreviewed
 * row has the descriptor that it replaces, if any, as `previous`. `state` is an optional filter.
 */
json_t *capabilities_list(const struct connection *connection, const struct actor *actor,
                          const char *state);
/* Returns the row of the capability `id`, or nullptr if it is not visible to `actor`. */
json_t *capability_find(struct gateway *gateway, const struct actor *actor, struct bytes id,
                        struct api_error *api_err);
int64_t capabilities_count_unreviewed(const struct connection *connection);

#endif
