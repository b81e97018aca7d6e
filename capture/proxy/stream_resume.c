#include "capture/proxy/stream_resume.h"

#include "capture/proxy/http_exchange.h"

/*
 * A client resumes from the last event that it received, which may be far behind the last
 * forwarded.
 */
constexpr size_t EVENT_IDS_MAX = 1024;
constexpr size_t FORWARDED_REPLIES_MAX = 4096;

static struct digest
make_replay_key(const struct exchange *exchange, struct bytes reply)
{
	struct hasher hasher;

	hasher_init(&hasher);
	hasher_update(&hasher, (struct bytes){exchange->session->label, SESSION_LABEL_LEN});
	hasher_update(&hasher, reply);
	return hasher_finish(&hasher);
}

void
stream_resume_track_reply(struct exchange *exchange, struct bytes reply)
{
	struct proxy *proxy = exchange->session->proxy;

	if (exchange->upstream->event_ids.count == 0)
		return;
	struct digest key = make_replay_key(exchange, reply);
	map_put(&proxy->forwarded_replies, digest_get_hex(&key), nullptr);
	if (proxy->forwarded_replies.count > FORWARDED_REPLIES_MAX)
		map_remove(&proxy->forwarded_replies, map_get_first(&proxy->forwarded_replies));
}

bool
stream_resume_is_replay(struct exchange *exchange, struct bytes reply)
{
	if (!evhttp_find_header(&exchange->headers, "Last-Event-ID"))
		return false;
	struct digest key = make_replay_key(exchange, reply);
	return map_find(&exchange->session->proxy->forwarded_replies, digest_get_hex(&key)) !=
	       nullptr;
}

struct exchange *
stream_resume_claim_exchange(struct session *session, const char *event_id)
{
	struct exchange *exchange;

	/* Flush, so that output queued for the old stream is not sent on the new one. */
	journal_flush(recorder_get_journal(session->proxy->recorder));
	TAILQ_FOREACH (exchange, &session->exchanges, link) {
		if (TAILQ_EMPTY(&exchange->pending_requests) || !exchange->upstream ||
		    !map_find(&exchange->upstream->event_ids, bytes_from_string(event_id)))
			continue;
		http_exchange_cancel_request(exchange_ref(exchange));
		return exchange;
	}
	return nullptr;
}

void
stream_resume_track_event(struct exchange *exchange, const struct stream_event *event)
{
	struct proxy_upstream *upstream = exchange->upstream;

	if (exchange->session->proxy->client_ops->is_stdio || exchange->is_stateless)
		return;
	if (!event->id.ptr || !upstream->request->last_event_id)
		return;
	map_put(&upstream->event_ids, event->id, nullptr);
	if (upstream->event_ids.count > EVENT_IDS_MAX)
		map_remove(&upstream->event_ids, map_get_first(&upstream->event_ids));
}
