#include "capture/gateway/model/capabilities.h"

#include "capture/gateway/model/credentials.h"
#include "capture/gateway/model/masking.h"
#include "capture/gateway/model/transaction.h"
#include "formats/mcp/contract.h"
#include "formats/os/clock.h"

/*
 * Twice the limit that MCP recommends, and short enough for a capability id in a record or a URL.
 */
static constexpr int TOOL_NAME_MAX_BYTES = 256;
/* Superseded descriptors are retained for diffs and to detect capability id collisions. */
static constexpr int SUPERSEDED_ROWS_MAX = 1000;
static constexpr size_t SUPERSEDED_MAX_BYTES = 8 * MIB;

#define SELECT_CAPABILITIES                                                                        \
	"SELECT *, iif(state = 'discovered', (SELECT descriptor FROM capabilities AS old"          \
	" WHERE old.connection = now.connection AND old.tool = now.tool AND old.id != now.id"      \
	" ORDER BY reviewed_at DESC NULLS LAST, discovered_at DESC), NULL) AS previous"            \
	" FROM capabilities AS now"

bool
capability_id_split(struct bytes id, struct bytes *connection_id, struct bytes *tool)
{
	const size_t prefix_len = strlen("mcp:/") + CONNECTION_ID_LEN,
	             suffix_len = 1 + CONTRACT_SHORT_LEN;

	*connection_id = *tool = NO_BYTES;
	if (id.len <= prefix_len + suffix_len ||
	    id.len > prefix_len + TOOL_NAME_MAX_BYTES + suffix_len ||
	    !bytes_starts_with(id, BYTES("mcp:")) || id.ptr[prefix_len - 1] != '/' ||
	    id.ptr[id.len - suffix_len] != '@')
		return false;
	*connection_id = (struct bytes){id.ptr + strlen("mcp:"), CONNECTION_ID_LEN};
	*tool = (struct bytes){id.ptr + prefix_len, id.len - prefix_len - suffix_len};
	return true;
}

static void
remove_enabled_capability(struct connection *connection, struct capability *capability)
{
	if (!capability)
		return;
	schema_free(capability->schema);
	json_decref(capability->row);
	map_remove(&connection->enabled_capabilities, capability);
}

static void
append_enabled_capability(struct connection *connection, json_t *row)
{
	*(struct capability *)map_put(&connection->enabled_capabilities, row_get_bytes(row, "tool"),
	                              nullptr) = (struct capability){
	    .row = json_incref(row),
	    .id = row_get_bytes(row, "id"),
	    .contract = row_get_bytes(row, "contract"),
	    .descriptor = row_get_bytes(row, "descriptor"),
	    .effect_class = row_get_bytes(row, "effect_class"),
	    .is_write = !bytes_equal_string(row_get_bytes(row, "effect_class"), "read"),
	};
}

/* Keeps the map in tool name order, so that tools/list has the same order after a restart. */
static void
insert_enabled_capability(struct connection *connection, json_t *row)
{
	struct map *enabled = &connection->enabled_capabilities;
	struct bytes tool = row_get_bytes(row, "tool");

	append_enabled_capability(connection, row);
	for (struct capability *current = map_get_first(enabled), *next;
	     !bytes_equal(map_get_key(enabled, current), tool); current = next) {
		struct capability moved = *current;

		next = map_get_next(current);
		if (bytes_compare(map_get_key(enabled, current), tool) < 0)
			continue;
		map_remove(enabled, current);
		*(struct capability *)map_put(enabled, row_get_bytes(moved.row, "tool"), nullptr) =
		    moved;
	}
}

void
capabilities_clear(struct connection *connection)
{
	while (connection->enabled_capabilities.count > 0)
		remove_enabled_capability(connection,
		                          map_get_first(&connection->enabled_capabilities));
	map_clear(&connection->enabled_capabilities);
}

void
capabilities_load(struct connection *connection)
{
	json_auto_t *rows = database_query_rows(
	    connection->gateway->state.db,
	    "SELECT * FROM capabilities WHERE connection = ? AND state = 'enabled' ORDER BY tool",
	    "s", connection->id);
	json_t *row;
	size_t i;

	capabilities_clear(connection);
	json_array_foreach (rows, i, row)
		append_enabled_capability(connection, row);
}

