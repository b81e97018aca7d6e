#include "formats/ledger/note.h"

#include <sodium.h>

#include "formats/base/digest.h"
#include "formats/base/utf8.h"
#include "formats/ledger/encoding.h"

/* 9999-12-31T23:59:59Z */
constexpr uint64_t TIMESTAMP_MAX_S = 253'402'300'799;
constexpr int KEY_ID_HEX_LEN = 2 * NOTE_KEY_ID_BYTES;

/* The White_Space property of Unicode, and the C0 control characters. */
static bool
is_space_or_control(uint32_t c)
{
	return c <= ' ' || c == 0x85 || c == 0xA0 || c == 0x1680 || (c >= 0x2000 && c <= 0x200A) ||
	       c == 0x2028 || c == 0x2029 || c == 0x202F || c == 0x205F || c == 0x3000;
}

static bool
check_name(struct bytes name, struct error *err)
{
	if (name.len == 0)
		return FAIL(err, "the key name is empty");
	while (name.len > 0) {
		uint32_t code_point;
		size_t len = utf8_decode(name, &code_point);

		if (len == 0)
			return FAIL(err, "the key name is not valid UTF-8");
		if (code_point == '+' || is_space_or_control(code_point))
			return FAIL(err, "the key name has a '+', a space or a control character");
		name = bytes_skip(name, len);
	}
	return true;
}

bool
note_key_init(struct note_key *key, struct bytes name, enum note_key_type type,
              const struct public_key *public_key, struct error *err)
{
	uint8_t hash[DIGEST_BYTES];
	struct hasher hasher;

	if (!check_name(name, err))
		return false;
	if (name.len > NOTE_NAME_MAX_BYTES)
		return FAIL(err, "the key name is longer than %d bytes", NOTE_NAME_MAX_BYTES);
	*key = (struct note_key){.type = type, .public_key = *public_key};
	memcpy(key->name, name.ptr, name.len);
	hasher_init(&hasher);
	hasher_update(&hasher, name);
	hasher_update(&hasher, (struct bytes){(char[]){'\n', (char)type}, 2});
	hasher_update(&hasher, (struct bytes){(const char *)public_key->bytes, PUBLIC_KEY_BYTES});
	hasher_finish_binary(&hasher, hash);
	memcpy(key->id, hash, sizeof(key->id));
	return true;
}

bool
note_key_parse(struct bytes text, enum note_key_type expected_type, struct note_key *key,
               struct error *err)
{
	uint8_t blob[1 + PUBLIC_KEY_BYTES];
	char id[KEY_ID_HEX_LEN], expected_id[KEY_ID_HEX_LEN];
	struct public_key public_key;
	struct bytes name, id_text;
	size_t len;

	if (bytes_starts_with(text, BYTES("PRIVATE+KEY+")))
		return FAIL(err, "this is a private key; a policy lists only public keys");
	if (!bytes_split(&text, '+', &name) || !bytes_split(&text, '+', &id_text))
		return FAIL(err, "expected a verifier key, NAME+ID+BASE64");
	if (!hex_normalize(id_text, id, sizeof(id)))
		return FAIL(err, "the key id is not 8 hex digits");
	if (!encoding_parse_base64(text, blob, sizeof(blob), &len) || len == 0)
		return FAIL(err, "the key is not valid base64");
	if (blob[0] != expected_type)
		return FAIL(
		    err, "the key has type 0x%02x; a %s needs an Ed25519 key of type 0x%02x",
		    blob[0], expected_type == NOTE_KEY_LOG ? "log" : "witness", expected_type);
	if (len != sizeof(blob))
		return FAIL(err, "the key has %zu bytes; expected %d", len - 1, PUBLIC_KEY_BYTES);
	memcpy(public_key.bytes, blob + 1, PUBLIC_KEY_BYTES);
	if (!note_key_init(key, name, expected_type, &public_key, err))
		return false;
	hex_encode(expected_id, key->id, sizeof(key->id));
	if (memcmp(id, expected_id, sizeof(id)) != 0)
		return FAIL(err, "the key id %.8s does not match the key's name and public key",
		            id);
	return true;
}

void
note_key_write(struct buffer *out, const struct note_key *key)
{
	uint8_t blob[1 + PUBLIC_KEY_BYTES] = {key->type};
	char id[KEY_ID_HEX_LEN];

	memcpy(blob + 1, key->public_key.bytes, PUBLIC_KEY_BYTES);
	hex_encode(id, key->id, sizeof(key->id));
	buffer_printf(out, "%s+%.8s+", key->name, id);
	encoding_append_base64(out, blob, sizeof(blob));
}

static bool
check_signature_lines(struct bytes lines, struct error *err)
{
	struct note_signature signature;
	struct bytes line;

	if (lines.len == 0)
		return FAIL(err, "the note has no signature");
	if (lines.ptr[lines.len - 1] != '\n')
		return FAIL(err, "the note does not end with a newline");
	for (int count = 0; bytes_split(&lines, '\n', &line); count++) {
		if (count == NOTE_SIGNATURES_MAX)
			return FAIL(err, "the note has more than %d signatures",
			            NOTE_SIGNATURES_MAX);
		if (!note_signature_parse(line, &signature, err))
			return false;
	}
	return true;
}

