/* The client transport for Streamable HTTP: access checks and session lookup. */
#ifndef CAPTURE_PROXY_HTTP_CLIENTS_H
#define CAPTURE_PROXY_HTTP_CLIENTS_H

#include "capture/proxy/session.h"

extern const struct client_transport_ops http_client_ops;

#endif
