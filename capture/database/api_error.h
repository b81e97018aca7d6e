/* Gateway API errors. The REST, MCP and console handlers each have their own encoding for them. */
#ifndef CAPTURE_DATABASE_API_ERROR_H
#define CAPTURE_DATABASE_API_ERROR_H

#include "formats/base/error.h"

enum api_error_code {
	API_ERROR_INVALID_REQUEST,
	API_ERROR_UNAUTHORIZED,
	API_ERROR_FORBIDDEN,
	API_ERROR_NOT_FOUND,
	API_ERROR_METHOD_NOT_ALLOWED,
	API_ERROR_TOO_LARGE,
	API_ERROR_NAME_TAKEN,
	API_ERROR_TOO_MANY_CONNECTIONS,
	API_ERROR_ENDPOINT_NOT_ALLOWED,
	API_ERROR_SCHEMA_NOT_ENFORCEABLE,
	API_ERROR_CAPABILITY_SUPERSEDED,
	API_ERROR_CONNECTION_REVOKED,
	API_ERROR_CAPABILITY_NOT_ENABLED,
	API_ERROR_INSUFFICIENT_SCOPE,
	API_ERROR_RATE_LIMITED,
	API_ERROR_INVALID_ARGUMENTS,
	API_ERROR_CREDENTIAL_IN_ARGUMENTS,
	API_ERROR_DESCRIPTOR_CHANGED,
	API_ERROR_SIGN_IN_REQUIRED,
	API_ERROR_CREDENTIAL_REJECTED,
	API_ERROR_SERVER_UNREACHABLE,
	API_ERROR_SERVER_ERROR,
	API_ERROR_UNSUPPORTED_PROTOCOL,
	API_ERROR_TOO_MANY_TOOLS,
	API_ERROR_CANCELLED,
	API_ERROR_NOT_RECORDED,
	API_ERROR_UNAVAILABLE,
	API_ERROR_INTERNAL,
};

struct api_error {
	enum api_error_code code;
	struct error error;
	unsigned retry_after_s; /* for Retry-After; 0 if a retry would not help */
};

/* Sets the code API_ERROR_`name` and a printf-style message in *api_err. Evaluates to false. */
#define API_FAIL(api_err, name, ...)                                                               \
	((api_err)->code = API_ERROR_##name, (api_err)->retry_after_s = 0,                         \
	 FAIL(&(api_err)->error, __VA_ARGS__))

/* Returns the string for the `code` member of an error response or a `refusal` entry. */
const char *api_error_get_name(enum api_error_code code);
int api_error_get_http_status(enum api_error_code code);
/*
 * Sets a generic internal error and returns false. The cause may contain file paths, so it is only
 * logged.
 */
bool api_error_set_storage_failure(struct api_error *api_err);

#endif
