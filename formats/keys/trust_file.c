#include "formats/keys/trust_file.h"

#include "formats/base/memory.h"
#include "formats/base/timestamp.h"
#include "formats/base/utf8.h"

struct trusted_key *
trust_store_add(struct trust_store *trust, const struct public_key *key, struct bytes name)
{
	struct trusted_key *entry = LIST_APPEND(trust);

	*entry = (struct trusted_key){
	    .key = *key,
	    .name = name.ptr ? memory_copy_string(name) : nullptr,
	    .not_before_us = INT64_MIN,
	    .not_after_us = INT64_MAX,
	};
	return entry;
}

void
trust_store_free(struct trust_store *trust)
{
	for (size_t i = 0; i < trust->count; i++)
		free(trust->items[i].name);
	free(trust->items);
	*trust = (struct trust_store){};
}

static bool
parse_time_member(const json_t *jwk, const char *name, int64_t *time_us, struct error *err)
{
	const json_t *value = json_object_get(jwk, name);

	if (!value || timestamp_parse_rfc3339(bytes_trim(jansson_get_bytes(value)), time_us))
		return true;
	return FAIL(err,
	            "\"%s\" must be an RFC 3339 timestamp with a time zone, such as "
	            "\"2027-01-02T00:00:00Z\"",
	            name);
}

/* Unknown JWK members are legal, but ignoring "Revoked" or "notAfter" would widen trust. */
static bool
check_member_names(json_t *jwk, struct error *err)
{
	static const char *const names[][2] = {
	    {"revoked", "revoked"}, {"notbefore", "not_before"}, {"notafter", "not_after"}};

	for (void *iterator = json_object_iter(jwk); iterator;
	     iterator = json_object_iter_next(jwk, iterator)) {
		const char *name = json_object_iter_key(iterator);
		char normalized[16] = {};
		size_t len = 0;

		for (const char *c = name; *c && len < sizeof(normalized) - 1; c++)
			if (!strchr("_- ", *c))
				normalized[len++] = (char)(*c | 0x20);
		for (size_t i = 0; i < COUNT_OF(names); i++)
			if (strcmp(normalized, names[i][0]) == 0 && strcmp(name, names[i][1]) != 0)
				return FAIL(err, "\"%s\" must be spelled \"%s\"", name,
				            names[i][1]);
	}
	return true;
}

static bool
add_jwk(struct trust_store *trust, json_t *jwk, struct error *err)
{
	const json_t *revoked = json_object_get(jwk, "revoked");
	struct public_key key;

	if (!public_key_from_jwk(jwk, &key, err) || !check_member_names(jwk, err))
		return false;
	if (revoked && !json_is_boolean(revoked))
		return FAIL(err, "\"revoked\" must be true or false, without quotes");
	struct trusted_key *entry =
	    trust_store_add(trust, &key, jansson_get_bytes(json_object_get(jwk, "name")));

	entry->revoked = json_is_true(revoked);
	return parse_time_member(jwk, "not_before", &entry->not_before_us, err) &&
	       parse_time_member(jwk, "not_after", &entry->not_after_us, err);
}

/* RFC 7517, section 5: keys of unsupported types in a JWK Set are ignored. */
static bool
is_unsupported_key_type(const json_t *jwk)
{
	struct bytes type = jansson_get_bytes(json_object_get(jwk, "kty"));
	struct bytes curve = jansson_get_bytes(json_object_get(jwk, "crv"));

	return !json_object_get(jwk, "d") &&
	       (bytes_equal_string(type, "RSA") ||
	        (bytes_equal_string(type, "EC") && !bytes_equal_string(curve, "Ed25519")) ||
	        bytes_equal_string(curve, "X25519") || bytes_equal_string(curve, "X448") ||
	        bytes_equal_string(curve, "Ed448"));
}

static bool
add_json(struct trust_store *trust, json_t *root, struct error *err)
{
	const json_t *keys = json_object_get(root, "keys");

	if (!keys)
		return add_jwk(trust, root, err);
	if (!json_is_array(keys))
		return FAIL(err, "\"keys\" must be an array of JWKs");
	for (size_t i = 0; i < json_array_size(keys); i++) {
		json_t *jwk = json_array_get(keys, i);

		if (!is_unsupported_key_type(jwk) && !add_jwk(trust, jwk, err)) {
			error_add_prefix(err, "key %zu", i + 1);
			return false;
		}
	}
	return true;
}

