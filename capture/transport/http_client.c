/*
 * libcurl forbids most calls within its callbacks, so those only buffer data, and
 * dispatch_requests() invokes the caller's callbacks.
 */
#include "capture/transport/http_client.h"

#include <errno.h>
#include <unistd.h>

#include "capture/transport/http_multi.h"
#include "capture/transport/url.h"
#include "formats/base/buffer.h"
#include "formats/base/program.h"
#include "formats/evidence/limits.h"

constexpr size_t HEAD_MAX_BYTES = 256 * KIB;
/* Limit on the bytes of a stream that are buffered before its callback runs. */
constexpr size_t STREAM_BUFFER_MAX_BYTES = MIB;
/* Each request in flight has a buffer of this size. */
constexpr long RECEIVE_BUFFER_BYTES = 32 * 1024L;
constexpr long CONNECT_TIMEOUT_MS = 30000;
/*
 * Node and uvicorn close idle connections after 5 s. A call racing with that close would be lost.
 */
constexpr long CONNECTION_MAX_IDLE_S = 3;
/* Creating a handle costs more than a request on loopback. */
constexpr size_t POOLED_HANDLES_MAX = 128;

/* An easy handle with its parsed URL, which libcurl would otherwise parse for every transfer. */
struct transfer_handle {
	CURL *easy;
	CURLU *url;
	char *url_text;
};

struct http_request {
	struct http_client *client;
	struct transfer_handle handle;
	struct curl_slist *sent_headers;
	const struct http_request_events *events;
	void *context;

	unsigned status;
	struct evkeyvalq headers;
	struct buffer body;
	size_t head_bytes, max_body_bytes;
	CURLcode result;
	bool may_retry, is_sent, is_address_denied, is_too_large;
	bool head_complete, head_reported, is_streamed, is_finished;
	bool is_paused, is_paused_in_curl, is_ready, is_cancelled;
	LIST_ENTRY(http_request) link;
	TAILQ_ENTRY(http_request) ready_link;
};

struct http_client {
	struct http_client_options options;
	char *ca_file;
	struct http_multi multi;
	struct event *dispatch_event;
	LIST_HEAD(, http_request) requests;
	TAILQ_HEAD(, http_request) ready_requests;
	struct http_request *current_request;
	struct transfer_handle handle_pool[POOLED_HANDLES_MAX];
	size_t pooled_count;
};

static void
mark_ready(struct http_request *request)
{
	if (!request->is_ready)
		TAILQ_INSERT_TAIL(&request->client->ready_requests, request, ready_link);
	request->is_ready = true;
}

static void
unmark_ready(struct http_request *request)
{
	if (request->is_ready)
		TAILQ_REMOVE(&request->client->ready_requests, request, ready_link);
	request->is_ready = false;
}

static void
free_handle(struct transfer_handle *handle)
{
	curl_easy_cleanup(handle->easy);
	curl_url_cleanup(handle->url);
	free(handle->url_text);
}

static void
free_request(struct http_request *request)
{
	struct http_client *client = request->client;

	curl_multi_remove_handle(client->multi.handle, request->handle.easy);
	/* A handle that was stopped while paused retains buffered data, and cannot be reused. */
	if (request->is_finished && request->result == CURLE_OK &&
	    client->pooled_count < POOLED_HANDLES_MAX) {
		curl_easy_setopt(request->handle.easy, CURLOPT_POSTFIELDS, nullptr);
		client->handle_pool[client->pooled_count++] = request->handle;
	} else {
		free_handle(&request->handle);
	}
	unmark_ready(request);
	LIST_REMOVE(request, link);
	curl_slist_free_all(request->sent_headers);
	evhttp_clear_headers(&request->headers);
	buffer_free(&request->body);
	free(request);
}

static void
add_header_line(struct http_request *request, struct bytes line)
{
	struct bytes name;

	if (!memchr(line.ptr, ':', line.len) || !bytes_split(&line, ':', &name))
		return;
	AUTO_FREE char *text = memory_copy_string(name);
	http_headers_add(&request->headers, text, bytes_trim(line));
}

static size_t
on_header_line(char *data, size_t, size_t len, void *context)
{
	struct http_request *request = context;
	struct bytes line = bytes_trim((struct bytes){data, len});
	long status = 0;

	request->head_bytes += len;
	if (request->head_bytes > HEAD_MAX_BYTES)
		return 0;
	if (request->head_complete)
		return len;
	if (line.len > 0) {
		add_header_line(request, line);
		return len;
	}
	curl_easy_getinfo(request->handle.easy, CURLINFO_RESPONSE_CODE, &status);
	if (status < 200) {
		evhttp_clear_headers(&request->headers);
		return len;
	}
	request->status = (unsigned)status;
	request->head_complete = true;
	mark_ready(request);
	return len;
}