struct descriptor
descriptor_parse(struct bytes text)
{
	static const char *const names[] = {"title", "description", "inputSchema", "outputSchema",
	                                    "annotations"};
	struct descriptor descriptor = {};
	struct span *fields[] = {&descriptor.title, &descriptor.description,
	                         &descriptor.input_schema, &descriptor.output_schema,
	                         &descriptor.annotations};
	struct scanner scanner = scanner_create(text);

	if (scanner_peek(&scanner) != SPAN_OBJECT)
		return descriptor;
	scanner_enter(&scanner);
	for (struct span name, value; span_next_member(&scanner, &name, &value);)
		for (size_t i = 0; i < COUNT_OF(names); i++)
			if (fields[i]->type == SPAN_ABSENT && span_equals_string(name, names[i]))
				*fields[i] = value;
	return descriptor;
}

struct schema *
capability_compile_schema(struct bytes descriptor, struct api_error *api_err)
{
	struct span text = descriptor_parse(descriptor).input_schema;
	struct error err = {"the tool has no inputSchema"};
	struct schema *schema =
	    text.type == SPAN_OBJECT ? schema_compile(text.raw, nullptr, &err) : nullptr;

	if (!schema)
		API_FAIL(api_err, SCHEMA_NOT_ENFORCEABLE, "inputSchema is not enforceable: %s",
		         err.message);
	return schema;
}

const struct schema *
capability_get_schema(struct capability *capability, struct api_error *api_err)
{
	if (!capability->schema)
		capability->schema = capability_compile_schema(capability->descriptor, api_err);
	return capability->schema;
}

static const char *
validate_tool_name(const struct tools_list_result *tool_list, struct bytes name)
{
	size_t same_name_count = 0;

	if (name.len == 0 || name.len > TOOL_NAME_MAX_BYTES)
		return "the tool name is missing or too long";
	for (size_t i = 0; i < name.len; i++)
		if ((unsigned char)name.ptr[i] < 0x20 || name.ptr[i] == 0x7f)
			return "the tool name contains a control character";
	for (size_t i = 0; i < json_array_size(tool_list->secrets); i++)
		if (bytes_contains(name, jansson_get_bytes(json_array_get(tool_list->secrets, i))))
			return "the tool name contains a credential";
	for (size_t i = 0; i < tool_list->count; i++)
		same_name_count += bytes_equal(tool_list->items[i].name, name);
	return same_name_count > 1 ? "another tool has the same name" : nullptr;
}

/*
 * Returns the reason for skipping `tool`, or nullptr. A superseded descriptor that reappears needs
 * a new review.
 */
static const char *
store_descriptor(struct connection *connection, const struct tools_list_result *tool_list,
                 const struct upstream_tool *tool, const char *id, struct bytes contract)
{
	[[gnu::cleanup(buffer_free)]] struct buffer scratch = {};
	struct bytes masked = masking_apply_to_json(connection->gateway, tool_list->secrets,
	                                            tool->descriptor.raw, &scratch);
	/* Arguments are validated against the stored schema, so masking must not alter it. */
	bool is_intact = masked.ptr == tool->descriptor.raw.ptr ||
	                 bytes_equal(descriptor_parse(masked).input_schema.raw,
	                             descriptor_parse(tool->descriptor.raw).input_schema.raw);

	if (is_intact)
		database_execute(
		    connection->gateway->state.db,
		    "INSERT INTO capabilities VALUES (?, ?, ?, ?, ?, 'discovered', NULL, ?, NULL)"
		    " ON CONFLICT DO UPDATE SET state = 'discovered', discovered_at = ?6"
		    " WHERE state = 'superseded'",
		    "ssbbbt", id, connection->id, tool->name, contract, masked,
		    timestamp_get_realtime());
	return is_intact ? nullptr : "inputSchema contains a credential";
}

