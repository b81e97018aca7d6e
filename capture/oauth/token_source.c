#include "capture/oauth/token_source.h"

#include "formats/base/memory.h"
#include "formats/base/timestamp.h"
#include "formats/os/clock.h"
#include "formats/os/log.h"

constexpr int64_t LOCK_POLL_US = SECOND_US / 50;
/* Longer than the maximum duration of another process's refresh. */
constexpr int64_t LOCK_TIMEOUT_US = 40 * SECOND_US;
/* After a transient refresh failure, calls use the old token for this long. */
constexpr int64_t RETRY_DELAY_US = 5 * SECOND_US;
/* Timers pause during system suspend, so the expiry is checked at least this often. */
constexpr int64_t EXPIRY_POLL_MAX_US = 10 * SECOND_US;
/* Prevents an idle proxy from busy-looping if tokens have a very short lifetime. */
constexpr int64_t EXPIRY_POLL_MIN_US = SECOND_US / 2;
/* Limits how long a slow issuer can delay the proxy's startup or exit. */
constexpr int64_t RENEWAL_TIMEOUT_US = 5 * SECOND_US;
/* Calls within this interval share one stat() of the login file. */
constexpr int64_t STAT_INTERVAL_US = 200;
constexpr int64_t RETRY_NEVER = INT64_MAX;

struct renewal_waiter {
	void (*callback)(void *context, bool renewed);
	void *context;
	bool has_stale_token; /* the rejected token was already replaced */
};

struct renewal_waiters {
	struct renewal_waiter *items;
	size_t count, capacity;
};

struct token_source {
	struct event_base *base;
	struct http_client *http; /* created for the first refresh */
	const char *ca_file;
	struct masker *masker;
	struct login_file *file;

	json_t *grant;
	json_t *previous_grant; /* still masked, because replies in flight may contain it */
	char *header;
	int64_t next_stat_us;
	bool is_unsaved; /* the file holds an older grant */
	bool has_logged_hint;

	bool is_renewing, needs_refresh;
	bool is_replaced; /* `grant` changed since the renewal began */
	int64_t lock_deadline_us, retry_at_us;
	struct event *lock_timer, *expiry_timer;
	struct oauth_operation *refresh_operation;
	struct renewal_waiters waiters;
};

static void
update_masker(struct token_source *source, const json_t *grant,
              void (*update_secret)(struct masker *, struct bytes))
{
	struct bytes secrets[GRANT_SECRETS_MAX];

	for (size_t i = 0, count = grant_get_secrets(grant, secrets); i < count; i++)
		update_secret(source->masker, secrets[i]);
}

static void
schedule_expiry_check(struct token_source *source)
{
	int64_t remaining_us = grant_get_refresh_time(source->grant) - timestamp_get_realtime();

	if (remaining_us > 0 && remaining_us < EXPIRY_POLL_MIN_US)
		remaining_us = EXPIRY_POLL_MIN_US;
	if (grant_can_refresh(source->grant))
		loop_schedule_after(source->expiry_timer,
		                    remaining_us > 0 && remaining_us < EXPIRY_POLL_MAX_US
		                        ? remaining_us
		                        : EXPIRY_POLL_MAX_US);
}

/* Takes ownership of `grant`, which may be nullptr. */
static void
set_grant(struct token_source *source, json_t *grant)
{
	if (grant == source->grant || json_equal(grant, source->grant)) {
		json_decref(grant);
		return;
	}
	update_masker(source, grant, masker_add_secret);
	if (source->grant) {
		update_masker(source, source->previous_grant, masker_remove_secret);
		json_decref(source->previous_grant);
		source->previous_grant = source->grant;
	}
	source->grant = grant;
	free(source->header);
	source->header =
	    grant ? memory_printf("Bearer %s", grant_get_access_token(grant)) : nullptr;
	source->is_replaced = true;
	source->has_logged_hint = false;
	source->retry_at_us = 0;
	schedule_expiry_check(source);
}

/* Returns false, and retains source->grant, if the file is unchanged but cannot be read. */
static bool
reload_grant(struct token_source *source, struct error *err)
{
	bool has_changed = login_file_has_changed(source->file);
	json_t *grant;

	if (!login_file_read(source->file, &grant, err)) {
		if (!has_changed)
			return false;
		log_error("%s", err->message);
	}
	source->is_unsaved = false;
	set_grant(source, grant);
	return true;
}

static void
log_login_hint(struct token_source *source)
{
	if (!source->has_logged_hint)
		log_error("the server requires authentication (HTTP 401); if it uses OAuth, run "
		          "`ardyn-capture login` with its URL");
	source->has_logged_hint = true;
}

static void
finish_renewal(struct token_source *source)
{
	struct renewal_waiters waiters = source->waiters;
	bool is_replaced = source->is_replaced, has_token = source->header != nullptr;

	login_file_unlock(source->file);
	source->is_renewing = false;
	source->waiters = (struct renewal_waiters){};
	for (const struct renewal_waiter *waiter = waiters.items;
	     waiter && waiter < waiters.items + waiters.count; waiter++)
		waiter->callback(waiter->context,
		                 has_token && (is_replaced || waiter->has_stale_token));
	free(waiters.items);
}

static void
fail_renewal(struct token_source *source, const char *reason, bool is_permanent)
{
	log_error("cannot refresh the OAuth token: %s%s", reason,
	          is_permanent ? "; run `ardyn-capture login` again" : "");
	source->has_logged_hint = true;
	source->retry_at_us =
	    is_permanent ? RETRY_NEVER : timestamp_get_monotonic() + RETRY_DELAY_US;
	finish_renewal(source);
}

