#include "capture/catalogue/remote_inputs.h"

#include "capture/state/connection_store.h"

/* Each placeholder searches the variables, so this bounds the time for one template. */
constexpr size_t PLACEHOLDERS_MAX = 16;

struct expansion {
	struct bytes text;
	size_t input_count; /* the placeholders that the user has to fill in */
	bool is_required, is_secret;
};

static bool
get_flag(struct span input, const char *name)
{
	return span_get_member(input, name).type == SPAN_TRUE;
}

/* Returns absent bytes if the user has to give the value. A secret's default is only an example. */
static struct bytes
get_preset_value(struct span input, struct arena *arena)
{
	struct bytes value = span_decode_string(span_get_member(input, "value"), arena);

	if (value.len == 0 && !get_flag(input, "isSecret"))
		value = span_decode_string(span_get_member(input, "default"), arena);
	return value.len > 0 ? value : NO_BYTES;
}

static struct span
find_variable(struct span variables, struct bytes name)
{
	struct scanner members = span_iterate(variables.type == SPAN_OBJECT ? variables : NO_SPAN);

	for (struct span key, value; span_next_member(&members, &key, &value);)
		if (span_equals(key, name))
			return value;
	return NO_SPAN;
}

/* A placeholder with no preset value becomes `replacement`, or stays if that is absent. */
static struct expansion
expand_template(struct bytes template, struct span variables, struct bytes replacement,
                struct arena *arena)
{
	[[gnu::cleanup(buffer_free)]] struct buffer text = {};
	struct expansion expansion = {};

	for (size_t count = 0; template.len > 0; count++) {
		const char *end = template.ptr + template.len;
		const char *open = memchr(template.ptr, '{', template.len);
		const char *close = open ? memchr(open, '}', (size_t)(end - open)) : nullptr;

		if (!close)
			break;
		if (count == PLACEHOLDERS_MAX) {
			expansion.input_count = PLACEHOLDERS_MAX;
			break;
		}
		struct span variable = find_variable(variables, bytes_from_range(open + 1, close));
		struct bytes value = get_preset_value(variable, arena);

		if (!value.ptr) {
			value = replacement.ptr ? replacement : bytes_from_range(open, close + 1);
			expansion.input_count++;
			expansion.is_required |= get_flag(variable, "isRequired");
			expansion.is_secret |= get_flag(variable, "isSecret");
		}
		buffer_append(&text, bytes_from_range(template.ptr, open));
		buffer_append(&text, value);
		template = bytes_from_range(close + 1, end);
	}
	buffer_append(&text, template);
	expansion.text = arena_copy_bytes(arena, bytes_trim(buffer_get_bytes(&text)));
	return expansion;
}

struct bytes
remote_inputs_expand_url(struct span remote, struct arena *arena)
{
	struct bytes template = span_decode_string(span_get_member(remote, "url"), arena);

	return expand_template(template, span_get_member(remote, "variables"), NO_BYTES, arena)
	    .text;
}

static struct expansion
expand_header(struct span header, struct arena *arena)
{
	struct bytes template = get_preset_value(header, arena);
	struct expansion expansion = {.text = BYTES(CREDENTIAL_PLACEHOLDER), .input_count = 1};

	if (template.ptr)
		expansion = expand_template(template, span_get_member(header, "variables"),
		                            BYTES(CREDENTIAL_PLACEHOLDER), arena);
	expansion.is_required |= get_flag(header, "isRequired");
	expansion.is_secret |= get_flag(header, "isSecret");
	return expansion;
}

/* `text` is stored and displayed verbatim, so it cannot be truncated or escaped. */
static bool
is_storable(struct bytes text)
{
	for (size_t i = 0; i < text.len; i++)
		if (text.ptr[i] < ' ' || text.ptr[i] > '~')
			return false;
	return text.len <= ENTRY_TEXT_MAX_BYTES;
}

