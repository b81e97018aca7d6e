/*
 * An MCP server with negligible cost, so that benchmarks measure only the proxy.
 * A call with {"bytes":N} returns a text of N bytes.
 *
 *	echo_server [--copy-to FILE]	on stdio, appending each received line to FILE
 *	echo_server --listen 127.0.0.1:0	minimal HTTP, only for requests with a
 * Content-Length
 */
#include <arpa/inet.h>
#include <fcntl.h>
#include <netinet/tcp.h>
#include <signal.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "formats/base/memory.h"
#include "formats/evidence/limits.h"
#include "formats/mcp/message.h"
#include "formats/os/file.h"
#include "formats/os/log.h"

static void
add_text(struct buffer *out, struct span size)
{
	static const char sample_text[] =
	    "The quick brown fox, at 12:30, jumps over the lazy dog.\\n";
	uint64_t requested_len = 0;

	if (!bytes_parse_uint(size.raw, MESSAGE_MAX_BYTES, &requested_len))
		requested_len = 0;
	for (size_t written_len = 0; written_len <= requested_len;
	     written_len += strlen(sample_text))
		buffer_append_string(out, sample_text);
}

static void
add_reply(struct buffer *out, struct bytes text)
{
	struct message request;

	message_read(text, &request);
	if (!span_is_set(request.id) || !span_is_set(request.method))
		return;
	buffer_printf(out, "{\"jsonrpc\":\"2.0\",\"id\":%.*s,", BYTES_ARG(request.id.raw));
	if (span_equals_string(request.method, "initialize")) {
		buffer_append_string(
		    out, "\"result\":{\"protocolVersion\":\"2025-06-18\",\"capabilities\":"
		         "{\"tools\":{}},\"serverInfo\":{\"name\":\"echo\",\"version\":\"1\"}}}\n");
	} else if (span_equals_string(request.method, "tools/list")) {
		buffer_append_string(
		    out, "\"result\":{\"tools\":[{\"name\":\"echo\",\"inputSchema\":{\"type\":"
		         "\"object\",\"properties\":{\"bytes\":{\"type\":\"integer\"}}}}]}}\n");
	} else if (span_equals_string(request.method, "tools/call")) {
		buffer_append_string(out,
		                     "\"result\":{\"content\":[{\"type\":\"text\",\"text\":\"");
		add_text(out, span_get_member(request.arguments, "bytes"));
		buffer_append_string(out, "\"}]}}\n");
	} else {
		buffer_append_string(
		    out, "\"error\":{\"code\":-32601,\"message\":\"Method not found\"}}\n");
	}
}

static int
serve_stdio(const char *copy_path)
{
	int copy_fd = copy_path ? open(copy_path, O_WRONLY | O_CREAT | O_APPEND, 0600) : -1;
	[[gnu::cleanup(buffer_free)]] struct buffer out = {};
	char *line = nullptr;
	size_t capacity = 0;
	bool ok = true;

	for (ssize_t len; ok && (len = getline(&line, &capacity, stdin)) > 0;) {
		struct bytes text = {line, (size_t)len};

		out.len = 0;
		add_reply(&out, text);
		ok = (!copy_path || file_write_all(copy_fd, text)) &&
		     file_write_all(STDOUT_FILENO, buffer_get_bytes(&out));
	}
	free(line);
	return !ok;
}

struct echo_connection {
	int fd;
	struct buffer input;
};

/* Returns false if the connection has closed. Clients do not pipeline requests. */
static bool
serve_connection(struct echo_connection *connection)
{
	static struct buffer body, out;
	ssize_t len = read(connection->fd, buffer_reserve(&connection->input, 16 * KIB), 16 * KIB);

	if (len <= 0)
		return false;
	connection->input.len += (size_t)len;
	char *headers = buffer_get_string(&connection->input),
	     *headers_end = strstr(headers, "\r\n\r\n");
	const char *length_header = strcasestr(headers, "\r\nContent-Length: ");
	size_t content_length =
	    length_header ? strtoul(strchr(length_header, ' '), nullptr, 10) : 0;

	if (!headers_end ||
	    (size_t)(headers_end + 4 - headers) + content_length > connection->input.len)
		return true;
	body.len = out.len = connection->input.len = 0;
	add_reply(&body, (struct bytes){headers_end + 4, content_length});
	buffer_append_string(&out, *headers != 'P' ? "HTTP/1.1 405 Method Not Allowed"
	                           : body.len      ? "HTTP/1.1 200 OK"
	                                           : "HTTP/1.1 202 Accepted");
	buffer_printf(&out, "\r\nContent-Type: application/json\r\nContent-Length: %zu\r\n\r\n",
	              body.len);
	buffer_append(&out, buffer_get_bytes(&body));
	return file_write_all(connection->fd, buffer_get_bytes(&out));
}

static bool
add_to_epoll(int epoll_fd, int fd, struct echo_connection *connection)
{
	return epoll_ctl(epoll_fd, EPOLL_CTL_ADD, fd,
	                 &(struct epoll_event){EPOLLIN, {connection}}) == 0;
}

static void
handle_event(int epoll_fd, int listen_fd, struct echo_connection *connection)
{
	if (!connection) {
		connection = memory_calloc(sizeof(*connection));
		connection->fd = accept(listen_fd, nullptr, nullptr);
		if (add_to_epoll(epoll_fd, connection->fd, connection))
			return;
	} else if (serve_connection(connection)) {
		return;
	}
	close(connection->fd);
	buffer_free(&connection->input);
	free(connection);
}

static int
serve_http(void)
{
	struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
	socklen_t len = sizeof(address);
	int listen_fd = socket(AF_INET, SOCK_STREAM, 0), epoll_fd = epoll_create1(0), enabled = 1;
	struct epoll_event events[256];

	signal(SIGPIPE, SIG_IGN);
	if (listen_fd < 0 ||
	    setsockopt(listen_fd, IPPROTO_TCP, TCP_NODELAY, &enabled, sizeof(enabled)) != 0 ||
	    bind(listen_fd, (struct sockaddr *)&address, len) != 0 ||
	    listen(listen_fd, SOMAXCONN) != 0 ||
	    getsockname(listen_fd, (struct sockaddr *)&address, &len) != 0 ||
	    !add_to_epoll(epoll_fd, listen_fd, nullptr)) {
		perror("echo_server");
		return EXIT_ERROR;
	}
	fprintf(stderr, "listening on http://127.0.0.1:%u\n", ntohs(address.sin_port));
	for (;;)
		for (int i = 0, event_count = epoll_wait(epoll_fd, events, COUNT_OF(events), -1);
		     i < event_count; i++)
			handle_event(epoll_fd, listen_fd, events[i].data.ptr);
}

int
main(int argc, char **argv)
{
	program_init("echo_server");
	if (argc == 3 && strcmp(argv[1], "--listen") == 0)
		return serve_http();
	return serve_stdio(argc == 3 ? argv[2] : nullptr);
}