static void
on_refreshed(void *context, const struct oauth_result *result)
{
	struct token_source *source = context;
	struct error err;

	source->refresh_operation = nullptr;
	if (result->status != OAUTH_OK) {
		fail_renewal(source, result->message, result->status == OAUTH_REJECTED);
		return;
	}
	set_grant(source, json_incref(result->value));
	source->is_unsaved = !login_file_write(source->file, source->grant, &err);
	if (source->is_unsaved)
		log_error(
		    "cannot store the refreshed OAuth token: %s; it is lost when the proxy exits",
		    err.message);
	finish_renewal(source);
}

/*
 * The previous lock holder may already have refreshed the grant and invalidated this process's
 * refresh token, so the file is reloaded first.
 */
static void
renew_under_lock(struct token_source *source)
{
	struct http_client_options options = {.ca_file = source->ca_file,
	                                      .use_proxy_variables = true};
	struct error err;

	if ((!source->is_unsaved || login_file_has_changed(source->file)) &&
	    !reload_grant(source, &err)) {
		fail_renewal(source, err.message, false);
		return;
	}
	if (!grant_can_refresh(source->grant) ||
	    (source->is_replaced &&
	     !grant_needs_refresh(source->grant, timestamp_get_realtime()))) {
		finish_renewal(source);
		return;
	}
	if (!source->http)
		source->http = http_client_new(source->base, &options, &err);
	if (!source->http)
		fail_renewal(source, err.message, false);
	else
		source->refresh_operation = oauth_refresh_grant(
		    source->base, source->http, source->grant, on_refreshed, source);
}

static void
on_lock_timer(evutil_socket_t, short, void *context)
{
	struct token_source *source = context;
	struct error err;

	if (!source->needs_refresh) {
		finish_renewal(source);
		return;
	}
	enum login_lock_result lock_result = login_file_lock(source->file, false, &err);

	if (lock_result == LOGIN_LOCK_ACQUIRED)
		renew_under_lock(source);
	else if (lock_result == LOGIN_LOCK_BUSY &&
	         timestamp_get_monotonic() < source->lock_deadline_us)
		loop_schedule_after(source->lock_timer, LOCK_POLL_US);
	else
		fail_renewal(source, err.message, false);
}

/* If `needs_refresh` is false, this only schedules the waiters' callbacks on the event loop. */
static void
start_renewal(struct token_source *source, bool needs_refresh)
{
	source->needs_refresh = needs_refresh || (source->is_renewing && source->needs_refresh);
	if (source->is_renewing)
		return;
	source->is_renewing = true;
	source->is_replaced = false;
	source->lock_deadline_us = timestamp_get_monotonic() + LOCK_TIMEOUT_US;
	loop_schedule_now(source->lock_timer);
}

static bool
can_refresh_now(const struct token_source *source)
{
	return grant_can_refresh(source->grant) && timestamp_get_monotonic() >= source->retry_at_us;
}

static void
renew_if_due(struct token_source *source)
{
	struct error err;

	if (!source->is_renewing && login_file_has_changed(source->file))
		reload_grant(source, &err);
	if (can_refresh_now(source) && grant_needs_refresh(source->grant, timestamp_get_realtime()))
		start_renewal(source, true);
}

static void
on_expiry_timer(evutil_socket_t, short, void *source)
{
	renew_if_due(source);
	schedule_expiry_check(source);
}

const char *
token_source_get_header(void *context)
{
	struct token_source *source = context;
	int64_t now_us = timestamp_get_monotonic();

	if (now_us >= source->next_stat_us) {
		renew_if_due(source);
		source->next_stat_us = now_us + STAT_INTERVAL_US;
	}
	return source->header;
}

bool
token_source_renew_token(void *context, const char *rejected_header,
                         void (*callback)(void *waiter, bool renewed), void *waiter)
{
	struct token_source *source = context;
	const char *current = token_source_get_header(source);
	bool has_stale_token =
	    current && (!rejected_header || strcmp(current, rejected_header) != 0);

	if (!has_stale_token && !can_refresh_now(source)) {
		log_login_hint(source);
		return false;
	}
	*LIST_APPEND(&source->waiters) = (struct renewal_waiter){callback, waiter, has_stale_token};
	start_renewal(source, !has_stale_token);
	return true;
}

static void
on_renewal_timeout(evutil_socket_t, short, void *timed_out)
{
	*(bool *)timed_out = true;
}

static void
wait_for_renewal(struct token_source *source)
{
	bool timed_out = false;
	struct event *timer =
	    loop_create_event(source->base, -1, 0, on_renewal_timeout, &timed_out);

	loop_schedule_after(timer, RENEWAL_TIMEOUT_US);
	while (source->is_renewing && !timed_out)
		event_base_loop(source->base, EVLOOP_ONCE);
	loop_free_event(&timer);
}

struct token_source *
token_source_open(struct event_base *base, struct login_file *file, const char *ca_file,
                  struct masker *masker)
{
	struct token_source *source = memory_calloc(sizeof(*source));

	*source =
	    (struct token_source){.base = base, .ca_file = ca_file, .masker = masker, .file = file};
	source->lock_timer = loop_create_event(base, -1, 0, on_lock_timer, source);
	source->expiry_timer = loop_create_event(base, -1, 0, on_expiry_timer, source);
	renew_if_due(source);
	wait_for_renewal(source);
	return source;
}

void
token_source_close(struct token_source *source)
{
	if (!source)
		return;
	if (source->refresh_operation)
		wait_for_renewal(source);
	oauth_cancel_operation(source->refresh_operation);
	http_client_free(source->http);
	loop_free_event(&source->lock_timer);
	loop_free_event(&source->expiry_timer);
	login_file_free(source->file);
	json_decref(source->grant);
	json_decref(source->previous_grant);
	free(source->waiters.items);
	free(source->header);
	free(source);
}
