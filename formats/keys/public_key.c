#include "formats/keys/public_key.h"

#include <sodium.h>

#include "formats/base/digest.h"
#include "formats/base/memory.h"
#include "formats/base/utf8.h"

constexpr int BASE64URL = sodium_base64_VARIANT_URLSAFE_NO_PADDING;

/* SPKI and OpenSSH each encode an Ed25519 key as a fixed prefix followed by the 32 key bytes. */
#define SPKI_PREFIX "\x30\x2a\x30\x05\x06\x03\x2b\x65\x70\x03\x21\x00" /* RFC 8410 */
#define OPENSSH_PREFIX "\0\0\0\x0bssh-ed25519\0\0\0\x20"               /* RFC 8709 */

static bool
reject_private_key(struct error *err)
{
	return FAIL(err, "this is a private key, which must remain on the recorder; pass its "
	                 "public key instead (openssl pkey -pubout prints it)");
}

static bool
extract_key(const uint8_t *blob, size_t len, struct bytes prefix, struct public_key *out)
{
	if (len != prefix.len + PUBLIC_KEY_BYTES || memcmp(blob, prefix.ptr, prefix.len) != 0)
		return false;
	memcpy(out->bytes, blob + prefix.len, PUBLIC_KEY_BYTES);
	return true;
}

static bool
decode_base64(struct bytes text, int variant, uint8_t *out, size_t size, size_t *len)
{
	return text.ptr && utf8_is_ascii(text) &&
	       sodium_base642bin(out, size, text.ptr, text.len, nullptr, len, nullptr, variant) ==
	           0;
}

bool
public_key_from_jwk(const json_t *jwk, struct public_key *out, struct error *err)
{
	struct bytes x = jansson_get_bytes(json_object_get(jwk, "x"));
	size_t len;

	if (json_object_get(jwk, "d"))
		return reject_private_key(err);
	if (!bytes_equal_string(jansson_get_bytes(json_object_get(jwk, "kty")), "OKP") ||
	    !bytes_equal_string(jansson_get_bytes(json_object_get(jwk, "crv")), "Ed25519"))
		return FAIL(err, "expected a JWK with \"kty\":\"OKP\" and \"crv\":\"Ed25519\"");
	if (x.len > 0 && x.ptr[x.len - 1] == '=')
		x.len--;
	if (!decode_base64(x, BASE64URL, out->bytes, PUBLIC_KEY_BYTES, &len) ||
	    len != PUBLIC_KEY_BYTES)
		return FAIL(err, "the JWK's \"x\" is not 32 bytes in base64url");
	return true;
}

/* Also removes trailing non-ASCII bytes, such as the no-break space that an email client adds. */
static struct bytes
trim_pem_line(struct bytes line)
{
	while (line.len > 0 && (int8_t)line.ptr[line.len - 1] <= ' ')
		line.len--;
	return bytes_trim(line);
}

/* Sets *label from `line`, an RFC 7468 encapsulation boundary that must start with `prefix`. */
static bool
parse_pem_boundary(struct bytes line, struct bytes prefix, struct bytes *label)
{
	if (!bytes_starts_with(line, prefix))
		return false;
	*label = bytes_skip(line, prefix.len);
	if (!bytes_ends_with_nocase(*label, "-----"))
		return false;
	label->len -= strlen("-----");
	return true;
}

/* Sets *label, and appends the base64 text of `block` to `base64` without whitespace. */
static bool
split_pem(struct bytes block, struct bytes *label, struct buffer *base64)
{
	struct bytes line, end_label;

	if (!bytes_split(&block, '\n', &line))
		return false;
	if (!parse_pem_boundary(trim_pem_line(line), BYTES("-----BEGIN "), label))
		return false;
	while (bytes_split(&block, '\n', &line)) {
		line = trim_pem_line(line);
		if (parse_pem_boundary(line, BYTES("-----END "), &end_label))
			return bytes_equal(*label, end_label) && base64->len > 0;
		for (size_t i = 0; i < line.len; i++)
			if (!memchr(" \t\r", line.ptr[i], 3))
				buffer_append_char(base64, line.ptr[i]);
	}
	return false;
}

bool
public_key_from_pem(struct bytes block, struct public_key *out, struct error *err)
{
	[[gnu::cleanup(buffer_free)]] struct buffer base64 = {};
	struct bytes label;
	size_t der_len;

	if (bytes_contains(block, BYTES("PRIVATE KEY")))
		return reject_private_key(err);
	if (!split_pem(block, &label, &base64))
		return FAIL(err, "malformed PEM block");
	AUTO_FREE uint8_t *der = memory_calloc(base64.len);

	if (!decode_base64(buffer_get_bytes(&base64), sodium_base64_VARIANT_ORIGINAL, der,
	                   base64.len, &der_len))
		return FAIL(err, "malformed PEM block");
	if (!bytes_equal_string(label, "PUBLIC KEY") ||
	    !extract_key(der, der_len, BYTES(SPKI_PREFIX), out))
		return FAIL(err, "the PEM block is not an Ed25519 PUBLIC KEY");
	return true;
}

static struct bytes
read_token(struct bytes *line)
{
	struct bytes token = {line->ptr, 0};

	while (token.len < line->len && token.ptr[token.len] != ' ' && token.ptr[token.len] != '\t')
		token.len++;
	*line = bytes_trim(bytes_skip(*line, token.len));
	return token;
}

bool
public_key_from_line(struct bytes line, struct public_key *out, struct bytes *comment,
                     struct error *err)
{
	uint8_t blob[sizeof(OPENSSH_PREFIX) + PUBLIC_KEY_BYTES];
	size_t len;

	*comment = NO_BYTES;
	if (line.len == PUBLIC_KEY_HEX_LEN &&
	    sodium_hex2bin(out->bytes, PUBLIC_KEY_BYTES, line.ptr, line.len, nullptr, nullptr,
	                   nullptr) == 0)
		return true;
	struct bytes type = read_token(&line);

	if (!bytes_equal_string(type, "ssh-ed25519"))
		return FAIL(err, "expected an Ed25519 public key: a JWK, a PEM block, a line that "
		                 "starts with ssh-ed25519, or 64 hex digits");
	if (!decode_base64(read_token(&line), sodium_base64_VARIANT_ORIGINAL, blob, sizeof(blob),
	                   &len) ||
	    !extract_key(blob, len, BYTES(OPENSSH_PREFIX), out))
		return FAIL(err, "malformed ssh-ed25519 key");
	if (line.len > 0)
		*comment = line;
	return true;
}

json_t *
public_key_to_jwk(const struct public_key *key)
{
	char x[sodium_base64_ENCODED_LEN(PUBLIC_KEY_BYTES, BASE64URL)];

	sodium_bin2base64(x, sizeof(x), key->bytes, PUBLIC_KEY_BYTES, BASE64URL);
	return json_pack("{s:s,s:s,s:s}", "kty", "OKP", "crv", "Ed25519", "x", x);
}

struct public_key_hex
public_key_to_hex(const struct public_key *key)
{
	struct public_key_hex hex = {};

	hex_encode(hex.text, key->bytes, PUBLIC_KEY_BYTES);
	return hex;
}
