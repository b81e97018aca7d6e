#include "audit/copy/related_messages.h"

#include "formats/base/composite_key.h"
#include "formats/json/number.h"
#include "formats/mcp/message.h"
#include "formats/policy/glob.h"

/* The maximum number of logs between a log and its successor, when recorders share a store. */
constexpr size_t LOOKBACK_LOGS_MAX = 64;

/* Flags for the kinds of message that may repeat previously withheld content. */
enum taint_flags {
	TAINT_UNMATCHED_REPLY =
	    1 << 0,              /* after any request: a reply that matches no known request */
	TAINT_PROGRESS = 1 << 1, /* after a call that may still be running */
	TAINT_TASK = 1 << 2,     /* after a call that may be a task */
	TAINT_RUNNING = TAINT_PROGRESS | TAINT_TASK,
};

struct retained_message {
	struct entry_position position;
	uint64_t order; /* seq, or get_global_order() across logs */
	int64_t time_us;
	uint64_t content_hash, id_hash; /* id_hash is 0 without an id */
	unsigned taint;                 /* the taint_flags that would withhold it */
	bool is_request;
};

struct time_range {
	int64_t from_us, to_us;
};

/* The messages of one server, in one log or across the logs of a store. */
struct server_traffic {
	struct retained_message *items; /* messages not withheld, oldest first */
	size_t count, capacity;
	unsigned taint;
	/*
	 * The time range of each log's last withheld call. After a log rotation, the outcome of a
	 * call goes to the old log and its messages go to the new log.
	 */
	struct {
		struct time_range *items;
		size_t count, capacity;
	} in_flight_ranges;
	struct request_list unmatched_replies; /* matching replies without a request in the log */
};

struct pending_request {
	struct entry_position position;
	uint64_t order;
	uint32_t previous; /* 1-based index of the previous request with the same hash, or 0 */
};

struct related_messages
related_messages_init(withhold_fn *withhold, void *context)
{
	return (struct related_messages){
	    .withhold = withhold, .context = context, .log.servers = MAP_OF(struct server_traffic)};
}

static uint64_t
hash_session_key(struct related_messages *related, const struct record *record)
{
	buffer_append_char(&related->key, KEY_PART_END);
	buffer_append(&related->key, record->server);
	buffer_append_char(&related->key, KEY_PART_END);
	buffer_append(&related->key, record->session);
	return request_table_hash(buffer_get_bytes(&related->key));
}

/* Hashes `id` so that all JSON representations of one value have the same hash. */
static uint64_t
hash_request_id(struct related_messages *related, const struct record *record, bool is_to_server,
                struct span id)
{
	int64_t number;

	related->key.len = 0;
	buffer_append_char(&related->key, is_to_server ? 's' : 'c');
	if (id.type == SPAN_STRING)
		span_append_decoded(&related->key, id);
	else if (id.type == SPAN_NUMBER && number_to_integer(id.raw, &number))
		buffer_append_uint(&related->key, (uint64_t)number);
	else
		buffer_append(&related->key, id.raw);
	return hash_session_key(related, record);
}

static uint64_t
hash_call_id(struct related_messages *related, const struct record *call)
{
	struct span id;

	return hash_request_id(related, call, true,
	                       span_parse(call->rpc_id, &id, nullptr) ? id : NO_SPAN);
}

static uint64_t
hash_content(struct related_messages *related, const struct entry *entry)
{
	uint64_t hash = request_table_hash(entry->content);

	related->key.len = 0;
	buffer_append(&related->key, (struct bytes){(const char *)&hash, sizeof(hash)});
	return hash_session_key(related, &entry->record);
}

static void
add_request(struct related_messages *related, uint64_t hash, const struct record *record)
{
	struct request_slot *slot = request_table_put(&related->requests, hash);

	*slot = (struct request_slot){hash, (uint32_t)record->seq, record->kind == KIND_CALL, false,
	                              slot->is_withheld};
}

