#include "capture/gateway/upstream/upstream_response.h"

#include "capture/gateway/model/credentials.h"
#include "capture/gateway/model/masking.h"
#include "capture/gateway/upstream/upstream_oauth.h"
#include "capture/gateway/upstream/upstream_request.h"
#include "formats/base/utf8.h"
#include "formats/json/number.h"
#include "formats/mcp/rpc_codes.h"

static constexpr int QUOTED_MAX_BYTES = 300;

static bool
convert_jsonrpc_error(const struct upstream_session *session, struct span error, const char *method,
                      struct api_error *api_err)
{
	struct connection *connection = session->connection;
	json_auto_t *secrets = credentials_list_secrets(connection, session->user_id);
	[[gnu::cleanup(arena_free)]] struct arena arena = {};
	struct span code = span_get_member(error, "code");
	struct bytes error_message = span_decode_string(span_get_member(error, "message"), &arena);
	/*
	 * Omit the message if the credential was replaced, because the old one can no longer be
	 * masked.
	 */
	AUTO_FREE char *masked = masking_copy_text(
	    connection->gateway, secrets,
	    error_message.ptr && !session->has_stale_credential ? error_message : BYTES(""));
	struct bytes quoted = utf8_truncate(bytes_from_string(masked), QUOTED_MAX_BYTES);
	int64_t error_code = 0;

	if (code.type == SPAN_NUMBER && !number_to_integer(code.raw, &error_code))
		error_code = 0;
	/*
	 * Servers of other protocol revisions have no standard error code for a version mismatch.
	 */
	if (error_code == RPC_UNSUPPORTED_VERSION || strcasestr(masked, "protocol version"))
		API_FAIL(api_err, UNSUPPORTED_PROTOCOL,
		         "the server does not support the protocol version %s (%.*s); "
		         "config.protocol selects one of " SUPPORTED_REVISIONS,
		         revision_to_string(connection->revision), BYTES_ARG(quoted));
	else
		API_FAIL(api_err, SERVER_ERROR,
		         "the server responded to %s with JSON-RPC error %lld: %.*s", method,
		         (long long)error_code, BYTES_ARG(quoted));
	return false;
}

static bool
is_reply_to(const struct message *message, uint64_t id)
{
	int64_t reply_id;

	return message->parse_error == MESSAGE_OK && !span_is_set(message->method) &&
	       message->id.type == SPAN_NUMBER && number_to_integer(message->id.raw, &reply_id) &&
	       (uint64_t)reply_id == id && message->result.type == SPAN_OBJECT;
}

bool
upstream_response_get_result(const struct upstream_session *session,
                             const struct upstream_response *response, const char *method,
                             struct span *result, struct api_error *api_err)
{
	const struct connection *connection = session->connection;
	unsigned status = response->result.http_status;
	struct message message;

	if (!connection_check_active(connection, api_err))
		return false;
	if (response->is_address_blocked)
		return API_FAIL(api_err, ENDPOINT_NOT_ALLOWED,
		                "%s requires --allow-network: its address is not public, or a "
		                "credential would be sent without TLS",
		                connection->origin);
	if (!response->result.reply.ptr)
		return API_FAIL(api_err, SERVER_UNREACHABLE, "no response to %s from %s: %s",
		                method, connection->origin, response->detail);
	struct record refusal = {.server = bytes_from_string(connection->name)};

	if (recorder_refuse_private_key(connection->gateway->recorder, &refusal,
	                                response->result.reply))
		return API_FAIL(api_err, SERVER_ERROR,
		                "the server's response to %s contains a private key of the gateway",
		                method);
	if (status == 401 || status == 403)
		return upstream_oauth_check_login(connection, session->user_id, api_err) &&
		       API_FAIL(
		           api_err, CREDENTIAL_REJECTED,
		           "the server responded to %s with HTTP %u: it requires %s credential",
		           method, status,
		           credential_find(connection, session->user_id) ? "another" : "a");
	if (status >= 300 && status < 400)
		return API_FAIL(api_err, SERVER_ERROR,
		                "the server redirects with HTTP %u; only a limited number of 307 "
		                "and 308 redirects within %s are followed",
		                status, connection->origin);
	message_read(response->result.reply, &message);
	if (span_is_set(message.error))
		return convert_jsonrpc_error(session, message.error, method, api_err);
	if (status >= 400)
		return API_FAIL(api_err, SERVER_ERROR, "the server responded to %s with HTTP %u",
		                method, status);
	*result = message.result;
	return is_reply_to(&message, response->id) ||
	       API_FAIL(api_err, SERVER_ERROR,
	                "the server's response to %s is not a matching JSON-RPC reply", method);
}
