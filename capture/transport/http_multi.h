/* libcurl's multi interface, driven by the event loop. Private to http_client.c. */
#ifndef CAPTURE_TRANSPORT_HTTP_MULTI_H
#define CAPTURE_TRANSPORT_HTTP_MULTI_H

#include <curl/curl.h>

#include "capture/transport/loop.h"
#include "formats/base/map.h"

/* Must not be moved after http_multi_init(). */
struct http_multi {
	CURLM *handle;
	struct event_base *base;
	struct event *timer;
	struct map watches; /* by file descriptor */
	void (*on_progress)(void *context);
	void *context;
};

/* `on_progress` is called after each curl_multi_socket_action(), outside libcurl's callbacks. */
void http_multi_init(struct http_multi *multi, struct event_base *base,
                     void (*on_progress)(void *context), void *context);
/* Starts `transfer` later in this event loop iteration. */
[[nodiscard]] bool http_multi_add_transfer(struct http_multi *multi, CURL *transfer);
/* The caller must remove every transfer from `multi` first. */
void http_multi_free(struct http_multi *multi);

#endif