/* The mark lasts until the end of the log, because a reply can be repeated. */
static void
mark_request_withheld(struct related_messages *related, struct server_traffic *server,
                      uint64_t hash)
{
	request_table_put(&related->requests, hash)->is_withheld = true;
	server->taint |= TAINT_UNMATCHED_REPLY;
}

static void
mark_message_withheld(struct related_messages *related, struct server_traffic *server,
                      const struct retained_message *message)
{
	request_table_put(&related->withheld_texts, message->content_hash);
	if (message->is_request)
		mark_request_withheld(related, server, message->id_hash);
}

static void
withhold_message(struct related_messages *related, struct server_traffic *server,
                 const struct retained_message *message)
{
	related->withhold(message->position, related->context);
	mark_message_withheld(related, server, message);
}

static void
withhold_messages_after(struct related_messages *related, struct server_traffic *server,
                        uint64_t order)
{
	while (server->count > 0 && server->items[server->count - 1].order > order)
		withhold_message(related, server, &server->items[--server->count]);
}

static void
withhold_request(struct related_messages *related, struct server_traffic *server,
                 struct request_slot request)
{
	related->withhold((struct entry_position){related->log.index, request.seq},
	                  related->context);
	mark_request_withheld(related, server, request.hash);
	if (!request.is_call)
		return;
	withhold_messages_after(related, server, request.seq);
	server->taint |= request.is_answered ? 0 : TAINT_RUNNING;
}

/* Returns true if `reply` answers a withheld request of the current log. */
static bool
add_reply(struct related_messages *related, struct server_traffic *server,
          struct retained_message *reply, bool matches)
{
	struct request_slot *request = request_table_find(&related->requests, reply->id_hash);

	if (!request) {
		reply->taint |= TAINT_UNMATCHED_REPLY;
		if (matches) {
			*LIST_APPEND(&server->unmatched_replies) = (struct request_slot){
			    .hash = reply->id_hash, .seq = reply->position.seq};
			server->taint |= TAINT_UNMATCHED_REPLY;
		}
		return false;
	}
	struct request_slot previous_state = *request;

	request->is_answered |= !request->is_call;
	if (matches)
		withhold_request(related, server, previous_state);
	return previous_state.is_withheld;
}

static unsigned
classify_message(const struct entry *entry, const struct message *message)
{
	static const char *const methods[] = {"notifications/progress", "notifications/message",
	                                      "notifications/cancelled", "sampling/*",
	                                      "elicitation/*"};
	struct bytes method = entry->record.method;
	unsigned taint = 0;

	if (bytes_contains(method, BYTES("tasks/")) ||
	    bytes_contains(entry->content, BYTES("taskId")))
		taint |= TAINT_TASK;
	for (size_t i = 0; i < COUNT_OF(methods); i++)
		if (glob_matches(methods[i], method, false))
			taint |= TAINT_PROGRESS;
	/* A message without a readable id could be a late or repeated reply. */
	if (!method.ptr &&
	    (message->parse_error >= MESSAGE_DUPLICATE_KEY || !span_is_set(message->id)))
		taint |= TAINT_UNMATCHED_REPLY;
	return taint;
}

void
related_messages_add_entry(struct related_messages *related, const struct record *record)
{
	if (record->kind == KIND_CALL)
		add_request(related, hash_call_id(related, record), record);
	if (record->kind == KIND_OPEN) {
		memcpy(related->log.store, record->store.ptr, ID_HEX_LEN);
		related->log.number = record->number.value;
	}
}

