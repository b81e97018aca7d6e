#include "verify/rules/reason.h"

static const struct {
	const char *name;
	enum operation_status operation;
	const char *description;
} reasons[] = {
    {"tool_error", OPERATION_FAILED, "the tool returned an error"},
    {"protocol_error", OPERATION_FAILED, "the server rejected the call with a protocol error"},
    {"malformed_reply", OPERATION_FAILED, "the response was not a valid reply to the call"},
    {"http_error", OPERATION_FAILED, "the server rejected the request with an HTTP error"},
    {"task_failed", OPERATION_FAILED, "the server ran the call as a task, which failed"},
    {"not_sent", OPERATION_FAILED, "the recorder did not send the call"},
    {"input_required", OPERATION_INPUT_REQUIRED, "the server requested more input"},
    {"timeout", OPERATION_UNKNOWN, "the call timed out"},
    {"cancelled", OPERATION_UNKNOWN, "the call was cancelled before a result arrived"},
    {"connection_lost", OPERATION_UNKNOWN, "the connection was lost before the reply"},
    {"server_exited", OPERATION_UNKNOWN, "the server exited before it replied"},
    {"http_error", OPERATION_UNKNOWN, "the server's HTTP response contained no reply"},
    {"task_pending", OPERATION_UNKNOWN, "the call became a task whose result was not retrieved"},
    {"reply_too_large", OPERATION_UNKNOWN, "the reply exceeded the size limit of 64 MiB"},
    {"recorder_stopped", OPERATION_UNKNOWN, "the recorder was stopped before the reply"},
};

const char *
reason_get_description(struct bytes reason, enum operation_status operation)
{
	for (size_t i = 0; i < COUNT_OF(reasons); i++)
		if (reasons[i].operation == operation &&
		    bytes_equal_string(reason, reasons[i].name))
			return reasons[i].description;
	return nullptr;
}

bool
reason_matches_operation(struct bytes reason, enum operation_status operation)
{
	if (reason_get_description(reason, operation))
		return true;
	for (size_t i = 0; i < COUNT_OF(reasons); i++)
		if (bytes_equal_string(reason, reasons[i].name))
			return false;
	return true;
}
