#include "capture/transport/http_multi.h"

#include <unistd.h>

constexpr long IDLE_CONNECTIONS_MAX = 256;

/*
 * A connection that has received a response stays registered between requests, which saves two
 * system calls per request. libcurl closes resolver sockets and connecting sockets without calling
 * on_close_socket(), so those must not stay registered.
 */
struct socket_watch {
	struct http_multi *multi;
	struct event *event;
	bool is_active;
};

static struct socket_watch *
get_watch(struct http_multi *multi, curl_socket_t fd)
{
	struct socket_watch *watch =
	    map_put(&multi->watches, (struct bytes){(const char *)&fd, sizeof(fd)}, nullptr);

	watch->multi = multi;
	return watch;
}

static void
remove_watch(struct socket_watch *watch)
{
	loop_free_event(&watch->event);
	map_remove(&watch->multi->watches, watch);
}

static int
on_close_socket(void *multi, curl_socket_t fd)
{
	remove_watch(get_watch(multi, fd));
	return close(fd);
}

static void
run_socket_action(struct http_multi *multi, curl_socket_t fd, int ready_flags)
{
	int running_count;

	curl_multi_socket_action(multi->handle, fd, ready_flags, &running_count);
	multi->on_progress(multi->context);
}

static void
on_timer(evutil_socket_t, short, void *multi)
{
	run_socket_action(multi, CURL_SOCKET_TIMEOUT, 0);
}

static void
on_ready(evutil_socket_t fd, short events, void *context)
{
	struct socket_watch *watch = context;

	if (watch->is_active)
		run_socket_action(watch->multi, fd,
		                  (events & EV_READ ? CURL_CSELECT_IN : 0) |
		                      (events & EV_WRITE ? CURL_CSELECT_OUT : 0));
	else
		loop_free_event(&watch->event);
}

static bool
has_response(CURL *transfer)
{
	long status = 0;

	curl_easy_getinfo(transfer, CURLINFO_RESPONSE_CODE, &status);
	return status != 0;
}

static int
on_socket_update(CURL *transfer, curl_socket_t fd, int action, void *multi, void *)
{
	struct socket_watch *watch = get_watch(multi, fd);
	short events = (short)((action & CURL_POLL_IN ? EV_READ : 0) |
	                       (action & CURL_POLL_OUT ? EV_WRITE : 0) | EV_PERSIST);

	watch->is_active = action != CURL_POLL_REMOVE;
	if (!watch->is_active && !has_response(transfer)) {
		remove_watch(watch);
	} else if (watch->is_active &&
	           (!watch->event || event_get_events(watch->event) != events)) {
		loop_free_event(&watch->event);
		watch->event = loop_create_event(watch->multi->base, fd, events, on_ready, watch);
		event_add(watch->event, nullptr);
	}
	return 0;
}

static int
on_timer_update(CURLM *, long delay_ms, void *context)
{
	struct http_multi *multi = context;

	event_del(multi->timer);
	if (delay_ms == 0)
		loop_schedule_now(multi->timer);
	else if (delay_ms > 0)
		loop_schedule_after(multi->timer, (int64_t)delay_ms * 1000);
	return 0;
}

void
http_multi_init(struct http_multi *multi, struct event_base *base,
                void (*on_progress)(void *context), void *context)
{
	*multi = (struct http_multi){
	    .base = base,
	    .timer = loop_create_event(base, -1, 0, on_timer, multi),
	    .watches = MAP_OF(struct socket_watch),
	    .on_progress = on_progress,
	    .context = context,
	};
	if (curl_global_init(CURL_GLOBAL_DEFAULT) != CURLE_OK)
		memory_exit_exhausted();
	multi->handle = curl_multi_init();
	if (!multi->handle)
		memory_exit_exhausted();
	curl_multi_setopt(multi->handle, CURLMOPT_SOCKETFUNCTION, on_socket_update);
	curl_multi_setopt(multi->handle, CURLMOPT_SOCKETDATA, multi);
	curl_multi_setopt(multi->handle, CURLMOPT_TIMERFUNCTION, on_timer_update);
	curl_multi_setopt(multi->handle, CURLMOPT_TIMERDATA, multi);
	curl_multi_setopt(multi->handle, CURLMOPT_MAXCONNECTS, IDLE_CONNECTIONS_MAX);
}

bool
http_multi_add_transfer(struct http_multi *multi, CURL *transfer)
{
	curl_easy_setopt(transfer, CURLOPT_CLOSESOCKETFUNCTION, on_close_socket);
	curl_easy_setopt(transfer, CURLOPT_CLOSESOCKETDATA, multi);
	if (curl_multi_add_handle(multi->handle, transfer) != CURLM_OK)
		return false;
	loop_schedule_now(multi->timer);
	return true;
}

void
http_multi_free(struct http_multi *multi)
{
	curl_multi_cleanup(multi->handle);
	curl_global_cleanup();
	for (struct socket_watch *watch; (watch = map_get_first(&multi->watches));)
		remove_watch(watch);
	map_clear(&multi->watches);
	event_free(multi->timer);
}