bool
related_messages_add_message(struct related_messages *related, const struct entry *entry,
                             bool matches)
{
	const struct record *record = &entry->record;
	struct server_traffic *server = map_put(&related->log.servers, record->server, nullptr);
	bool from_server = bytes_equal_string(record->from, "server"), is_withheld = matches;
	struct message message;

	message_read(entry->content, &message);
	struct retained_message retained = {.position = {related->log.index, (uint32_t)record->seq},
	                                    .order = record->seq,
	                                    .time_us = record->time_us,
	                                    .content_hash = hash_content(related, entry),
	                                    .taint = classify_message(entry, &message),
	                                    .is_request =
	                                        span_is_set(message.id) && record->method.ptr};

	if (span_is_set(message.id))
		retained.id_hash = hash_request_id(related, record,
		                                   retained.is_request != from_server, message.id);
	if (retained.is_request)
		add_request(related, retained.id_hash, record);
	else if (retained.id_hash != 0)
		is_withheld |= add_reply(related, server, &retained, matches);
	is_withheld |= (retained.taint & server->taint) != 0;
	if (is_withheld)
		mark_message_withheld(related, server, &retained);
	else
		*LIST_APPEND(server) = retained;
	return is_withheld;
}

void
related_messages_add_receipt(struct related_messages *related, const struct receipt *receipt,
                             bool is_withheld)
{
	const struct record *call = receipt_get_record(receipt);
	const struct record *outcome = receipt->outcome ? &receipt->outcome->entry.record : nullptr;
	bool may_be_running = receipt->operation == OPERATION_UNKNOWN ||
	                      bytes_equal_string(receipt->reason, "malformed_reply");
	uint64_t hash = hash_call_id(related, call);
	struct request_slot *request = request_table_put(&related->requests, hash);

	request->is_answered |= !may_be_running && request->seq == receipt->seq;
	if (!is_withheld)
		return;
	struct server_traffic *server = map_put(&related->log.servers, call->server, nullptr);

	mark_request_withheld(related, server, hash);
	withhold_messages_after(related, server, receipt->seq);
	server->taint |= may_be_running                 ? TAINT_RUNNING
	                 : outcome && outcome->task.ptr ? TAINT_TASK
	                                                : 0;
	if (outcome) {
		server->in_flight_ranges.count = 0;
		*LIST_APPEND(&server->in_flight_ranges) =
		    (struct time_range){call->time_us, outcome->time_us};
	}
}

bool
related_messages_end_log(struct related_messages *related)
{
	struct related_log *log = LIST_APPEND(&related->ended_logs);
	bool has_messages = false;

	*log = related->log;
	related->log =
	    (struct related_log){.index = log->index + 1, .servers = MAP_OF(struct server_traffic)};
	for (size_t i = 0; i < related->requests.capacity; i++)
		if (related->requests.slots[i].hash != 0 && !related->requests.slots[i].is_answered)
			*LIST_APPEND(&log->unanswered) = related->requests.slots[i];
	request_table_clear(&related->requests);
	for (const struct server_traffic *traffic = map_get_first(&log->servers); traffic;
	     traffic = map_get_next(traffic))
		has_messages = has_messages || traffic->count > 0;
	return has_messages || log->unanswered.count > 0;
}

/* The state that the previous logs of a store pass to the next log. */
struct cross_log_state {
	struct map servers;
	size_t log_ordinal;              /* of the current log */
	struct request_table unanswered; /* `seq` is a 1-based index into `pending` */
	struct {
		struct pending_request *items;
		size_t count, capacity;
	} pending;
};

static uint64_t
get_global_order(const struct cross_log_state *state, uint32_t seq)
{
	return (uint64_t)state->log_ordinal << 32 | seq;
}

/*
 * Withholds every unanswered request with `hash` in previous logs, because the reply could belong
 * to any of them. Returns false if there is none.
 */
static bool
withhold_pending_requests(struct related_messages *related, struct cross_log_state *state,
                          struct server_traffic *server, uint64_t hash)
{
	struct request_slot *latest = request_table_find(&state->unanswered, hash);

	if (!latest)
		return false;
	while (latest->seq > 0) {
		const struct pending_request *request = &state->pending.items[latest->seq - 1];

		related->withhold(request->position, related->context);
		withhold_messages_after(related, server, request->order);
		latest->seq = request->previous;
	}
	server->taint |= TAINT_RUNNING;
	return true;
}

