/* Rejects client messages that the client, the server and a verifier could parse differently. */
#ifndef CAPTURE_PROXY_REQUEST_VALIDATION_H
#define CAPTURE_PROXY_REQUEST_VALIDATION_H

#include "capture/proxy/rpc_error.h"
#include "formats/mcp/message.h"

/* Returns the error with which to refuse `message`, or nullptr. Ignores the session's state. */
const struct rpc_error *request_validation_check_message(const struct message *message);
/* Returns true if `message` is a request, to which a reply must be matched. */
bool request_validation_expects_reply(const struct message *message);
/* Returns the id token for the refusal of `message`; absent if no id is safe to use. */
struct bytes request_validation_get_refusal_id(const struct message *message);

#endif
