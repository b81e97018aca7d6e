/*
 * Keeps one HTTP call in flight on each connection, then prints the calls per second and the number
 * of responses that lack a SUBSTRING. It does minimal work, as it shares the CPUs with the server.
 *
 *	load_generator PORT CLIENTS CALLS SUBSTRING... <request
 *
 * The number 1000000000 in the request is replaced by a distinct id for each call.
 */
#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "formats/base/memory.h"
#include "formats/base/timestamp.h"
#include "formats/os/clock.h"
#include "formats/os/file.h"
#include "formats/os/log.h"
#include "formats/os/usage.h"

#define FIRST_ID "1000000000"

struct load_client {
	int fd;
	struct buffer response;
};

[[noreturn]] static void
exit_with_errno(const char *context)
{
	perror(context);
	exit(EXIT_ERROR);
}

static void
connect_client(struct load_client *client, uint16_t port, int epoll_fd)
{
	struct sockaddr_in address = {AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}, {0}};

	client->fd = socket(AF_INET, SOCK_STREAM, 0);
	if (client->fd < 0 ||
	    connect(client->fd, (struct sockaddr *)&address, sizeof(address)) != 0 ||
	    setsockopt(client->fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int)) != 0 ||
	    epoll_ctl(epoll_fd, EPOLL_CTL_ADD, client->fd,
	              &(struct epoll_event){EPOLLIN, {client}}) != 0)
		exit_with_errno("load_generator: connect");
}

static void
send_request(struct load_client *client, struct bytes request, char *id)
{
	for (size_t digit = strlen(FIRST_ID); id && ++id[--digit] > '9';)
		id[digit] = '0';
	client->response.len = 0;
	if (!file_write_all(client->fd, request))
		exit_with_errno("load_generator: write");
}

static bool
read_response(struct load_client *client)
{
	ssize_t len = read(client->fd, buffer_reserve(&client->response, 4 * KIB), 4 * KIB);

	if (len <= 0)
		exit_with_errno("load_generator: connection closed by the server");
	client->response.len += (size_t)len;
	const char *headers = buffer_get_string(&client->response),
	           *headers_end = strstr(headers, "\r\n\r\n");
	const char *length_header = strcasestr(headers, "\r\nContent-Length: ");

	if (!headers_end || !length_header)
		return strstr(headers, "\r\n0\r\n\r\n") != nullptr;
	return strlen(headers_end + 4) >= strtoul(strchr(length_header, ' '), nullptr, 10);
}

static bool
contains_all(const char *response, char **substrings)
{
	while (*substrings && strstr(response, *substrings))
		substrings++;
	return !*substrings;
}

int
main(int argc, char **argv)
{
	static struct buffer request;
	static struct load_client clients[1000];
	struct epoll_event events[COUNT_OF(clients)];
	uint64_t port, client_count, call_count, sent_count = 0, response_count = 0,
	                                         error_count = 0;
	int epoll_fd = epoll_create1(0);
	struct error err;

	program_init("load_generator");
	if (argc < 5 || !bytes_parse_uint(bytes_from_string(argv[1]), UINT16_MAX, &port) ||
	    !bytes_parse_uint(bytes_from_string(argv[2]), COUNT_OF(clients), &client_count) ||
	    !bytes_parse_uint(bytes_from_string(argv[3]), INT32_MAX, &call_count) ||
	    !file_read("/dev/stdin", MIB, &request, &err))
		return usage_report_error(
		    "expected PORT CLIENTS CALLS SUBSTRING..., and a request on stdin");
	char *id = strstr(buffer_get_string(&request), FIRST_ID);
	for (size_t i = 0; i < client_count; i++)
		connect_client(&clients[i], (uint16_t)port, epoll_fd);

	int64_t start_us = timestamp_get_monotonic();
	for (; sent_count < client_count; sent_count++)
		send_request(&clients[sent_count], buffer_get_bytes(&request), id);
	while (response_count < sent_count) {
		for (int i = 0, event_count = epoll_wait(epoll_fd, events, COUNT_OF(events), -1);
		     i < event_count; i++) {
			struct load_client *client = events[i].data.ptr;

			if (!read_response(client))
				continue;
			response_count++;
			error_count += !contains_all(client->response.ptr, argv + 4);
			if (sent_count < call_count) {
				send_request(client, buffer_get_bytes(&request), id);
				sent_count++;
			}
		}
	}
	printf("%.0f %llu\n",
	       1e6 * (double)response_count / (double)(timestamp_get_monotonic() - start_us),
	       (unsigned long long)error_count);
	return 0;
}
