#include "capture/oauth/callback_listener.h"

#include <fcntl.h>
#include <spawn.h>
#include <unistd.h>

#include "capture/transport/http_server.h"
#include "formats/base/memory.h"
#include "formats/base/timestamp.h"
#include "formats/os/log.h"

#define CALLBACK_PATH "/callback"
/* A terminal delivers one line for each read, of at most this length. */
constexpr size_t PASTED_MAX_BYTES = 4 * KIB;
constexpr int64_t RESPONSE_TIMEOUT_US = 2 * SECOND_US;

struct callback_listener {
	struct event_base *base;
	struct http_server *server;
	char *uri, *query;
	const json_t *flow;
	struct http_server_request *browser_request;
	struct event *stdin_event, *timer;
	bool timed_out;
};

static void
send_text_response(struct http_server_request *request, int status, const char *text)
{
	http_add_response_header(request, "Cache-Control", "no-store");
	http_send_response(request, status, "text/plain; charset=utf-8", bytes_from_string(text));
}

static bool
accept_query(struct callback_listener *listener, const char *query)
{
	if (listener->query || !oauth_flow_matches_query(listener->flow, query))
		return false;
	listener->query = memory_copy_string(bytes_from_string(query));
	return true;
}

/* Any web page can send a request to this port, so an invalid one must not end the wait. */
static void
on_request(void *context, struct http_server_request *request)
{
	struct callback_listener *listener = context;

	if (strcmp(http_get_path(request), CALLBACK_PATH) != 0)
		send_text_response(request, 404, "Not found.\n");
	else if (accept_query(listener, http_get_query(request)))
		listener->browser_request = request;
	else
		send_text_response(
		    request, 400,
		    "The state parameter does not match the pending ardyn-capture login.\n");
}

static void
on_stdin_readable(evutil_socket_t fd, short, void *context)
{
	struct callback_listener *listener = context;
	char line[PASTED_MAX_BYTES + 1];
	ssize_t bytes_read = read(fd, line, PASTED_MAX_BYTES);

	if (bytes_read <= 0) {
		event_del(listener->stdin_event);
		return;
	}
	line[bytes_read] = '\0';
	char *query_start = strchr(line, '?');

	/* A pasted URL may be surrounded by quotes, spaces or empty lines. */
	if (query_start)
		query_start[strcspn(query_start, "#\"> \t\r\n")] = '\0';
	if (bytes_trim(bytes_from_string(line)).len > 0 &&
	    !accept_query(listener, query_start ? query_start + 1 : nullptr))
		log_warning("the pasted URL does not match the pending login; paste the complete "
		            "redirect URL");
}

static void
on_timeout(evutil_socket_t, short, void *context)
{
	((struct callback_listener *)context)->timed_out = true;
}

struct callback_listener *
callback_listener_open(struct event_base *base, unsigned port, struct error *err)
{
	struct callback_listener *listener = memory_calloc(sizeof(*listener));
	AUTO_FREE char *listen_address = memory_printf("127.0.0.1:%u", port);
	struct http_server_options options = {.listen = listen_address,
	                                      .max_body_bytes = KIB,
	                                      .handle_request = on_request,
	                                      .context = listener};

	listener->server = http_server_start(base, &options, err);
	if (!listener->server) {
		free(listener);
		return nullptr;
	}
	listener->base = base;
	listener->uri = memory_printf("%s" CALLBACK_PATH, http_server_get_origin(listener->server));
	listener->stdin_event = loop_create_event(base, STDIN_FILENO, EV_READ | EV_PERSIST,
	                                          on_stdin_readable, listener);
	listener->timer = loop_create_event(base, -1, 0, on_timeout, listener);
	return listener;
}

void
callback_listener_free(struct callback_listener *listener)
{
	if (!listener)
		return;
	loop_free_event(&listener->stdin_event);
	loop_free_event(&listener->timer);
	http_server_free(listener->server);
	free(listener->uri);
	free(listener->query);
	free(listener);
}

const char *
callback_listener_get_uri(const struct callback_listener *listener)
{
	return listener->uri;
}

const char *
callback_listener_wait_for_query(struct callback_listener *listener, const json_t *flow,
                                 int64_t timeout_us)
{
	listener->flow = flow;
	event_add(listener->stdin_event, nullptr);
	loop_schedule_after(listener->timer, timeout_us);
	while (!listener->query && !listener->timed_out)
		event_base_loop(listener->base, EVLOOP_ONCE);
	event_del(listener->stdin_event);
	listener->flow = nullptr;
	return listener->query;
}

void
callback_listener_send_result(struct callback_listener *listener, bool succeeded)
{
	if (!listener->browser_request)
		return;
	send_text_response(listener->browser_request, succeeded ? 200 : 400,
	                   succeeded ? "ardyn-capture is signed in. You can close this tab.\n"
	                             : "Login failed. See the error message in the terminal.\n");
	listener->browser_request = nullptr;
	listener->timed_out = false;
	loop_schedule_after(listener->timer, RESPONSE_TIMEOUT_US);
	while (http_server_is_writing(listener->server) && !listener->timed_out)
		event_base_loop(listener->base, EVLOOP_ONCE);
}

/* `url` is not passed through a shell. Failure is not fatal, because the URL is also printed. */
void
callback_listener_launch_browser(const char *url)
{
	const char *browser = getenv("BROWSER");
	posix_spawn_file_actions_t file_actions;
	pid_t pid;

	if (!browser || !*browser)
		browser = getenv("DISPLAY") || getenv("WAYLAND_DISPLAY") ? "xdg-open" : nullptr;
	if (!browser || posix_spawn_file_actions_init(&file_actions) != 0)
		return;
	char *argv[] = {memory_copy_string(bytes_from_string(browser)),
	                memory_copy_string(bytes_from_string(url)), nullptr};

	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		posix_spawn_file_actions_addopen(&file_actions, fd, "/dev/null", O_RDWR, 0);
	if (posix_spawnp(&pid, browser, &file_actions, nullptr, argv, environ) != 0)
		log_warning("cannot start the browser %s; open the URL manually", browser);
	posix_spawn_file_actions_destroy(&file_actions);
	free(argv[0]);
	free(argv[1]);
}
