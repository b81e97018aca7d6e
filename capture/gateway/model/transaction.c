#include "capture/gateway/model/transaction.h"

static void
on_events_written(void *context, bool written)
{
	struct gateway *gateway = context;

	gateway->unwritten_batches--;
	if (!written)
		gateway->last_event_id = 0;
	else if (gateway->unwritten_batches == 0)
		database_execute(gateway->state.db, "DELETE FROM changes WHERE id <= ?", "i",
		                 gateway->last_event_id);
}

void
gateway_log_permission_events(struct gateway *gateway)
{
	static const char select_new_events[] = "SELECT * FROM changes WHERE id > ? ORDER BY id";

	if (!database_query_cached_row(gateway->state.db, select_new_events, "i",
	                               gateway->last_event_id))
		return;
	json_auto_t *rows =
	    database_query_rows(gateway->state.db, select_new_events, "i", gateway->last_event_id);
	const json_t *row;
	size_t i;

	json_array_foreach (rows, i, row) {
		struct record event = {
		    .kind = KIND_EVENT,
		    .action = row_get_bytes(row, "action"),
		    .actor = row_get_bytes(row, "actor"),
		    .server = row_get_bytes(row, "server"),
		    .capability = row_get_bytes(row, "subject"),
		    .effect_class = row_get_bytes(row, "effect_class"),
		};

		recorder_append_entry(gateway->recorder, &event, NO_BYTES, nullptr);
		gateway->last_event_id = row_get_int(row, "id");
	}
	gateway->unwritten_batches++;
	recorder_on_durable(gateway->recorder, on_events_written, gateway);
	gateway->on_events_logged(gateway);
}

bool
gateway_commit(struct gateway *gateway, struct api_error *api_err)
{
	if (!database_commit(gateway->state.db, &api_err->error))
		return api_error_set_storage_failure(api_err);
	gateway_log_permission_events(gateway);
	return true;
}

void
gateway_truncate_wal(struct gateway *gateway)
{
	gateway->needs_wal_truncation = !database_truncate_wal(gateway->state.db);
}

void
gateway_enforce_permissions(struct gateway *gateway, const struct connection *changed)
{
	gateway->on_permissions_changed(gateway);
	if (gateway->on_tools_changed)
		gateway->on_tools_changed(gateway->context, changed);
}
