#include "capture/proxy/session.h"

#include "capture/proxy/requests.h"
#include "capture/proxy/session_log.h"
#include "capture/proxy/session_metadata.h"
#include "capture/proxy/tasks.h"
#include "capture/recorder/request_secrets.h"

static void
update_id_secret(struct session *session, masker_update_fn *update)
{
	request_secrets_update_header(recorder_get_masker(session->proxy->recorder), update,
	                              "Mcp-Session-Id", bytes_from_string(session->id));
}

void
proxy_stop(struct proxy *proxy, const char *reason, int exit_status)
{
	if (proxy->stop_reason)
		return;
	proxy->stop_reason = proxy->close_reason ? proxy->close_reason : reason;
	proxy->exit_status = exit_status;
	event_base_loopbreak(proxy->base);
}

static void
free_abandoned_requests(struct session *session)
{
	for (struct proxy_request *request = map_get_first(&session->requests); request;
	     request = map_get_next(request))
		free(request->id);
	map_clear(&session->requests);
}

struct session *
session_new(struct proxy *proxy, bool is_shared)
{
	struct session *session = memory_calloc(sizeof(*session));
	char random_id[ID_HEX_LEN + 1];

	session->proxy = proxy;
	session->ref_count = 1;
	session->is_shared = is_shared;
	if (!is_shared) {
		store_log_generate_id(random_id);
		memcpy(session->label, random_id, SESSION_LABEL_LEN);
	}
	session->requests = MAP_OF(struct proxy_request);
	session->tasks = MAP_OF(struct task);
	session->tools = MAP_OF(struct proxy_listed_tool);
	TAILQ_INIT(&session->exchanges);
	TAILQ_INSERT_TAIL(&proxy->sessions, session, link);
	return session;
}

void
session_unref(struct session *session)
{
	if (--session->ref_count > 0)
		return;
	tasks_end_all(session);
	free_abandoned_requests(session);
	session_metadata_free(session);
	update_id_secret(session, masker_remove_secret);
	request_secrets_update_url(recorder_get_masker(session->proxy->recorder),
	                           masker_remove_secret, session->redirect_url);
	TAILQ_REMOVE(&session->proxy->sessions, session, link);
	loop_free_event(&session->idle_timer);
	buffer_free(&session->unrouted_events);

	free(session->redirect_url);
	free(session->id);
	free(session);
}

void
session_set_id(struct session *session, const char *id)
{
	struct proxy *proxy = session->proxy;
	bool added = false;

	update_id_secret(session, masker_remove_secret);
	free(session->id);
	session->id = id ? memory_copy_string(bytes_from_string(id)) : nullptr;
	update_id_secret(session, masker_add_secret);
	if (!id || proxy->client_ops->is_stdio)
		return;
	struct session **slot = map_put(&proxy->sessions_by_id, bytes_from_string(id), &added);
	if (added) {
		*slot = session;
		session->is_registered = true;
		session->ref_count++;
	}
}

struct session *
session_find(struct proxy *proxy, const char *id)
{
	struct session **slot = map_find(&proxy->sessions_by_id, bytes_from_string(id));
	struct session *session = slot ? *slot : nullptr;

	if (slot && map_get_next(slot)) {
		map_remove(&proxy->sessions_by_id, slot);
		*(struct session **)map_put(&proxy->sessions_by_id, bytes_from_string(id),
		                            nullptr) = session;
	}
	return session;
}

void
session_unregister(struct session *session)
{
	struct proxy *proxy = session->proxy;

	if (session->is_registered) {
		map_remove(&proxy->sessions_by_id,
		           map_find(&proxy->sessions_by_id, bytes_from_string(session->id)));
		session->is_registered = false;
		session_unref(session);
	} else if (session->is_shared && proxy->default_session == session) {
		proxy->default_session = nullptr;
		session_unref(session);
	}
}

struct exchange *
exchange_new(struct session *session)
{
	struct exchange *exchange = memory_calloc(sizeof(*exchange));

	exchange->session = session;
	exchange->ref_count = 1;
	exchange->method = "POST";
	TAILQ_INIT(&exchange->pending_requests);
	TAILQ_INIT(&exchange->headers);
	TAILQ_INSERT_TAIL(&session->exchanges, exchange, link);
	session->ref_count++;
	session->active_exchange_count++;
	return exchange;
}

struct exchange *
exchange_ref(struct exchange *exchange)
{
	exchange->ref_count++;
	return exchange;
}

static void
update_header_secrets(struct exchange *exchange, masker_update_fn *update)
{
	struct masker *masker = recorder_get_masker(exchange->session->proxy->recorder);
	const struct evkeyval *header;

	TAILQ_FOREACH (header, &exchange->headers, next)
		request_secrets_update_header(masker, update, header->key,
		                              bytes_from_string(header->value));
}

void
exchange_set_headers(struct exchange *exchange, const struct evkeyvalq *headers)
{
	const struct evkeyval *header;

	update_header_secrets(exchange, masker_remove_secret);
	evhttp_clear_headers(&exchange->headers);
	TAILQ_FOREACH (header, headers, next)
		if (!http_header_is_hop_by_hop(headers, header->key) &&
		    !session_refuse_private_key(exchange->session,
		                                bytes_from_string(header->value)))
			http_headers_add(&exchange->headers, header->key,
			                 bytes_from_string(header->value));
	update_header_secrets(exchange, masker_add_secret);
}

void
exchange_unref(struct exchange *exchange)
{
	struct session *session = exchange->session;

	if (--exchange->ref_count > 0)
		return;
	update_header_secrets(exchange, masker_remove_secret);
	evhttp_clear_headers(&exchange->headers);
	if (exchange->upstream)
		session->proxy->server_ops->free_exchange(exchange);
	TAILQ_REMOVE(&session->exchanges, exchange, link);
	session->active_exchange_count -= !exchange->is_long_lived;
	free(exchange);
	session->proxy->client_ops->update_flow_control(session);
	session_unref(session);
}

void
exchange_set_long_lived(struct exchange *exchange)
{
	exchange->session->active_exchange_count -= !exchange->is_long_lived;
	exchange->is_long_lived = true;
}
