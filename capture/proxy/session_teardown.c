#include "capture/proxy/session_teardown.h"

#include "capture/proxy/http_exchange.h"
#include "capture/proxy/output_queue.h"
#include "capture/proxy/requests.h"
#include "capture/proxy/tasks.h"

void
session_end(struct session *session, enum no_reply_reason reason, const char *detail)
{
	struct exchange *exchange;

	if (session->has_ended)
		return;
	session->has_ended = true;
	/* The queued OUTPUT_END references each exchange, so none is freed during the iteration. */
	TAILQ_FOREACH (exchange, &session->exchanges, link) {
		exchange_ref(exchange);
		exchange_abort(exchange, reason, detail);
		http_exchange_cancel_request(exchange);
		output_queue_add_marker(exchange, OUTPUT_END);
		exchange->ref_count--;
	}
	tasks_end_all(session);
	session_unregister(session);
}
