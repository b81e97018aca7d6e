#include "capture/mcp_client/mcp_headers.h"

#include <inttypes.h>
#include <sodium.h>

#include "formats/base/memory.h"
#include "formats/json/number.h"

#define BASE64_PREFIX "=?base64?"
#define BASE64_SUFFIX "?="
/* Each level rescans its schema, so the depth limit bounds the cost of a malicious descriptor. */
constexpr unsigned PROPERTIES_MAX_DEPTH = 16;

/*
 * `visit` is called for each header derived from the body. `value` is unset if the header must be
 * absent.
 */
struct header_visitor {
	void (*visit)(struct header_visitor *visitor, const char *name, struct span value);
	struct evkeyvalq *output_headers;
	const struct evkeyvalq *input_headers;
	bool required, is_valid;
	struct error *err;
};

struct span
mcp_get_request_version(const struct message *request)
{
	struct span version =
	    span_get_member(request->meta, "io.modelcontextprotocol/protocolVersion");

	return version.type == SPAN_STRING ? version : NO_SPAN;
}

static void
visit_properties(struct header_visitor *visitor, struct span schema, struct span arguments,
                 unsigned depth)
{
	struct scanner properties = span_iterate(span_get_member(schema, "properties"));
	[[gnu::cleanup(arena_free)]] struct arena arena = {};

	for (struct span name, property; span_next_member(&properties, &name, &property);) {
		if (!bytes_contains(property.raw, BYTES("x-mcp-header")))
			continue;
		struct bytes annotation =
		    span_decode_string(span_get_member(property, "x-mcp-header"), &arena);
		struct span value = span_get_member(
		    arguments, arena_copy_bytes(&arena, span_decode_string(name, &arena)).ptr);

		if (http_is_token(annotation)) {
			AUTO_FREE char *header =
			    memory_printf("Mcp-Param-%.*s", BYTES_ARG(annotation));

			visitor->visit(visitor, header, value.type < SPAN_ARRAY ? value : NO_SPAN);
		}
		if (depth < PROPERTIES_MAX_DEPTH)
			visit_properties(visitor, property, value, depth + 1);
	}
}

static void
visit_headers(struct header_visitor *visitor, const struct message *request,
              struct bytes descriptor)
{
	struct span version = mcp_get_request_version(request), method = request->method, tool;

	if (span_is_set(version))
		visitor->visit(visitor, "MCP-Protocol-Version", version);
	visitor->visit(visitor, "Mcp-Method", method);
	if (span_equals_string(method, "tools/call") || span_equals_string(method, "prompts/get"))
		visitor->visit(visitor, "Mcp-Name", request->name);
	else if (span_equals_string(method, "resources/read"))
		visitor->visit(visitor, "Mcp-Name", span_get_member(request->params, "uri"));
	else if (span_equals_string(method, "tasks/get") ||
	         span_equals_string(method, "tasks/update") ||
	         span_equals_string(method, "tasks/cancel"))
		visitor->visit(visitor, "Mcp-Name", span_get_member(request->params, "taskId"));
	if (descriptor.ptr && span_parse(descriptor, &tool, nullptr))
		visit_properties(visitor, span_get_member(tool, "inputSchema"), request->arguments,
		                 0);
}

static void
append_plain_value(struct buffer *out, struct span value)
{
	int64_t integer;

	if (value.type == SPAN_STRING)
		span_append_decoded(out, value);
	else if (value.type == SPAN_NUMBER && number_to_integer(value.raw, &integer))
		buffer_printf(out, "%" PRId64, integer);
	else
		buffer_append(out, value.raw);
}

static bool
is_encoded(struct bytes text)
{
	return text.len >= strlen(BASE64_PREFIX BASE64_SUFFIX) &&
	       bytes_starts_with(text, BYTES(BASE64_PREFIX)) &&
	       bytes_ends_with_nocase(text, BASE64_SUFFIX);
}

static bool
needs_encoding(struct bytes text)
{
	for (size_t i = 0; i < text.len; i++)
		if ((unsigned char)text.ptr[i] < 0x20 || (unsigned char)text.ptr[i] > 0x7e)
			return true;
	return bytes_trim(text).len != text.len || is_encoded(text);
}

static void
append_encoded(struct buffer *out, struct bytes text)
{
	size_t size = sodium_base64_encoded_len(text.len, sodium_base64_VARIANT_ORIGINAL);

	buffer_append_string(out, BASE64_PREFIX);
	sodium_bin2base64(buffer_reserve(out, size), size, (const uint8_t *)text.ptr, text.len,
	                  sodium_base64_VARIANT_ORIGINAL);
	out->len += size - 1;
	buffer_append_string(out, BASE64_SUFFIX);
}

static void
set_header(struct header_visitor *visitor, const char *name, struct span value)
{
	[[gnu::cleanup(buffer_free)]] struct buffer plain = {}, encoded = {};

	if (!span_is_set(value))
		return;
	append_plain_value(&plain, value);
	if (needs_encoding(buffer_get_bytes(&plain)))
		append_encoded(&encoded, buffer_get_bytes(&plain));
	http_headers_set(visitor->output_headers, name,
	                 buffer_get_bytes(encoded.len ? &encoded : &plain));
}

void
mcp_headers_add(struct evkeyvalq *headers, const struct message *request, struct bytes descriptor)
{
	visit_headers(&(struct header_visitor){.visit = set_header, .output_headers = headers},
	              request, descriptor);
}

/* Padded base64 is canonical, so encoding `value` is equivalent to decoding `header`. */
static bool
header_matches(struct bytes header, struct span value)
{
	[[gnu::cleanup(buffer_free)]] struct buffer plain = {}, encoded = {};
	struct span number;

	if (value.type == SPAN_NUMBER && span_parse(header, &number, nullptr))
		return message_ids_equal(number, value);
	append_plain_value(&plain, value);
	if (is_encoded(header))
		append_encoded(&encoded, buffer_get_bytes(&plain));
	return bytes_equal(header, buffer_get_bytes(encoded.len ? &encoded : &plain));
}

static void
check_header(struct header_visitor *visitor, const char *name, struct span value)
{
	const char *header = evhttp_find_header(visitor->input_headers, name);

	if (!visitor->is_valid)
		return;
	if (!header && visitor->required && span_is_set(value))
		visitor->is_valid = FAIL(visitor->err, "the %s header is missing", name);
	if (header &&
	    (!span_is_set(value) || http_headers_count(visitor->input_headers, name) > 1 ||
	     !header_matches(bytes_from_string(header), value)))
		visitor->is_valid =
		    FAIL(visitor->err, "the %s header does not match the body", name);
}

bool
mcp_headers_check(const struct evkeyvalq *headers, const struct message *request,
                  struct bytes descriptor, bool required, struct error *err)
{
	struct header_visitor visitor = {.visit = check_header,
	                                 .input_headers = headers,
	                                 .required = required,
	                                 .is_valid = true,
	                                 .err = err};

	visit_headers(&visitor, request, descriptor);
	return visitor.is_valid;
}

const char *const mcp_singleton_headers[] = {"Mcp-Session-Id", "Mcp-Method", "Mcp-Name",
                                             "MCP-Protocol-Version", nullptr};
