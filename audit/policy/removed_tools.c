/*
 * There are two sources. `contract` entries are signed, so they work when content is withheld, but
 * a log has only one for each version of a tool. `tools/list` replies also show a tool that is
 * removed in the middle of a log, and a server that lists no tool.
 */
#include "audit/policy/removed_tools.h"

#include "formats/base/composite_key.h"
#include "formats/mcp/message.h"

/* Limit on one server's pending `tools/list` requests. At the limit, one is evicted. */
constexpr size_t PENDING_LISTINGS_MAX_COUNT = 256;

struct locked_tool {
	size_t index; /* among the locked tools of its server */
	bool has_contract, has_contract_in_period, has_call, was_omitted;
};

/* A `tools/list` request, and its earlier pages. */
struct pending_listing {
	struct buffer request_id; /* a JSON token; empty between pages */
	bool *is_listed;          /* by locked_tool.index */
};

struct locked_server {
	struct map tools;            /* name to struct locked_tool */
	struct map pending_listings; /* session to struct pending_listing */
	int64_t latest_listing_us;
	bool has_entry, has_contract_in_first_log, has_gateway_call;
};

struct removed_tools {
	const struct query *query;
	struct map servers; /* name to struct locked_server */
	struct arena scratch;
};

struct removed_tools *
removed_tools_create(const struct contract_lockfile *lockfile, const struct query *query)
{
	struct removed_tools *tracker = memory_calloc(sizeof(*tracker));

	tracker->query = query;
	tracker->servers = MAP_OF(struct locked_server);
	for (const char *item = map_get_first(&lockfile->tools); item; item = map_get_next(item)) {
		struct bytes key = map_get_key(&lockfile->tools, item);
		bool is_new;
		struct locked_server *server =
		    map_put(&tracker->servers, composite_key_next_part(&key), &is_new);

		if (is_new) {
			server->latest_listing_us = INT64_MIN;
			server->tools = MAP_OF(struct locked_tool);
			server->pending_listings = MAP_OF(struct pending_listing);
		}
		struct locked_tool *tool =
		    map_put(&server->tools, composite_key_next_part(&key), nullptr);

		tool->index = server->tools.count - 1;
	}
	return tracker;
}

static void
remove_pending_listing(struct locked_server *server, struct pending_listing *listing)
{
	buffer_free(&listing->request_id);
	free(listing->is_listed);
	map_remove(&server->pending_listings, listing);
}

static void
add_list_request(struct locked_server *server, struct bytes session, struct bytes content)
{
	struct pending_listing *listing = map_find(&server->pending_listings, session);
	struct message request;

	message_read(content, &request);
	if (!span_is_set(span_get_member(request.params, "cursor"))) {
		if (!listing && server->pending_listings.count == PENDING_LISTINGS_MAX_COUNT)
			remove_pending_listing(server, map_get_first(&server->pending_listings));
		listing = map_put(&server->pending_listings, session, nullptr);
		free(listing->is_listed);
		listing->is_listed = memory_calloc(server->tools.count * sizeof(bool));
	}
	if (!listing)
		return;
	listing->request_id.len = 0;
	buffer_append(&listing->request_id, request.id.raw);
}

static void
mark_listed_tools(struct removed_tools *tracker, const struct locked_server *server,
                  struct span descriptors, bool *is_listed)
{
	struct span descriptor;

	for (struct scanner items = span_iterate(descriptors);
	     span_next_element(&items, &descriptor);) {
		struct bytes name =
		    span_decode_string(span_get_member(descriptor, "name"), &tracker->scratch);
		const struct locked_tool *tool =
		    name.ptr ? map_find(&server->tools, name) : nullptr;

		if (tool)
			is_listed[tool->index] = true;
	}
	arena_reset(&tracker->scratch);
}

static void
add_list_reply(struct removed_tools *tracker, struct locked_server *server, struct bytes session,
               const struct entry *entry)
{
	struct pending_listing *listing = map_find(&server->pending_listings, session);
	struct message reply;

	if (!listing || listing->request_id.len == 0)
		return;
	message_read(entry->content, &reply);
	if (!message_id_equals_token(reply.id, buffer_get_bytes(&listing->request_id)))
		return;
	struct span descriptors = span_get_member(reply.result, "tools");

	listing->request_id.len = 0;
	if (descriptors.type != SPAN_ARRAY) {
		remove_pending_listing(server, listing);
		return;
	}
	mark_listed_tools(tracker, server, descriptors, listing->is_listed);
	if (span_is_set(span_get_member(reply.result, "nextCursor")))
		return;
	/* A server may add tools during a session, so only its latest listing counts. */
	if (entry->record.time_us >= server->latest_listing_us) {
		server->latest_listing_us = entry->record.time_us;
		for (struct locked_tool *tool = map_get_first(&server->tools); tool;
		     tool = map_get_next(tool))
			tool->was_omitted = !listing->is_listed[tool->index];
	}
	remove_pending_listing(server, listing);
}

