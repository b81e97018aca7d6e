#include "capture/proxy/routing.h"

#include <inttypes.h>
#include <stdio.h>

#include "capture/proxy/client_response.h"

#define SUBSCRIPTION_ID "io.modelcontextprotocol/subscriptionId"

/*
 * Appends `text` to `out` with `token` replacing `first` and `second`, each of which is unset or
 * within `text`.
 */
static void
append_with_replacements(struct buffer *out, struct bytes text, struct span first,
                         struct span second, struct bytes token)
{
	bool swap = span_is_set(first) && span_is_set(second) && second.raw.ptr < first.raw.ptr;
	const struct span sorted[] = {swap ? second : first, swap ? first : second};
	const char *cursor = text.ptr;

	for (size_t i = 0; i < COUNT_OF(sorted); i++) {
		if (!span_is_set(sorted[i]))
			continue;
		buffer_append(out, bytes_from_range(cursor, sorted[i].raw.ptr));
		buffer_append(out, token);
		cursor = sorted[i].raw.ptr + sorted[i].raw.len;
	}
	buffer_append(out, bytes_from_range(cursor, text.ptr + text.len));
}

void
routing_renumber_request(struct proxy *proxy, struct buffer *out, struct bytes text,
                         const struct message *request)
{
	char number[24];

	snprintf(number, sizeof(number), "%" PRIu64, ++proxy->sequence_number);
	append_with_replacements(out, text, request->id,
	                         span_get_member(request->meta, "progressToken"),
	                         bytes_from_string(number));
}

void
routing_save_client_ids(struct proxy_request *request, const struct message *original)
{
	struct span progress = span_get_member(original->meta, "progressToken");

	if (span_is_set(progress))
		request->progress_token = memory_copy_string(progress.raw);
	if (request->exchange->session->is_shared)
		request->client_id = memory_copy_string(original->id.raw);
}

void
routing_restore_client_id(struct buffer *out, struct bytes text, const struct message *reply,
                          const struct proxy_request *request)
{
	if (!request->client_id) {
		buffer_append(out, text);
		return;
	}
	struct span subscription =
	    request->exchange->is_long_lived
	        ? span_get_member(span_get_member(reply->result, "_meta"), SUBSCRIPTION_ID)
	        : NO_SPAN;
	append_with_replacements(out, text, reply->id, subscription,
	                         bytes_from_string(request->client_id));
}

static struct exchange *
select_shared_exchange(struct session *session, struct buffer *out, struct bytes text,
                       const struct message *message, struct span progress)
{
	struct span subscription = span_get_member(message->meta, SUBSCRIPTION_ID);
	struct span number = span_is_set(progress) ? progress : subscription;
	struct proxy_request *request =
	    span_is_set(number) ? request_find(session, nullptr, number) : nullptr;
	const char *token = !request                ? nullptr
	                    : span_is_set(progress) ? request->progress_token
	                                            : request->client_id;

	if (token) {
		append_with_replacements(out, text, number, NO_SPAN, bytes_from_string(token));
		return request->exchange;
	}
	/* A message without a request id can be routed only if one request is in flight. */
	if (span_is_set(number) || session->requests.count != 1)
		return nullptr;
	buffer_append(out, text);
	return ((struct proxy_request *)map_get_first(&session->requests))->exchange;
}

static struct exchange *
find_by_progress_token(struct session *session, struct span progress)
{
	struct exchange *exchange;
	struct proxy_request *request;

	TAILQ_FOREACH (exchange, &session->exchanges, link)
		TAILQ_FOREACH (request, &exchange->pending_requests, link)
			if (request->progress_token &&
			    message_id_equals_token(progress,
			                            bytes_from_string(request->progress_token)))
				return exchange;
	return nullptr;
}

/* Returns the newest exchange that accepts SSE, preferring those that match `is_long_lived`. */
static struct exchange *
find_open_stream(struct session *session, bool is_long_lived)
{
	struct exchange *exchange, *preferred = nullptr, *fallback = nullptr;

	TAILQ_FOREACH (exchange, &session->exchanges, link)
		if (!exchange->is_completed && client_response_accepts_events(exchange))
			*(exchange->is_long_lived == is_long_lived ? &preferred : &fallback) =
			    exchange;
	return preferred ? preferred : fallback;
}

struct exchange *
routing_select_exchange(struct session *session, struct buffer *out, struct bytes text,
                        const struct message *message)
{
	struct span progress = span_equals_string(message->method, "notifications/progress")
	                           ? span_get_member(message->params, "progressToken")
	                           : NO_SPAN;

	if (session->is_shared)
		return select_shared_exchange(session, out, text, message, progress);

	struct exchange *requester =
	    span_is_set(progress) ? find_by_progress_token(session, progress) : nullptr;
	bool is_call_related = span_is_set(message->id) ||
	                       span_equals_string(message->method, "notifications/message");

	buffer_append(out, text);
	return requester && client_response_accepts_events(requester)
	           ? requester
	           : find_open_stream(session, !is_call_related);
}