static bool
is_equal_ignoring_case(struct bytes text, const char *expected)
{
	return text.len == strlen(expected) && bytes_ends_with_nocase(text, expected);
}

/* Returns the reason why the header cannot carry the user's secret, or nullptr. */
static const char *
set_credential_header(json_t *entry, struct span header, struct arena *arena)
{
	struct bytes name = span_decode_string(span_get_member(header, "name"), arena);
	struct expansion value = expand_header(header, arena);

	if (value.input_count > 1)
		return "a header needs several values, and a connection has one credential";
	if (!is_storable(name) || !connection_header_is_allowed(name))
		return "its credential's header name is invalid or reserved";
	if (!is_storable(value.text) || !credential_template_is_valid(value.text))
		return "its credential's header template is invalid";
	/* An Authorization header with no template is conventionally a bearer token. */
	bool is_bearer = is_equal_ignoring_case(name, "Authorization") &&
	                 (!get_preset_value(header, arena).ptr ||
	                  is_equal_ignoring_case(value.text, "Bearer " CREDENTIAL_PLACEHOLDER));

	entry_set_text(entry, "credential", is_bearer ? BYTES("bearer") : BYTES("header"));
	if (is_bearer)
		return nullptr;
	entry_set_text(entry, "header", name);
	if (!bytes_equal_string(value.text, CREDENTIAL_PLACEHOLDER))
		entry_set_text(entry, "header_template", value.text);
	return nullptr;
}

/* Returns the reason why the header cannot be sent, or nullptr. */
static const char *
add_public_header(json_t *headers, struct bytes name, struct bytes value)
{
	/* Publishers list Accept and the like, which the gateway sets itself. */
	if (!connection_header_is_allowed(name))
		return nullptr;
	if (!is_storable(name) || !is_storable(value))
		return "a fixed header is too long or not printable ASCII";
	if (json_object_size(headers) == PUBLIC_HEADERS_MAX)
		return "it has too many fixed headers";
	json_object_setn_new(headers, name.ptr, name.len, jansson_new_string(value));
	return nullptr;
}

void
remote_inputs_read_headers(json_t *entry, struct span remote, struct arena *arena)
{
	struct scanner headers = span_iterate(span_get_member(remote, "headers"));
	json_auto_t *public_headers = json_object();
	struct span required = NO_SPAN, optional_secret = NO_SPAN;
	bool is_required_secret = false;
	const char *unusable_reason = nullptr;

	entry_set_text(entry, "credential", BYTES("unknown"));
	for (struct span header; !unusable_reason && span_next_element(&headers, &header);) {
		struct expansion value = expand_header(header, arena);

		if (value.input_count == 0) {
			unusable_reason = add_public_header(
			    public_headers,
			    span_decode_string(span_get_member(header, "name"), arena), value.text);
		} else if (value.is_required && span_is_set(required)) {
			unusable_reason = "it needs several headers, and a connection sends one";
		} else if (value.is_required) {
			required = header;
			is_required_secret = value.is_secret;
		} else if (value.is_secret && !span_is_set(optional_secret)) {
			optional_secret = header;
		}
	}
	/* The user's one secret would go into a header that is not the secret one. */
	if (span_is_set(required) && !is_required_secret && span_is_set(optional_secret))
		unusable_reason = "it needs several headers, and a connection sends one";
	struct span credential_header = span_is_set(required) ? required : optional_secret;

	if (!unusable_reason && span_is_set(credential_header))
		unusable_reason = set_credential_header(entry, credential_header, arena);
	entry_set_text(entry, "unusable", bytes_from_string(unusable_reason));
	if (json_object_size(public_headers) == 0)
		return;
	[[gnu::cleanup(buffer_free)]] struct buffer text = {};

	jansson_append(&text, json_incref(public_headers), JSON_COMPACT);
	json_object_set_new(entry, "public_headers", jansson_new_string(buffer_get_bytes(&text)));
}
