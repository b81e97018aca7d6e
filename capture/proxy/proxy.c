#include "capture/proxy/proxy.h"

#include <signal.h>

#include "capture/proxy/http_clients.h"
#include "capture/proxy/http_upstream.h"
#include "capture/proxy/session_teardown.h"
#include "capture/proxy/stdio_client.h"
#include "capture/proxy/stdio_upstream.h"
#include "capture/transport/http_client.h"
#include "formats/base/timestamp.h"
#include "formats/os/log.h"

/* After a signal, the maximum delay of the exit for a client that does not read its output. */
constexpr int64_t SHUTDOWN_WRITE_TIMEOUT_US = 2 * SECOND_US;

static const int stop_signals[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT};

struct proxy_runtime {
	struct proxy proxy;
	struct event *signals[COUNT_OF(stop_signals)], *shutdown_timer;
	bool shutdown_timed_out;
};

static void
mask_stop_signals(int how)
{
	sigset_t set;

	sigemptyset(&set);
	for (size_t i = 0; i < COUNT_OF(stop_signals); i++)
		sigaddset(&set, stop_signals[i]);
	sigprocmask(how, &set, nullptr);
}

void
proxy_block_signals(void)
{
	mask_stop_signals(SIG_BLOCK);
}

static void
on_signal(evutil_socket_t signal_number, short, void *context)
{
	struct proxy_runtime *runtime = context;

	if (!runtime->proxy.stop_signal)
		loop_schedule_after(runtime->shutdown_timer, SHUTDOWN_WRITE_TIMEOUT_US);
	runtime->proxy.stop_signal = signal_number;
	proxy_stop(&runtime->proxy, "signal", 0);
}

static void
on_shutdown_timeout(evutil_socket_t, short, void *runtime)
{
	((struct proxy_runtime *)runtime)->shutdown_timed_out = true;
}

static void
install_signal_handlers(struct proxy_runtime *runtime)
{
	runtime->shutdown_timer =
	    loop_create_event(runtime->proxy.base, -1, 0, on_shutdown_timeout, runtime);
	for (size_t i = 0; i < COUNT_OF(stop_signals); i++) {
		struct sigaction action;

		/* Leave SIGHUP ignored under nohup. */
		if (stop_signals[i] == SIGHUP && sigaction(SIGHUP, nullptr, &action) == 0 &&
		    action.sa_handler == SIG_IGN)
			continue;
		runtime->signals[i] = loop_create_event(runtime->proxy.base, stop_signals[i],
		                                        EV_SIGNAL | EV_PERSIST, on_signal, runtime);
		event_add(runtime->signals[i], nullptr);
	}
	mask_stop_signals(SIG_UNBLOCK);
}

static bool
start_server_transport(struct proxy *proxy, struct error *err)
{
	const struct proxy_options *options = proxy->options;

	if (options->command) {
		proxy->server_ops = &stdio_upstream_ops;
		proxy->endpoint = bytes_from_string(basename(options->command[0]));
		return true;
	}
	proxy->server_ops = &http_upstream_ops;
	proxy->endpoint = bytes_from_string(options->url.origin);
	proxy->http_client = http_client_new(proxy->base,
	                                     &(struct http_client_options){
	                                         .ca_file = options->ca_file,
	                                         .use_proxy_variables = true,
	                                     },
	                                     err);
	return proxy->http_client != nullptr;
}

/*
 * Closes the log before stopping the servers, because SIGKILL may follow within 500 ms. Returns
 * false if the log cannot be closed.
 */
static bool
close_sessions_and_log(struct proxy *proxy)
{
	struct session *session, *next;

	proxy->client_ops->stop(proxy);
	TAILQ_FOREACH (session, &proxy->sessions, link)
		session->ref_count++;
	TAILQ_FOREACH (session, &proxy->sessions, link)
		session_end(session, NO_REPLY_RECORDER_STOPPED, "the recorder is stopping");
	bool closed = recorder_close(proxy->recorder, proxy->stop_reason);

	for (session = TAILQ_FIRST(&proxy->sessions); session; session = next) {
		next = TAILQ_NEXT(session, link);
		proxy->server_ops->stop(session, proxy->stop_signal ? proxy->stop_signal : SIGTERM);
		session_unref(session);
	}
	return closed;
}

static int
run_relay(struct proxy_runtime *runtime)
{
	struct proxy *proxy = &runtime->proxy;
	struct error err;

	if (proxy->client_ops->start(proxy, &err)) {
		event_base_dispatch(proxy->base);
	} else {
		log_error("%s", err.message);
		proxy_stop(proxy, "start_failed", EXIT_ERROR);
	}
	bool closed = close_sessions_and_log(proxy);

	while (proxy->shutdown_wait_count > 0 ||
	       (proxy->client_ops->is_writing(proxy) && !runtime->shutdown_timed_out))
		event_base_loop(proxy->base, EVLOOP_ONCE);
	journal_flush(recorder_get_journal(proxy->recorder));
	proxy->client_ops->free(proxy);
	return closed || proxy->exit_status != 0 ? proxy->exit_status : EXIT_ERROR;
}

int
proxy_run(struct event_base *base, const struct proxy_options *options, struct recorder *recorder)
{
	struct proxy_runtime runtime = {
	    .proxy = {
	        .base = base,
	        .options = options,
	        .recorder = recorder,
	        .client_ops = options->listen ? &http_client_ops : &stdio_client_ops,
	        .sessions_by_id = MAP_OF(struct session *),
	        .forwarded_replies = MAP_OF(char),
	    }};
	struct error err;
	int status = EXIT_ERROR;

	TAILQ_INIT(&runtime.proxy.sessions);
	install_signal_handlers(&runtime);
	if (start_server_transport(&runtime.proxy, &err)) {
		status = run_relay(&runtime);
	} else {
		log_error("%s", err.message);
		recorder_close(recorder, "start_failed");
	}
	http_client_free(runtime.proxy.http_client);
	map_clear(&runtime.proxy.sessions_by_id);
	map_clear(&runtime.proxy.forwarded_replies);
	mask_stop_signals(SIG_BLOCK);
	for (size_t i = 0; i < COUNT_OF(runtime.signals); i++)
		loop_free_event(&runtime.signals[i]);
	loop_free_event(&runtime.shutdown_timer);
	return status;
}
