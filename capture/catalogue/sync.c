#include <curl/curl.h>

#include "capture/catalogue/changeset.h"
#include "capture/transport/url.h"
#include "formats/os/clock.h"

#define LIST_PATH "/v0.1/servers"
/* The registry's pages are under a megabyte. */
constexpr size_t PAGE_MAX_BYTES = 16 * MIB;
constexpr int64_t PAGE_TIMEOUT_US = 60 * SECOND_US;
constexpr unsigned ATTEMPTS_MAX = 5;
/* Doubled after each attempt, unless the response has Retry-After. */
constexpr int64_t FIRST_RETRY_US = SECOND_US / 4;
constexpr uint64_t RETRY_AFTER_MAX_SECONDS = 120;
/* One million rows, at 100 rows in a page. */
constexpr size_t PAGES_MAX = 10000;
constexpr size_t CURSOR_MAX_BYTES = 4 * KIB;
/* The checkpoint is moved back by this much, to include rows written as the sync began. */
constexpr int64_t OVERLAP_US = SECOND_US * 60 * 5;

struct catalogue_sync {
	struct http_client *http;
	const struct sync_events *events;
	void *context;
	struct changeset changeset;
	char *list_url, *origin;
	char *since; /* nullptr for a full sync */
	int64_t started_us;
	struct map cursors;
	struct entry_change *recheck; /* the change being rechecked, after the last page */

	struct buffer url;
	unsigned attempt_count;
	struct http_request *request;
	struct event *retry_timer;
};

void
sync_cancel(struct catalogue_sync *sync)
{
	if (!sync)
		return;
	http_request_cancel(sync->request);
	loop_free_event(&sync->retry_timer);
	changeset_free(&sync->changeset);
	map_clear(&sync->cursors);
	buffer_free(&sync->url);
	free(sync->list_url);
	free(sync->origin);
	free(sync->since);
	free(sync);
}

static void
finish_sync(struct catalogue_sync *sync, struct error *failure)
{
	if (failure)
		error_add_prefix(failure, "%s", sync->origin);
	sync->events->done(sync->context, &sync->changeset.counts,
	                   failure ? failure->message : nullptr);
	sync_cancel(sync);
}

static void
report_progress(struct catalogue_sync *sync, const char *retry_reason)
{
	if (sync->events->progress)
		sync->events->progress(sync->context, &sync->changeset.counts, retry_reason);
}

static void on_response(void *context, const struct http_response *response);

static void
send_request(struct catalogue_sync *sync)
{
	static const struct http_request_events events = {.on_done = on_response};
	HTTP_HEADERS(headers);
	struct http_request_options options = {.method = "GET",
	                                       .url = buffer_get_string(&sync->url),
	                                       .headers = &headers,
	                                       .max_body_bytes = PAGE_MAX_BYTES,
	                                       .timeout_us = PAGE_TIMEOUT_US};

	http_headers_set(&headers, "Accept", BYTES("application/json"));
	sync->attempt_count++;
	sync->request = http_request_start(sync->http, &options, &events, sync);
	evhttp_clear_headers(&headers);
}

static void
on_retry(evutil_socket_t, short, void *sync)
{
	send_request(sync);
}

static void
reset_url(struct catalogue_sync *sync)
{
	sync->attempt_count = 0;
	sync->url.len = 0;
	buffer_append_string(&sync->url, sync->list_url);
}

static void
append_url_component(struct catalogue_sync *sync, const char *prefix, struct bytes text)
{
	buffer_append_string(&sync->url, prefix);
	url_append_encoded(&sync->url, text);
}

/* An incremental sync requests all versions, because a deleted one is no longer the latest. */
static void
request_page(struct catalogue_sync *sync, struct bytes cursor)
{
	reset_url(sync);
	append_url_component(sync,
	                     sync->since ? "?limit=100&updated_since=" : "?limit=100&version=",
	                     bytes_from_string(sync->since ? sync->since : "latest"));
	if (cursor.len > 0)
		append_url_component(sync, "&cursor=", cursor);
	send_request(sync);
}

static void
commit_changeset(struct catalogue_sync *sync)
{
	const struct sync_counts *counts = &sync->changeset.counts;
	struct sync_checkpoint checkpoint = {sync->list_url, sync->started_us - OVERLAP_US};
	bool is_complete = !counts->has_repeated_cursor;
	struct error err;
	bool ok = sync->since || sync->changeset.changes_by_name.count > 0
	              ? changeset_commit(&sync->changeset, is_complete && !sync->since,
	                                 is_complete ? &checkpoint : nullptr, &err)
	              : FAIL(&err, "the registry lists no servers");

	finish_sync(sync, ok ? nullptr : &err);
}

static void
request_next_recheck(struct catalogue_sync *sync)
{
	struct entry_change *next =
	    sync->recheck ? sync->recheck : map_get_first(&sync->changeset.changes_by_name);

	while (next && !next->needs_recheck)
		next = map_get_next(next);
	sync->recheck = next;
	if (!next) {
		commit_changeset(sync);
		return;
	}
	reset_url(sync);
	append_url_component(sync, "/", map_get_key(&sync->changeset.changes_by_name, next));
	buffer_append_string(&sync->url, "/versions/latest");
	send_request(sync);
}