static size_t
on_body(char *data, size_t, size_t len, void *context)
{
	struct http_request *request = context;
	bool may_stream =
	    request->is_streamed || (request->events->on_head && !request->head_reported);

	if (may_stream && (request->is_paused || request->body.len > STREAM_BUFFER_MAX_BYTES)) {
		request->is_paused_in_curl = true;
		return CURL_WRITEFUNC_PAUSE;
	}
	if (!may_stream && request->body.len + len > request->max_body_bytes) {
		request->is_too_large = true;
		return 0;
	}
	buffer_append(&request->body, (struct bytes){data, len});
	if (may_stream)
		mark_ready(request);
	return len;
}

/*
 * Aborts libcurl's automatic retry, which occurs if a reused connection closes before the first
 * response byte.
 */
static int
on_before_send(void *context, char *, char *, int, int)
{
	struct http_request *request = context;

	if (request->is_sent && !request->may_retry)
		return CURL_PREREQFUNC_ABORT;
	request->is_sent = true;
	return CURL_PREREQFUNC_OK;
}

static curl_socket_t
on_open_socket(void *context, curlsocktype, struct curl_sockaddr *address)
{
	struct http_request *request = context;
	const struct http_client_options *options = &request->client->options;

	if (options->may_connect && !options->may_connect(options->context, &address->addr)) {
		request->is_address_denied = true;
		return CURL_SOCKET_BAD;
	}
	return socket(address->family, address->socktype | SOCK_CLOEXEC, address->protocol);
}

static void
set_response_result(const struct http_request *request, struct http_response *response)
{
	response->detail = curl_easy_strerror(request->result);
	if (request->is_too_large ||
	    (!request->is_streamed && request->body.len > request->max_body_bytes)) {
		response->result = HTTP_RESULT_TOO_LARGE;
		response->detail = "the reply is too large";
	} else if (request->result == CURLE_OK) {
		response->result = request->head_complete ? HTTP_RESULT_COMPLETE : HTTP_RESULT_LOST;
	} else if (!request->is_sent && request->is_address_denied) {
		response->result = HTTP_RESULT_NOT_ALLOWED;
		response->detail = "the address is not allowed";
	} else if (!request->is_sent) {
		response->result = HTTP_RESULT_NOT_SENT;
	} else if (request->result == CURLE_OPERATION_TIMEDOUT) {
		response->result = HTTP_RESULT_TIMEOUT;
	} else {
		response->result = HTTP_RESULT_LOST;
		if (request->result == CURLE_ABORTED_BY_CALLBACK)
			response->detail = "the server closed the connection";
	}
}

static void
invoke_callbacks(struct http_request *request)
{
	struct http_response response = {.status = request->status, .headers = &request->headers};

	if (request->head_complete && !request->head_reported) {
		request->head_reported = true;
		request->is_streamed = request->events->on_head &&
		                       request->events->on_head(request->context, &response);
	}
	if (!request->is_cancelled && request->is_streamed && request->body.len > 0) {
		request->events->on_data(request->context, buffer_get_bytes(&request->body));
		request->body.len = 0;
	}
	if (request->is_cancelled)
		return;
	if (request->is_finished) {
		response.body = buffer_get_bytes(&request->body);
		set_response_result(request, &response);
		request->events->on_done(request->context, &response);
	} else if (request->is_paused_in_curl && !(request->is_paused && request->is_streamed)) {
		request->is_paused_in_curl = false;
		request->result = curl_easy_pause(request->handle.easy, CURLPAUSE_CONT);
		if (request->result != CURLE_OK)
			mark_ready(request);
	}
}

static void
dispatch_requests(void *context)
{
	struct http_client *client = context;
	struct http_request *request;
	int remaining_count;

	for (CURLMsg *message;
	     (message = curl_multi_info_read(client->multi.handle, &remaining_count));) {
		curl_easy_getinfo(message->easy_handle, CURLINFO_PRIVATE, &request);
		if (request->result == CURLE_OK)
			request->result = message->data.result;
		request->is_finished = true;
		mark_ready(request);
	}
	while ((request = TAILQ_FIRST(&client->ready_requests))) {
		/* The analyzer does not see that TAILQ_REMOVE() updates the list head. */
		unmark_ready(request); /* NOLINT(clang-analyzer-unix.Malloc) */
		request->is_finished |= request->result != CURLE_OK;
		client->current_request = request;
		invoke_callbacks(request);
		client->current_request = nullptr;
		if (request->is_cancelled || request->is_finished)
			free_request(request);
	}
}