bool
note_split(struct bytes note, struct bytes *text, struct bytes *signature_lines, struct error *err)
{
	size_t text_len = 0;

	if (!utf8_is_valid(note))
		return FAIL(err, "the note is not valid UTF-8");
	for (size_t i = 0; i < note.len; i++) {
		if (note.ptr[i] != '\n' && (uint8_t)note.ptr[i] < ' ')
			return FAIL(err, "the note has a control character");
		if (i > 0 && note.ptr[i] == '\n' && note.ptr[i - 1] == '\n')
			text_len = i;
	}
	if (text_len == 0)
		return FAIL(err, "the note has no empty line before its signatures");
	*text = (struct bytes){note.ptr, text_len};
	*signature_lines = bytes_skip(note, text_len + 1);
	return check_signature_lines(*signature_lines, err);
}

bool
note_signature_parse(struct bytes line, struct note_signature *signature, struct error *err)
{
	if (!bytes_starts_with(line, BYTES(NOTE_SIGNATURE_PREFIX)))
		return FAIL(err, "a signature line must start with U+2014 and a space");
	line = bytes_skip(line, strlen(NOTE_SIGNATURE_PREFIX));
	if (!bytes_split(&line, ' ', &signature->name))
		return FAIL(err, "the signature line has no key name");
	if (!check_name(signature->name, err))
		return false;
	if (!encoding_parse_base64(line, signature->value, sizeof(signature->value),
	                           &signature->value_len))
		return FAIL(err, "the signature is not valid base64");
	if (signature->value_len <= NOTE_KEY_ID_BYTES)
		return FAIL(err, "the signature has %zu bytes, including its key id",
		            signature->value_len);
	return true;
}

bool
note_signature_matches_key(const struct note_signature *signature, const struct note_key *key)
{
	return memcmp(signature->value, key->id, sizeof(key->id)) == 0 &&
	       bytes_equal_string(signature->name, key->name);
}

static size_t
get_timestamp_len(const struct note_key *key)
{
	return key->type == NOTE_KEY_WITNESS ? NOTE_TIMESTAMP_BYTES : 0;
}

bool
note_signature_verify(const struct note_signature *signature, const struct note_key *key,
                      struct bytes text, int64_t *timestamp_s)
{
	[[gnu::cleanup(buffer_free)]] struct buffer message = {};
	size_t ed25519_offset = NOTE_KEY_ID_BYTES + get_timestamp_len(key);
	uint64_t untrusted_timestamp_s = 0;

	*timestamp_s = 0;
	if (!note_signature_matches_key(signature, key))
		return false;
	if (signature->value_len != ed25519_offset + NOTE_ED25519_BYTES)
		return false;
	for (size_t i = NOTE_KEY_ID_BYTES; i < ed25519_offset; i++)
		untrusted_timestamp_s = untrusted_timestamp_s << 8 | signature->value[i];
	if (key->type == NOTE_KEY_WITNESS && untrusted_timestamp_s == 0)
		return false;
	if (untrusted_timestamp_s > TIMESTAMP_MAX_S)
		return false;
	note_write_message(&message, key, text, (int64_t)untrusted_timestamp_s);
	if (crypto_sign_verify_detached(signature->value + ed25519_offset,
	                                (const uint8_t *)message.ptr, message.len,
	                                key->public_key.bytes) != 0)
		return false;
	*timestamp_s = (int64_t)untrusted_timestamp_s;
	return true;
}

void
note_write_message(struct buffer *out, const struct note_key *key, struct bytes text,
                   int64_t timestamp_s)
{
	if (key->type == NOTE_KEY_WITNESS) {
		buffer_append_string(out, "cosignature/v1\ntime ");
		buffer_append_uint(out, (uint64_t)timestamp_s);
		buffer_append_char(out, '\n');
	}
	buffer_append(out, text);
}

void
note_signature_write(struct buffer *out, const struct note_key *key, int64_t timestamp_s,
                     const uint8_t ed25519_signature[static NOTE_ED25519_BYTES])
{
	uint8_t value[NOTE_KEY_ID_BYTES + NOTE_TIMESTAMP_BYTES + NOTE_ED25519_BYTES];
	size_t len = sizeof(key->id);

	memcpy(value, key->id, len);
	for (size_t i = get_timestamp_len(key); i > 0; i--)
		value[len++] = (uint8_t)((uint64_t)timestamp_s >> 8 * (i - 1));
	memcpy(value + len, ed25519_signature, NOTE_ED25519_BYTES);
	buffer_printf(out, NOTE_SIGNATURE_PREFIX "%s ", key->name);
	encoding_append_base64(out, value, len + NOTE_ED25519_BYTES);
	buffer_append_char(out, '\n');
}
