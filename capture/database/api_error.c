#include "capture/database/api_error.h"

static const struct {
	const char *name;
	int http_status;
} error_codes[] = {
    [API_ERROR_INVALID_REQUEST] = {"invalid_request", 400},
    [API_ERROR_UNAUTHORIZED] = {"unauthorized", 401},
    [API_ERROR_FORBIDDEN] = {"forbidden", 403},
    [API_ERROR_NOT_FOUND] = {"not_found", 404},
    [API_ERROR_METHOD_NOT_ALLOWED] = {"method_not_allowed", 405},
    [API_ERROR_TOO_LARGE] = {"too_large", 413},
    [API_ERROR_NAME_TAKEN] = {"name_taken", 409},
    [API_ERROR_TOO_MANY_CONNECTIONS] = {"too_many_connections", 409},
    [API_ERROR_ENDPOINT_NOT_ALLOWED] = {"endpoint_not_allowed", 400},
    [API_ERROR_SCHEMA_NOT_ENFORCEABLE] = {"schema_not_enforceable", 400},
    [API_ERROR_CAPABILITY_SUPERSEDED] = {"capability_superseded", 409},
    [API_ERROR_CONNECTION_REVOKED] = {"connection_revoked", 409},
    [API_ERROR_CAPABILITY_NOT_ENABLED] = {"capability_not_enabled", 403},
    [API_ERROR_INSUFFICIENT_SCOPE] = {"insufficient_scope", 403},
    [API_ERROR_RATE_LIMITED] = {"rate_limited", 429},
    [API_ERROR_INVALID_ARGUMENTS] = {"invalid_arguments", 400},
    [API_ERROR_CREDENTIAL_IN_ARGUMENTS] = {"credential_in_arguments", 400},
    [API_ERROR_DESCRIPTOR_CHANGED] = {"descriptor_changed", 409},
    [API_ERROR_SIGN_IN_REQUIRED] = {"sign_in_required", 409},
    [API_ERROR_CREDENTIAL_REJECTED] = {"credential_rejected", 502},
    [API_ERROR_SERVER_UNREACHABLE] = {"server_unreachable", 502},
    [API_ERROR_SERVER_ERROR] = {"server_error", 502},
    [API_ERROR_UNSUPPORTED_PROTOCOL] = {"unsupported_protocol", 502},
    [API_ERROR_TOO_MANY_TOOLS] = {"too_many_tools", 502},
    [API_ERROR_CANCELLED] = {"cancelled", 409},
    [API_ERROR_NOT_RECORDED] = {"not_recorded", 503},
    [API_ERROR_UNAVAILABLE] = {"unavailable", 503},
    [API_ERROR_INTERNAL] = {"internal_error", 500},
};

const char *
api_error_get_name(enum api_error_code code)
{
	return error_codes[code].name;
}

int
api_error_get_http_status(enum api_error_code code)
{
	return error_codes[code].http_status;
}

bool
api_error_set_storage_failure(struct api_error *api_err)
{
	return API_FAIL(api_err, INTERNAL,
	                "cannot write to the gateway's state database; nothing was changed");
}