static bool
was_call_in_flight(const struct server_traffic *server, int64_t time_us)
{
	for (size_t distance = 1;
	     distance <= server->in_flight_ranges.count && distance <= LOOKBACK_LOGS_MAX;
	     distance++) {
		struct time_range call =
		    server->in_flight_ranges.items[server->in_flight_ranges.count - distance];

		if (call.from_us <= time_us && time_us < call.to_us)
			return true;
	}
	return false;
}

/* Withholds the messages of `log_traffic` that relate to content withheld in previous logs. */
static void
propagate_server_taint(struct related_messages *related, struct cross_log_state *state,
                       struct server_traffic *server, const struct server_traffic *log_traffic)
{
	uint32_t last_unmatched_seq = 0;

	for (size_t i = 0; i < log_traffic->unmatched_replies.count; i++)
		if (withhold_pending_requests(related, state, server,
		                              log_traffic->unmatched_replies.items[i].hash))
			last_unmatched_seq = log_traffic->unmatched_replies.items[i].seq;
	for (size_t i = 0; i < log_traffic->count; i++) {
		struct retained_message message = log_traffic->items[i];

		message.order = get_global_order(state, message.position.seq);
		if (message.position.seq < last_unmatched_seq || message.taint & server->taint ||
		    was_call_in_flight(server, message.time_us) ||
		    request_table_find(&related->withheld_texts, message.content_hash) ||
		    (!message.is_request && message.id_hash != 0 &&
		     request_table_find(&related->requests, message.id_hash)))
			withhold_message(related, server, &message);
		else
			*LIST_APPEND(server) = message;
	}
	server->taint |= log_traffic->taint;
	if (log_traffic->in_flight_ranges.count > 0)
		*LIST_APPEND(&server->in_flight_ranges) = log_traffic->in_flight_ranges.items[0];
}

static void
propagate_log_taint(struct related_messages *related, struct cross_log_state *state,
                    const struct related_log *log)
{
	for (const struct server_traffic *traffic = map_get_first(&log->servers); traffic;
	     traffic = map_get_next(traffic))
		propagate_server_taint(
		    related, state,
		    map_put(&state->servers, map_get_key(&log->servers, traffic), nullptr),
		    traffic);
	request_table_clear(&related->requests);
	for (size_t i = 0; i < log->unanswered.count; i++) {
		struct request_slot request = log->unanswered.items[i];
		struct request_slot *latest = request_table_put(&state->unanswered, request.hash);

		*LIST_APPEND(&state->pending) = (struct pending_request){
		    {log->index, request.seq}, get_global_order(state, request.seq), latest->seq};
		latest->seq = (uint32_t)state->pending.count;
	}
	state->log_ordinal++;
}

static void
clear_servers(struct map *servers)
{
	for (struct server_traffic *traffic = map_get_first(servers); traffic;
	     traffic = map_get_next(traffic)) {
		free(traffic->items);
		free(traffic->in_flight_ranges.items);
		free(traffic->unmatched_replies.items);
	}
	map_clear(servers);
}

static int
compare_logs(const void *a, const void *b)
{
	const struct related_log *left = a, *right = b;
	int order = memcmp(left->store, right->store, ID_HEX_LEN);

	return order != 0 ? order : COMPARE(left->number, right->number);
}

void
related_messages_finish(struct related_messages *related)
{
	struct cross_log_state state = {.servers = MAP_OF(struct server_traffic)};
	struct related_log *logs = related->ended_logs.items;

	if (logs)
		qsort(logs, related->ended_logs.count, sizeof(*logs), compare_logs);
	for (size_t i = 0; logs && i < related->ended_logs.count; i++) {
		propagate_log_taint(related, &state, &logs[i]);
		if (i + 1 == related->ended_logs.count ||
		    memcmp(logs[i].store, logs[i + 1].store, ID_HEX_LEN) != 0) {
			clear_servers(&state.servers);
			request_table_clear(&state.unanswered);
		}
		clear_servers(&logs[i].servers);
		free(logs[i].unanswered.items);
	}
	free(state.pending.items);
	free(logs);
	request_table_clear(&related->withheld_texts);
	buffer_free(&related->key);
}
