/* The JSON-RPC error codes that the proxy and the gateway send or recognize. */
#ifndef FORMATS_MCP_RPC_CODES_H
#define FORMATS_MCP_RPC_CODES_H

enum rpc_code {
	RPC_PARSE_ERROR = -32700,
	RPC_INVALID_REQUEST = -32600,
	RPC_METHOD_NOT_FOUND = -32601,
	RPC_INVALID_PARAMS = -32602,
	RPC_RESOURCE_NOT_FOUND = -32002,
	RPC_HEADER_MISMATCH = -32020,
	RPC_UNSUPPORTED_VERSION = -32022,
	/* Application-defined codes, outside the range that JSON-RPC and MCP reserve. */
	RPC_NO_REPLY = -31000,
	RPC_NOT_RECORDED = -31001,
	RPC_INSUFFICIENT_SCOPE = 403,
	RPC_RATE_LIMITED = 429,
};

#endif