static bool
follow_cursor(struct catalogue_sync *sync, struct span next, struct error *err)
{
	[[gnu::cleanup(buffer_free)]] struct buffer cursor = {};
	bool is_new = false;

	if (next.raw.len > CURSOR_MAX_BYTES)
		return FAIL(err, "nextCursor is longer than %zu KiB", CURSOR_MAX_BYTES / KIB);
	if (sync->changeset.counts.page_count > PAGES_MAX)
		return FAIL(err, "the listing has more than %zu pages", PAGES_MAX);
	span_append_decoded(&cursor, next);
	if (cursor.len > 0)
		map_put(&sync->cursors, buffer_get_bytes(&cursor), &is_new);
	sync->changeset.counts.has_repeated_cursor = cursor.len > 0 && !is_new;
	report_progress(sync, nullptr);
	if (is_new)
		request_page(sync, buffer_get_bytes(&cursor));
	else
		request_next_recheck(sync);
	return true;
}

/* Rows have the registry's timestamps, so the checkpoint must not be ahead of its clock. */
static void
apply_server_date(struct catalogue_sync *sync, const struct http_response *response)
{
	const char *date = evhttp_find_header(response->headers, "Date");
	time_t seconds = date ? curl_getdate(date, nullptr) : -1;

	if (sync->changeset.counts.page_count == 0 && seconds > 0 &&
	    seconds < sync->started_us / SECOND_US)
		sync->started_us = seconds * SECOND_US;
}

/* Returns true if the sync continued with its next step, which may have freed `sync`. */
static bool
handle_response(struct catalogue_sync *sync, const struct http_response *response,
                struct error *err)
{
	struct span body = NO_SPAN, cursor;
	bool is_not_found = sync->recheck && (response->status == 404 || response->status == 410);

	if (!is_not_found && response->status != 200)
		return FAIL(err, "the registry returned HTTP status %u", response->status);
	if (!is_not_found && !span_parse(response->body, &body, nullptr))
		return FAIL(err, "the response is not JSON");
	if (!sync->recheck) {
		apply_server_date(sync, response);
		return changeset_add_page(&sync->changeset, body, &cursor, err) &&
		       follow_cursor(sync, cursor, err);
	}
	if (!changeset_apply_recheck(&sync->changeset, sync->recheck, body))
		return FAIL(err, "the response for %s is malformed or names another server",
		            map_get_key(&sync->changeset.changes_by_name, sync->recheck).ptr);
	request_next_recheck(sync);
	return true;
}

static bool
is_retryable(const struct http_response *response)
{
	if (response->result == HTTP_RESULT_COMPLETE)
		return response->status == 429 || response->status >= 500;
	return response->result != HTTP_RESULT_NOT_ALLOWED &&
	       response->result != HTTP_RESULT_TOO_LARGE;
}

static int64_t
get_retry_delay_us(const struct catalogue_sync *sync, const struct http_response *response)
{
	const char *retry_after =
	    response->status ? evhttp_find_header(response->headers, "Retry-After") : nullptr;
	uint64_t seconds;

	if (!retry_after || !bytes_parse_uint(bytes_from_string(retry_after), UINT32_MAX, &seconds))
		return FIRST_RETRY_US << (sync->attempt_count - 1);
	return SECOND_US *
	       (int64_t)(seconds < RETRY_AFTER_MAX_SECONDS ? seconds : RETRY_AFTER_MAX_SECONDS);
}

static void
on_response(void *context, const struct http_response *response)
{
	struct catalogue_sync *sync = context;
	struct error err;

	sync->request = nullptr;
	if (response->result != HTTP_RESULT_COMPLETE)
		error_set(&err, "%s", response->detail);
	else if (handle_response(sync, response, &err))
		return;
	if (!is_retryable(response) || sync->attempt_count == ATTEMPTS_MAX) {
		finish_sync(sync, &err);
		return;
	}
	loop_schedule_after(sync->retry_timer, get_retry_delay_us(sync, response));
	report_progress(sync, err.message);
}

static char *
build_list_url(const struct url *url)
{
	struct bytes path = bytes_from_string(url->path);

	path.len -= bytes_ends_with_nocase(path, "/");
	if (bytes_ends_with_nocase(path, "/servers"))
		return memory_printf("%s%.*s", url->origin, BYTES_ARG(path));
	path.len -= bytes_ends_with_nocase(path, "/v0.1") ? strlen("/v0.1") : 0;
	return memory_printf("%s%.*s" LIST_PATH, url->origin, BYTES_ARG(path));
}

struct catalogue_sync *
sync_start(struct event_base *base, struct http_client *http, struct catalogue *catalogue,
           const char *registry, bool is_full, const struct sync_events *events, void *context,
           struct error *err)
{
	[[gnu::cleanup(url_free)]] struct url url = {};

	if (!url_parse(registry, &url, err))
		return nullptr;
	if (url.query || url.user || url.password) {
		error_set(err, "the registry URL must not have a query, user or password");
		return nullptr;
	}
	struct catalogue_sync *sync = memory_calloc(sizeof(*sync));

	*sync =
	    (struct catalogue_sync){.http = http,
	                            .events = events,
	                            .context = context,
	                            .changeset = changeset_init(catalogue),
	                            .list_url = build_list_url(&url),
	                            .origin = memory_copy_string(bytes_from_string(url.origin)),
	                            .started_us = timestamp_get_realtime(),
	                            .cursors = MAP_OF(char),
	                            .retry_timer = loop_create_event(base, -1, 0, on_retry, sync)};
	sync->since = is_full ? nullptr : changeset_read_checkpoint(catalogue, sync->list_url);
	sync->changeset.counts.is_incremental = sync->since != nullptr;
	request_page(sync, NO_BYTES);
	return sync;
}