/* Accepts LF, CRLF and CR, so that a comment line never extends over the following keys. */
static bool
read_line(struct bytes *rest, struct bytes *line)
{
	size_t len = 0;

	if (rest->len == 0)
		return false;
	while (len < rest->len && rest->ptr[len] != '\n' && rest->ptr[len] != '\r')
		len++;
	*line = (struct bytes){rest->ptr, len};
	*rest = bytes_skip(*rest, len);
	*rest = bytes_skip(*rest, bytes_starts_with(*rest, BYTES("\r\n")) ? 2 : rest->len > 0);
	return true;
}

/* Adds the PEM block that starts at `line`, removing indentation added by YAML or email. */
static bool
add_pem(struct trust_store *trust, struct bytes line, struct bytes *rest, size_t *line_number,
        struct error *err)
{
	[[gnu::cleanup(buffer_free)]] struct buffer block = {};
	struct public_key key;

	for (;; ++*line_number) {
		line = bytes_trim(line);
		buffer_append(&block, line);
		if (line.len > 0)
			buffer_append_char(&block, '\n');
		if (bytes_starts_with(line, BYTES("-----END")) || !read_line(rest, &line))
			break;
	}
	if (!public_key_from_pem(buffer_get_bytes(&block), &key, err))
		return false;
	trust_store_add(trust, &key, NO_BYTES);
	return true;
}

static bool
add_lines(struct trust_store *trust, struct bytes text, struct error *err)
{
	struct bytes line, comment;
	struct public_key key;

	for (size_t line_number = 1; read_line(&text, &line); line_number++) {
		size_t first_line_number = line_number;
		bool ok;

		line = bytes_trim(utf8_strip_bom(line));
		if (line.len == 0 || line.ptr[0] == '#')
			continue;
		if (bytes_starts_with(line, BYTES("-----BEGIN"))) {
			ok = add_pem(trust, line, &text, &line_number, err);
		} else {
			ok = public_key_from_line(line, &key, &comment, err);
			if (ok)
				trust_store_add(trust, &key, comment);
		}
		if (!ok) {
			error_add_prefix(err, "line %zu", first_line_number);
			return false;
		}
	}
	return true;
}

static bool
is_json(struct bytes text)
{
	return utf8_has_utf16_bom(text) || /* so that jansson_parse() reports it */
	       bytes_starts_with(bytes_trim(utf8_strip_bom(text)), BYTES("{"));
}

bool
trust_file_parse(struct trust_store *trust, struct bytes text, struct error *err)
{
	size_t previous_count = trust->count;

	if (is_json(text)) {
		json_auto_t *root = jansson_parse(text, err);

		if (!root || !add_json(trust, root, err))
			return false;
	} else if (!add_lines(trust, text, err)) {
		return false;
	}
	return trust->count > previous_count || FAIL(err, "no Ed25519 public key found");
}

json_t *
trust_file_build_jwk(const struct public_key *key, const char *name)
{
	json_t *jwk = public_key_to_jwk(key);

	if (name)
		json_object_set_new(jwk, "name", jansson_new_string(bytes_from_string(name)));
	return jwk;
}

json_t *
trust_file_convert_to_jwks(struct bytes text, struct error *err)
{
	[[gnu::cleanup(trust_store_free)]] struct trust_store trust = {};

	if (is_json(text)) {
		json_auto_t *root = jansson_parse(text, err);

		if (!root || !add_json(&trust, root, err))
			return nullptr;
		return json_object_get(root, "keys") ? json_incref(root)
		                                     : json_pack("{s:[O]}", "keys", root);
	}
	if (!add_lines(&trust, text, err))
		return nullptr;
	json_t *keys = json_array();

	for (size_t i = 0; i < trust.count; i++)
		json_array_append_new(
		    keys, trust_file_build_jwk(&trust.items[i].key, trust.items[i].name));
	return json_pack("{s:o}", "keys", keys);
}