/* Stores `tool` and appends its id to `ids`. Returns the reason for skipping it, or nullptr. */
static const char *
store_tool(struct connection *connection, const struct tools_list_result *tool_list,
           const struct upstream_tool *tool, json_t *ids)
{
	struct gateway *gateway = connection->gateway;
	const char *skip_reason = validate_tool_name(tool_list, tool->name);

	if (skip_reason)
		return skip_reason;
	masking_begin(gateway, tool_list->secrets);
	struct digest contract =
	    recorder_register_tool(gateway->recorder, bytes_from_string(connection->name),
	                           tool->name, tool->descriptor.raw);
	masking_end(gateway, tool_list->secrets);
	AUTO_FREE char *id = memory_printf("mcp:%s/%.*s@%.*s", connection->id,
	                                   BYTES_ARG(tool->name), CONTRACT_SHORT_LEN, contract.hex);

	/*
	 * A server could craft a collision of the short digest to inherit another descriptor's
	 * review.
	 */
	if (database_query_int(gateway->state.db,
	                       "SELECT 1 FROM capabilities WHERE id = ? AND contract != ?", "sb",
	                       id, digest_get_hex(&contract)))
		return "the capability id collides with that of a different descriptor";
	skip_reason = store_descriptor(connection, tool_list, tool, id, digest_get_hex(&contract));
	if (!skip_reason)
		json_array_append_new(ids, json_string(id));
	return skip_reason;
}

static void
supersede_omitted_tools(struct connection *connection, json_t *ids, const char *actor_label)
{
	struct state *state = &connection->gateway->state;
	[[gnu::cleanup(buffer_free)]] struct buffer current_ids = {};
	const json_t *row;
	size_t i;

	jansson_append(&current_ids, json_incref(ids), JSON_COMPACT);
	json_auto_t *rows =
	    database_query_rows(state->db,
	                        "SELECT id, state FROM capabilities WHERE connection = ?"
	                        " AND state != 'superseded'"
	                        " AND id NOT IN (SELECT value FROM json_each(?))",
	                        "sb", connection->id, buffer_get_bytes(&current_ids));
	json_array_foreach (rows, i, row) {
		database_execute(
		    state->db,
		    "UPDATE capabilities SET state = 'superseded', effect_class = NULL "
		    "WHERE id = ?",
		    "s", row_get_text(row, "id"));
		if (bytes_equal_string(row_get_bytes(row, "state"), "enabled"))
			state_record_event(state, (struct permission_event){
			                              "supersede", actor_label, connection->name,
			                              row_get_text(row, "id"), nullptr});
	}
	database_execute(
	    state->db,
	    "DELETE FROM capabilities WHERE id IN (SELECT id FROM (SELECT id,"
	    " row_number() OVER newest AS row_index, sum(length(descriptor)) OVER newest AS bytes"
	    " FROM capabilities WHERE connection = ? AND state = 'superseded'"
	    " WINDOW newest AS (ORDER BY discovered_at DESC, rowid)) WHERE row_index > ? OR bytes "
	    "> ?)",
	    "sii", connection->id, (int64_t)SUPERSEDED_ROWS_MAX, (int64_t)SUPERSEDED_MAX_BYTES);
}

json_t *
capabilities_replace(struct connection *connection, const struct tools_list_result *tool_list,
                     const char *actor_label, struct api_error *api_err)
{
	struct gateway *gateway = connection->gateway;
	json_auto_t *ids = json_array(), *skipped = json_array();

	database_begin(gateway->state.db);
	for (size_t i = 0; i < tool_list->count; i++) {
		const char *skip_reason =
		    store_tool(connection, tool_list, &tool_list->items[i], ids);

		if (skip_reason)
			json_array_append_new(skipped,
			                      json_pack("{s:I, s:s}", "position", (json_int_t)i + 1,
			                                "reason", skip_reason));
	}
	supersede_omitted_tools(connection, ids, actor_label);
	database_execute(gateway->state.db, "UPDATE connections SET discovered_at = ? WHERE id = ?",
	                 "ts", timestamp_get_realtime(), connection->id);
	if (!gateway_commit(gateway, api_err))
		return nullptr;
	connection->was_discovered = true;
	connection->needs_discovery = false;
	capabilities_load(connection);
	gateway_enforce_permissions(gateway, connection);
	return json_pack("{s:I, s:b, s:s, s:O, s:O*}", "tools", (json_int_t)json_array_size(ids),
	                 "invoked", false, "protocol",
	                 revision_to_string(tool_list->session->revision), "capability_ids", ids,
	                 "skipped", json_array_size(skipped) ? skipped : nullptr);
}

