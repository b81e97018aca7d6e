/* The server transport for stdio: one child process per session. */
#ifndef CAPTURE_PROXY_STDIO_UPSTREAM_H
#define CAPTURE_PROXY_STDIO_UPSTREAM_H

#include "capture/proxy/session.h"

extern const struct server_transport_ops stdio_upstream_ops;

#endif