static void
add_message(struct removed_tools *tracker, struct locked_server *server, const struct entry *entry)
{
	const struct record *record = &entry->record;
	struct bytes session = record->session.ptr ? record->session : BYTES("");

	if (!entry->content.ptr)
		return;
	if (bytes_equal_string(record->from, "server"))
		add_list_reply(tracker, server, session, entry);
	else if (bytes_equal_string(record->method, "tools/list"))
		add_list_request(server, session, entry->content);
}

void
removed_tools_add_entry(struct removed_tools *tracker, const struct entry *entry)
{
	const struct record *record = &entry->record;
	const struct indexed_log *log = tracker->query->log_index.current;

	if (!record->server.ptr || !log->matches_labels)
		return;
	struct locked_server *server = map_find(&tracker->servers, record->server);

	if (!server)
		return;
	/* Messages and descriptors lack a tool or an actor, so query->is_selected does not apply.
	 */
	bool is_in_period = filter_matches_time(tracker->query->filter, record->time_us);

	server->has_entry = true;
	if (record->kind == KIND_MESSAGE && is_in_period)
		add_message(tracker, server, entry);
	if (record->kind != KIND_CONTRACT && record->kind != KIND_CALL)
		return;
	struct locked_tool *tool = map_find(&server->tools, record->tool);
	bool is_contract = record->kind == KIND_CONTRACT;

	server->has_contract_in_first_log |= is_contract && is_in_period && log->number == 0;
	server->has_gateway_call |= record->capability.ptr != nullptr;
	if (!tool)
		return;
	tool->has_contract |= is_contract;
	tool->has_contract_in_period |= is_contract && is_in_period;
	tool->has_call |= !is_contract;
}

/*
 * Returns true if the `contract` entries of `server` come from a listing. The gateway, and a proxy
 * after a log rotation, also write one before a call, and none for the tools that are not called.
 */
static bool
has_listing(const struct locked_server *server)
{
	for (const struct locked_tool *tool = map_get_first(&server->tools); tool;
	     tool = map_get_next(tool))
		if (tool->has_contract_in_period && !tool->has_call)
			return true;
	return server->has_contract_in_first_log && !server->has_gateway_call;
}

static void
report_server(const struct removed_tools *tracker, const struct locked_server *server,
              struct violation_reporter *violations)
{
	const struct filter *filter = tracker->query->filter;
	struct record record = {.kind = KIND_CONTRACT,
	                        .server = map_get_key(&tracker->servers, server)};

	if (filter->servers.count > 0 && !glob_list_matches(&filter->servers, record.server))
		return;
	bool is_listed = has_listing(server);

	if (!server->has_entry)
		violations_add_unapplied_rule(violations, "lock server", record.server);
	for (const struct locked_tool *tool = map_get_first(&server->tools); tool;
	     tool = map_get_next(tool)) {
		record.tool = map_get_key(&server->tools, tool);
		if (!filter_matches_tool(filter, &record))
			continue;
		if (tool->was_omitted || (is_listed && !tool->has_contract))
			violations_add(
			    violations, POLICY_LOCKED_TOOL_MISSING,
			    &(struct violation_subject){.record = &record},
			    "the lock file has this tool, and the server's listing omits it");
	}
}

void
removed_tools_report(struct removed_tools *tracker, struct violation_reporter *violations)
{
	for (const struct locked_server *server = map_get_first(&tracker->servers); server;
	     server = map_get_next(server))
		report_server(tracker, server, violations);
}

void
removed_tools_free(struct removed_tools *tracker)
{
	for (struct locked_server *server = map_get_first(&tracker->servers); server;
	     server = map_get_next(server)) {
		while (server->pending_listings.count > 0)
			remove_pending_listing(server, map_get_first(&server->pending_listings));
		map_clear(&server->pending_listings);
		map_clear(&server->tools);
	}
	map_clear(&tracker->servers);
	arena_free(&tracker->scratch);
	free(tracker);
}