static void
on_dispatch(evutil_socket_t, short, void *client)
{
	dispatch_requests(client);
}

struct http_client *
http_client_new(struct event_base *base, const struct http_client_options *options,
                struct error *err)
{
	if (options->ca_file && access(options->ca_file, R_OK) != 0) {
		error_set(err, "%s: %s", options->ca_file, strerror(errno));
		return nullptr;
	}
	struct http_client *client = memory_calloc(sizeof(*client));
	http_multi_init(&client->multi, base, dispatch_requests, client);
	client->options = *options;
	client->ca_file =
	    options->ca_file ? memory_copy_string(bytes_from_string(options->ca_file)) : nullptr;
	client->dispatch_event = loop_create_event(base, -1, 0, on_dispatch, client);
	TAILQ_INIT(&client->ready_requests);
	return client;
}

void
http_client_free(struct http_client *client)
{
	if (!client)
		return;
	for (struct http_request *request = LIST_FIRST(&client->requests), *next; request;
	     request = next) {
		next = LIST_NEXT(request, link);
		free_request(request);
	}
	while (client->pooled_count > 0)
		free_handle(&client->handle_pool[--client->pooled_count]);
	http_multi_free(&client->multi);
	event_free(client->dispatch_event);
	free(client->ca_file);
	free(client);
}

