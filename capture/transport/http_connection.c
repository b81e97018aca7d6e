#include "capture/transport/http_connection.h"

void
http_set_timeouts(struct bufferevent *stream, bool has_read_timeout)
{
	static const struct timeval timeout = {.tv_sec = IO_TIMEOUT_S};

	bufferevent_set_timeouts(stream, has_read_timeout ? &timeout : nullptr, &timeout);
}
