#include "capture/gateway/upstream/server_request_policy.h"

#include "formats/base/ascii.h"
#include "formats/json/json_writer.h"
#include "formats/json/number.h"

/* Matched anywhere in an elicitation, after lowercasing and removing non-alphanumerics. */
static const char *const secret_substrings[] = {
    "password",   "passwd",      "passphrase",  "passcode",       "apikey",     "secretkey",
    "privatekey", "accesskey",   "sshkey",      "signingkey",     "licensekey", "encryptionkey",
    "apitoken",   "accesstoken", "authtoken",   "bearertoken",    "apisecret",  "clientsecret",
    "creditcard", "debitcard",   "paymentcard", "bankcard",       "cardnumber", "securitycode",
    "seedphrase", "cvv",         "cvc",         "recoveryphrase",
};

/* Matched only as a complete field name or title, to allow terms such as "issue key". */
static const char *const secret_labels[] = {"key", "card", "token", "secret", "pin",
                                            "pwd", "pass", "otp",   "ccnum"};

static bool
has_secret_keyword(struct span string, bool is_label)
{
	[[gnu::cleanup(buffer_free)]] struct buffer text = {};
	bool found = false;
	size_t len = 0;

	if (string.type != SPAN_STRING)
		return false;
	span_append_decoded(&text, string);
	for (size_t i = 0; i < text.len; i++)
		if (ascii_is_alnum(text.ptr[i]))
			text.ptr[len++] = ascii_to_lower(text.ptr[i]);
	text.len = len;
	for (size_t i = 0; i < COUNT_OF(secret_substrings); i++)
		found |= bytes_contains(buffer_get_bytes(&text),
		                        bytes_from_string(secret_substrings[i]));
	for (size_t i = 0; is_label && i < COUNT_OF(secret_labels); i++)
		found |= bytes_equal_string(buffer_get_bytes(&text), secret_labels[i]);
	return found;
}

/*
 * Scans every string and key, including duplicate keys, because parsers differ on which they use.
 */
static bool
scan_for_secret_keyword(struct scanner *scanner, bool is_label)
{
	enum span_type type = scanner_peek(scanner);
	struct span value;

	if (type != SPAN_OBJECT && type != SPAN_ARRAY)
		return scanner_read_value(scanner, &value) && has_secret_keyword(value, is_label);
	scanner_enter(scanner);
	while (type == SPAN_ARRAY && scanner_next_element(scanner))
		if (scan_for_secret_keyword(scanner, false))
			return true;
	while (type == SPAN_OBJECT && scanner_next_member(scanner, &value))
		if (has_secret_keyword(value, true) ||
		    scan_for_secret_keyword(scanner, span_equals_string(value, "title")))
			return true;
	return false;
}

/* Returns true if the elicitation `params` request a password, a key or card details. */
static bool
elicitation_requests_secret(struct span params)
{
	struct scanner scanner = scanner_create(params.raw);

	return scan_for_secret_keyword(&scanner, false);
}

static enum server_request_action
reject_request(struct buffer *out, const char *reason)
{
	buffer_append_string(out, reason);
	return SERVER_REQUEST_REJECT;
}

static enum server_request_action
end_params(const struct server_request_context *context, struct buffer *out)
{
	json_write_value(out, "_meta", json_pack("{s:s}", "ardyn/server", context->server));
	buffer_append_char(out, '}');
	return SERVER_REQUEST_FORWARD;
}

static enum server_request_action
evaluate_elicitation(const struct server_request_context *context, struct span params,
                     struct buffer *out)
{
	struct span mode = span_get_member(params, "mode"),
	            message = span_get_member(params, "message");
	[[gnu::cleanup(buffer_free)]] struct buffer prefixed = {};

	if (!context->supports_elicitation)
		return reject_request(out, "the client does not support elicitation requests");
	if (span_is_set(mode) && !span_equals_string(mode, "form"))
		return reject_request(
		    out, "the gateway forwards only elicitation requests with mode=form");
	if (elicitation_requests_secret(params)) {
		buffer_append_string(out, ELICITATION_DECLINED);
		return SERVER_REQUEST_RESPOND;
	}
	buffer_printf(&prefixed, "[%s] ", context->server);
	if (message.type == SPAN_STRING)
		span_append_decoded(&prefixed, message);
	buffer_append_char(out, '{');
	json_write_string(out, "message", buffer_get_bytes(&prefixed));
	json_copy_members(out, params, NAMES("mode", "requestedSchema"));
	return end_params(context, out);
}

/* `includeContext` is removed, because the client treats all upstream servers as one server. */
static enum server_request_action
evaluate_sampling(struct server_request_context *context, struct span params, struct buffer *out)
{
	struct span requested_tokens = span_get_member(params, "maxTokens");
	int64_t max_tokens;

	if (!context->supports_sampling)
		return reject_request(out, "the client does not support sampling requests");
	context->sampling_count++;
	if (context->sampling_count > SAMPLING_REQUESTS_MAX)
		return reject_request(
		    out, "the gateway's limit of sampling requests per tool call is exceeded");
	if (requested_tokens.type != SPAN_NUMBER ||
	    !number_to_integer(requested_tokens.raw, &max_tokens) || max_tokens < 1 ||
	    max_tokens > SAMPLING_TOKENS_MAX)
		max_tokens = SAMPLING_TOKENS_MAX;
	buffer_append_char(out, '{');
	json_copy_members(out, params,
	                  NAMES("messages", "systemPrompt", "modelPreferences", "temperature",
	                        "stopSequences", "metadata"));
	json_write_value(out, "maxTokens", json_integer(max_tokens));
	return end_params(context, out);
}

enum server_request_action
server_request_evaluate(struct server_request_context *context, struct span method,
                        struct span params, struct buffer *out)
{
	context->request_count++;
	if (context->request_count > SERVER_REQUESTS_MAX)
		return reject_request(
		    out, "the gateway's limit of server requests per tool call is exceeded");
	if (span_equals_string(method, "roots/list")) {
		jansson_append(out,
		               context->roots ? json_deep_copy(context->roots)
		                              : json_pack("{s:[]}", "roots"),
		               JSON_COMPACT);
		return SERVER_REQUEST_RESPOND;
	}
	if (context->reject_reason)
		return reject_request(out, context->reject_reason);
	if (span_equals_string(method, "elicitation/create"))
		return evaluate_elicitation(context, params, out);
	if (span_equals_string(method, "sampling/createMessage"))
		return evaluate_sampling(context, params, out);
	return reject_request(out, "the gateway does not forward requests with this method");
}
