#include "capture/proxy/http_exchange.h"

#include "capture/recorder/request_secrets.h"

struct proxy_upstream *
http_exchange_get_state(struct exchange *exchange)
{
	if (!exchange->upstream) {
		exchange->upstream = memory_calloc(sizeof(*exchange->upstream));
		exchange->upstream->request = mcp_request_new();
		exchange->upstream->event_ids = MAP_OF(char);
	}
	return exchange->upstream;
}

void
http_exchange_free_state(struct exchange *exchange)
{
	struct proxy_upstream *upstream = exchange->upstream;

	request_secrets_update_url(recorder_get_masker(exchange->session->proxy->recorder),
	                           masker_remove_secret, upstream->masked_url);
	mcp_request_free(upstream->request);
	map_clear(&upstream->event_ids);
	buffer_free(&upstream->body);
	buffer_free(&upstream->unauthorized_body);
	free(upstream->authorization);
	free(upstream->masked_url);
	free(upstream);
}

void
http_exchange_clear_timer(struct exchange *exchange)
{
	if (!exchange->upstream->timer)
		return;
	loop_free_event(&exchange->upstream->timer);
	exchange->ref_count--;
}

static void
on_timer(evutil_socket_t, short, void *context)
{
	struct exchange *exchange = context;

	loop_free_event(&exchange->upstream->timer);
	exchange->upstream->on_timer(exchange);
	exchange_unref(exchange);
}

void
http_exchange_set_timer(struct exchange *exchange, int64_t delay_us,
                        void (*callback)(struct exchange *))
{
	struct proxy_upstream *upstream = http_exchange_get_state(exchange);

	if (!upstream->timer)
		upstream->timer = loop_create_event(exchange->session->proxy->base, -1, 0, on_timer,
		                                    exchange_ref(exchange));
	upstream->on_timer = callback;
	loop_schedule_after(upstream->timer, delay_us);
}

void
http_exchange_cancel_request(struct exchange *exchange)
{
	struct proxy_upstream *upstream = exchange->upstream;

	if (!upstream)
		return;
	http_exchange_clear_timer(exchange);
	if (!upstream->request->http)
		return;
	mcp_request_cancel(upstream->request);
	exchange->ref_count--;
}

static void
add_authorization(struct evkeyvalq *out, struct proxy_upstream *upstream,
                  const struct proxy_authorizer *authorizer)
{
	const char *value = authorizer->get_header(authorizer->context);

	free(upstream->authorization);
	upstream->authorization = value ? memory_copy_string(bytes_from_string(value)) : nullptr;
	if (value)
		http_headers_set(out, "Authorization", bytes_from_string(value));
}

static void
add_request_headers(struct evkeyvalq *out, const struct exchange *exchange)
{
	/* The proxy handles these headers itself, or they could change the request's method. */
	static const char *const excluded_names[] = {"Origin", "Content-Type",
	                                             "X-HTTP-Method-Override", "X-HTTP-Method",
	                                             "X-Method-Override"};
	const struct proxy_options *options = exchange->session->proxy->options;
	const struct evkeyval *header;

	TAILQ_FOREACH (header, &exchange->headers, next) {
		bool is_forwarded =
		    !options->client_token || strcasecmp(header->key, "Authorization") != 0;

		for (size_t i = 0; is_forwarded && i < COUNT_OF(excluded_names); i++)
			is_forwarded = strcasecmp(header->key, excluded_names[i]) != 0;
		if (is_forwarded)
			evhttp_add_header(out, header->key, header->value);
	}
	if (options->authorizer)
		add_authorization(out, exchange->upstream, options->authorizer);
	TAILQ_FOREACH (header, options->credentials, next)
		http_headers_set(out, header->key, bytes_from_string(header->value));
	if (strcmp(exchange->method, "POST") == 0)
		http_headers_set(out, "Content-Type", BYTES("application/json"));
}

void
http_exchange_send_request(struct exchange *exchange, int64_t timeout_us,
                           const struct mcp_request_events *events)
{
	struct proxy_upstream *upstream = http_exchange_get_state(exchange);
	const struct session *session = exchange->session;
	bool is_post = strcmp(exchange->method, "POST") == 0;
	HTTP_HEADERS(headers);
	struct http_request_options options = {
	    .method = exchange->method,
	    .url =
	        session->redirect_url ? session->redirect_url : session->proxy->options->url.text,
	    .headers = &headers,
	    .body = is_post ? buffer_get_bytes(&upstream->body) : NO_BYTES,
	    .timeout_us = timeout_us,
	};

	add_request_headers(&headers, exchange);
	mcp_request_send(upstream->request, session->proxy->http_client, &options, events,
	                 exchange_ref(exchange));
	evhttp_clear_headers(&headers);
}

bool
http_exchange_accept_redirect(struct exchange *exchange, const struct http_response *response)
{
	struct proxy_upstream *upstream = exchange->upstream;
	struct session *session = exchange->session;
	struct masker *masker = recorder_get_masker(session->proxy->recorder);

	request_secrets_update_url(masker, masker_remove_secret, session->redirect_url);
	bool is_accepted =
	    mcp_request_accept_redirect(upstream->request, response, &session->proxy->options->url,
	                                exchange->is_initialize, &session->redirect_url);

	request_secrets_update_url(masker, masker_add_secret, session->redirect_url);
	if (!is_accepted)
		return false;
	request_secrets_update_url(masker, masker_remove_secret, upstream->masked_url);
	free(upstream->masked_url);
	upstream->masked_url =
	    memory_copy_string(bytes_from_string(upstream->request->redirect_url));
	request_secrets_update_url(masker, masker_add_secret, upstream->masked_url);
	return true;
}