static struct connection *
find_owning_connection(struct gateway *gateway, const struct actor *actor, struct bytes id)
{
	struct bytes connection_id, tool;

	return capability_id_split(id, &connection_id, &tool)
	           ? connection_find(gateway, actor, connection_id)
	           : nullptr;
}

json_t *
capability_find(struct gateway *gateway, const struct actor *actor, struct bytes id,
                struct api_error *api_err)
{
	const struct connection *connection = find_owning_connection(gateway, actor, id);
	json_t *row = connection
	                  ? database_query_row(
	                        gateway->state.db,
	                        SELECT_CAPABILITIES " WHERE id = ? AND (? OR state = 'enabled')",
	                        "bi", id, (int64_t)connection_may_manage(connection, actor))
	                  : nullptr;

	if (!row)
		API_FAIL(api_err, NOT_FOUND, "capability not found");
	return row;
}

static bool
check_can_enable(const json_t *row, const char *effect_class, struct api_error *api_err)
{
	if (strcmp(effect_class, "read") != 0 && strcmp(effect_class, "write") != 0)
		return API_FAIL(api_err, INVALID_REQUEST, "effect_class must be read or write");
	if (bytes_equal_string(row_get_bytes(row, "state"), "superseded"))
		return API_FAIL(api_err, CAPABILITY_SUPERSEDED,
		                "the capability is superseded: a later discovery found the tool "
		                "changed or removed; review its new id");
	struct schema *schema =
	    capability_compile_schema(row_get_bytes(row, "descriptor"), api_err);
	bool is_enforceable = schema != nullptr;

	schema_free(schema);
	return is_enforceable;
}

json_t *
capability_review(struct gateway *gateway, const struct actor *actor, struct bytes id,
                  const char *effect_class, struct api_error *api_err)
{
	struct connection *connection = find_owning_connection(gateway, actor, id);

	if (connection && !connection_check_manageable(connection, actor, api_err))
		return nullptr;
	json_auto_t *row = capability_find(gateway, actor, id, api_err);
	if (!connection || !row || (effect_class && !check_can_enable(row, effect_class, api_err)))
		return nullptr;
	if (bytes_equal_string(row_get_bytes(row, "state"), "superseded"))
		return json_incref(row);
	database_begin(gateway->state.db);
	database_execute(
	    gateway->state.db,
	    "UPDATE capabilities SET state = ?, effect_class = ?, reviewed_at = ? WHERE id = ?",
	    "sstb", effect_class ? "enabled" : "disabled", effect_class, timestamp_get_realtime(),
	    id);
	state_record_event(&gateway->state,
	                   (struct permission_event){effect_class ? "enable" : "disable",
	                                             actor->label, connection->name,
	                                             row_get_text(row, "id"), effect_class});
	if (!gateway_commit(gateway, api_err))
		return nullptr;
	json_t *reviewed = capability_find(gateway, actor, id, api_err);

	remove_enabled_capability(
	    connection, map_find(&connection->enabled_capabilities, row_get_bytes(row, "tool")));
	if (reviewed && effect_class)
		insert_enabled_capability(connection, reviewed);
	gateway_enforce_permissions(gateway, connection);
	return reviewed;
}

json_t *
capabilities_list(const struct connection *connection, const struct actor *actor, const char *state)
{
	return database_query_rows(
	    connection->gateway->state.db,
	    SELECT_CAPABILITIES " INDEXED BY capabilities_by_state WHERE connection = ?"
	                        " AND (? OR state = 'enabled') AND ifnull(state = ?, 1)"
	                        " ORDER BY state = 'superseded', rowid",
	    "sis", connection->id, (int64_t)connection_may_manage(connection, actor), state);
}

int64_t
capabilities_count_unreviewed(const struct connection *connection)
{
	return database_query_int(
	    connection->gateway->state.db,
	    "SELECT count(*) FROM capabilities WHERE connection = ? AND state = 'discovered'", "s",
	    connection->id);
}
