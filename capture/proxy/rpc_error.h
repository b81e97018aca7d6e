/* The JSON-RPC errors that the proxy generates. */
#ifndef CAPTURE_PROXY_RPC_ERROR_H
#define CAPTURE_PROXY_RPC_ERROR_H

#include "formats/base/buffer.h"
#include "formats/mcp/rpc_codes.h"

struct rpc_error {
	enum rpc_code code;
	const char *reason;  /* the outcome's reason, or the refusal's code */
	const char *message; /* human-readable */
};

/* Appends a response with `error` to `out`. `id` is a JSON token, or absent for null. */
void rpc_error_write(struct buffer *out, struct bytes id, const struct rpc_error *error);

#endif
