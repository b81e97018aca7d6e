/* Loads the servers of --config, the only source of stdio servers. Loading enables no tool. */
#ifndef CAPTURE_GATEWAY_SERVICE_CONFIG_SERVERS_H
#define CAPTURE_GATEWAY_SERVICE_CONFIG_SERVERS_H

#include "capture/gateway/service/gateway.h"

/* Loads the file gateway->options->config_path, if set. An invalid server is logged and skipped. */
[[nodiscard]] bool config_servers_load(struct gateway *gateway, struct error *err);

#endif