static CURL *
create_handle(const struct http_client *client)
{
	CURL *handle = curl_easy_init();

	if (!handle || curl_easy_setopt(handle, CURLOPT_PREREQFUNCTION, on_before_send) != CURLE_OK)
		memory_exit_exhausted();
	curl_easy_setopt(handle, CURLOPT_OPENSOCKETFUNCTION, on_open_socket);
	curl_easy_setopt(handle, CURLOPT_HEADERFUNCTION, on_header_line);
	curl_easy_setopt(handle, CURLOPT_WRITEFUNCTION, on_body);
	curl_easy_setopt(handle, CURLOPT_PROTOCOLS_STR, "http,https");
	/* A paused HTTP/2 stream continues to buffer data. */
	curl_easy_setopt(handle, CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1);
	curl_easy_setopt(handle, CURLOPT_ACCEPT_ENCODING, "identity");
	curl_easy_setopt(handle, CURLOPT_USERAGENT, "ardyn-capture/" PROGRAM_VERSION);
	curl_easy_setopt(handle, CURLOPT_NOSIGNAL, 1L);
	curl_easy_setopt(handle, CURLOPT_TCP_KEEPALIVE, 1L);
	curl_easy_setopt(handle, CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
	curl_easy_setopt(handle, CURLOPT_BUFFERSIZE, RECEIVE_BUFFER_BYTES);
	curl_easy_setopt(handle, CURLOPT_CONNECTTIMEOUT_MS, CONNECT_TIMEOUT_MS);
	curl_easy_setopt(handle, CURLOPT_MAXAGE_CONN, CONNECTION_MAX_IDLE_S);
	if (client->ca_file) {
		curl_easy_setopt(handle, CURLOPT_CAINFO, client->ca_file);
		curl_easy_setopt(handle, CURLOPT_CAPATH, (char *)nullptr);
	}
	return handle;
}

static struct curl_slist *
append_line(struct curl_slist *lines, const char *line)
{
	lines = curl_slist_append(lines, line);
	if (!lines)
		memory_exit_exhausted();
	return lines;
}

/* In libcurl, "Name:" suppresses a default header, and "Name;" sends an empty value. */
static struct curl_slist *
build_header_list(const struct evkeyvalq *headers)
{
	struct curl_slist *lines = append_line(nullptr, "Expect:");
	[[gnu::cleanup(buffer_free)]] struct buffer line = {};

	for (const struct evkeyval *header = headers ? TAILQ_FIRST(headers) : nullptr; header;
	     header = TAILQ_NEXT(header, next)) {
		if (http_header_is_hop_by_hop(headers, header->key) ||
		    !http_header_is_valid(bytes_from_string(header->key),
		                          bytes_from_string(header->value)))
			continue;
		line.len = 0;
		buffer_append_string(&line, header->key);
		buffer_append_string(&line, *header->value ? ": " : ";");
		buffer_append_string(&line, header->value);
		lines = append_line(lines, buffer_get_string(&line));
	}
	return lines;
}

static void
set_method_and_body(CURL *handle, const struct http_request_options *options)
{
	curl_easy_setopt(handle, CURLOPT_HTTPGET, 1L);
	if (options->body.ptr || strcmp(options->method, "POST") == 0) {
		curl_easy_setopt(handle, CURLOPT_POSTFIELDSIZE_LARGE,
		                 (curl_off_t)options->body.len);
		if (curl_easy_setopt(handle, CURLOPT_COPYPOSTFIELDS,
		                     options->body.ptr ? options->body.ptr : "") != CURLE_OK)
			memory_exit_exhausted();
	}
	curl_easy_setopt(handle, CURLOPT_CUSTOMREQUEST, options->method);
}

static CURLcode
set_url(struct transfer_handle *handle, const char *url_text)
{
	if (handle->url_text && strcmp(handle->url_text, url_text) == 0)
		return CURLE_OK;
	curl_url_cleanup(handle->url);
	free(handle->url_text);
	handle->url_text = memory_copy_string(bytes_from_string(url_text));
	handle->url = curl_url();
	if (!handle->url)
		memory_exit_exhausted();
	if (curl_url_set(handle->url, CURLUPART_URL, url_text, 0) != CURLUE_OK)
		return CURLE_URL_MALFORMAT;
	/* libcurl 7.88 loses the zone of an IPv6 address when it copies the parsed form. */
	curl_easy_setopt(handle->easy, CURLOPT_CURLU,
	                 strchr(url_text, '[') ? nullptr : handle->url);
	/* Without CURLOPT_URL, libcurl would serialize the URL for every transfer. */
	return curl_easy_setopt(handle->easy, CURLOPT_URL, url_text);
}

/* An HTTP proxy could read plain HTTP, and cannot reach this machine's loopback addresses. */
static bool
may_use_http_proxy(const struct http_client *client, const char *url_text)
{
	[[gnu::cleanup(url_free)]] struct url url = {};
	struct error ignored;

	if (client->options.may_connect || !client->options.use_proxy_variables ||
	    strncasecmp(url_text, "https:", strlen("https:")) != 0 ||
	    !url_parse(url_text, &url, &ignored))
		return false;
	return !url_host_is_loopback(bytes_from_string(url.host));
}

struct http_request *
http_request_start(struct http_client *client, const struct http_request_options *options,
                   const struct http_request_events *events, void *context)
{
	struct http_request *request = memory_calloc(sizeof(*request));

	request->handle = client->pooled_count
	                      ? client->handle_pool[--client->pooled_count]
	                      : (struct transfer_handle){.easy = create_handle(client)};
	CURL *handle = request->handle.easy;

	request->client = client;
	request->events = events;
	request->context = context;
	request->max_body_bytes =
	    options->max_body_bytes ? options->max_body_bytes : MESSAGE_MAX_BYTES;
	request->may_retry = strcmp(options->method, "GET") == 0;
	request->sent_headers = build_header_list(options->headers);
	TAILQ_INIT(&request->headers);
	LIST_INSERT_HEAD(&client->requests, request, link);

	set_method_and_body(handle, options);
	curl_easy_setopt(handle, CURLOPT_PROXY,
	                 may_use_http_proxy(client, options->url) ? nullptr : "");
	curl_easy_setopt(handle, CURLOPT_HTTPHEADER, request->sent_headers);
	curl_easy_setopt(handle, CURLOPT_TIMEOUT_MS, (long)((options->timeout_us + 999) / 1000));
	curl_easy_setopt(handle, CURLOPT_PRIVATE, request);
	curl_easy_setopt(handle, CURLOPT_PREREQDATA, request);
	curl_easy_setopt(handle, CURLOPT_OPENSOCKETDATA, request);
	curl_easy_setopt(handle, CURLOPT_HEADERDATA, request);
	curl_easy_setopt(handle, CURLOPT_WRITEDATA, request);
	request->result = set_url(&request->handle, options->url);
	if (request->result == CURLE_OK && !http_multi_add_transfer(&client->multi, handle))
		request->result = CURLE_FAILED_INIT;
	if (request->result != CURLE_OK) {
		mark_ready(request);
		loop_schedule_now(client->dispatch_event);
	}
	return request;
}

bool
http_request_was_sent(const struct http_request *request)
{
	return request->is_sent;
}

void
http_request_set_paused(struct http_request *request, bool paused)
{
	request->is_paused = paused;
	if (!paused && request->is_paused_in_curl) {
		mark_ready(request);
		loop_schedule_now(request->client->dispatch_event);
	}
}

void
http_request_cancel(struct http_request *request)
{
	if (request && request == request->client->current_request)
		request->is_cancelled = true;
	else if (request)
		free_request(request);
}
