#include "capture/store/signing_key.h"

#include <errno.h>
#include <fcntl.h>
#include <openssl/pem.h>
#include <sodium.h>
#include <stdio.h>
#include <unistd.h>

#include "capture/store/key_validity.h"
#include "formats/base/utf8.h"
#include "formats/os/file.h"

/* Much larger than the PEM of any key, to allow for comments around it. */
constexpr size_t KEY_FILE_MAX_BYTES = 64 * KIB;

struct signing_key {
	uint8_t secret[crypto_sign_SECRETKEYBYTES];
	struct public_key public_key;
	struct public_key_hex hex;
	struct key_validity *validity; /* owned; nullptr if no trust file is watched */
};

/* RFC 8410: the outer length, the version, then the algorithm and the seed's two wrappers. */
static const uint8_t der_prefix[] = {0x30, 0x2e, 0x02, 0x01, 0x00, 0x30, 0x05, 0x06,
                                     0x03, 0x2b, 0x65, 0x70, 0x04, 0x22, 0x04, 0x20};
constexpr size_t DER_ALGORITHM_OFFSET = 5;
constexpr size_t DER_BYTES = sizeof(der_prefix) + crypto_sign_SEEDBYTES;

static struct signing_key *
derive_key(const uint8_t *seed)
{
	struct signing_key *key = sodium_malloc(sizeof(*key));

	if (!key)
		memory_exit_exhausted();
	crypto_sign_seed_keypair(key->public_key.bytes, key->secret, seed);
	key->validity = nullptr;
	key->hex = public_key_to_hex(&key->public_key);
	return key;
}

struct signing_key *
signing_key_generate(void)
{
	uint8_t seed[crypto_sign_SEEDBYTES];

	randombytes_buf(seed, sizeof(seed));
	struct signing_key *key = derive_key(seed);
	sodium_memzero(seed, sizeof(seed));
	return key;
}

/* The second version of PKCS#8 only appends the public key, which follows from the seed. */
static struct signing_key *
parse_der(const uint8_t *der, size_t len, struct error *err)
{
	if (len < DER_BYTES || der[0] != der_prefix[0] || der[1] != len - 2 ||
	    memcmp(der + DER_ALGORITHM_OFFSET, der_prefix + DER_ALGORITHM_OFFSET,
	           sizeof(der_prefix) - DER_ALGORITHM_OFFSET) != 0) {
		error_set(err,
		          "not an Ed25519 private key; create one with `ardyn-capture keygen`");
		return nullptr;
	}
	return derive_key(der + sizeof(der_prefix));
}

/* libcrypto rejects indented PEM lines, which YAML files and editors produce. */
static void
write_trimmed_lines(BIO *out, struct bytes text)
{
	char line_end = bytes_contains(text, BYTES("\n")) ? '\n' : '\r';

	for (struct bytes line; bytes_split(&text, line_end, &line);) {
		line = bytes_trim(line);
		if (line.len > 0 &&
		    (BIO_write(out, line.ptr, (int)line.len) < 0 || BIO_write(out, "\n", 1) < 0))
			memory_exit_exhausted();
	}
}

static struct signing_key *
parse_pem(struct bytes text, struct error *err)
{
	BIO *lines = BIO_new(BIO_s_secmem());
	char *label = nullptr, *headers = nullptr;
	uint8_t *der = nullptr;
	long len = 0;
	struct signing_key *key = nullptr;

	if (!lines)
		memory_exit_exhausted();
	write_trimmed_lines(lines, utf8_strip_bom(text));
	if (utf8_has_utf16_bom(text))
		error_set(err, "the key is encoded as UTF-16; save it as UTF-8");
	else if (!PEM_read_bio(lines, &label, &headers, &der, &len))
		error_set(
		    err,
		    "missing or truncated PEM private key; create one with `ardyn-capture keygen`");
	else if (strcmp(label, "PRIVATE KEY") != 0)
		error_set(err, "PEM label is '%.40s', expected an unencrypted PKCS#8 'PRIVATE KEY'",
		          label);
	else
		key = parse_der(der, (size_t)len, err);
	OPENSSL_clear_free(der, (size_t)len);
	OPENSSL_free(label);
	OPENSSL_free(headers);
	BIO_free(lines);
	return key;
}

struct signing_key *
signing_key_load(const char *path, struct error *err)
{
	[[gnu::cleanup(buffer_free)]] struct buffer file = {};
	struct signing_key *key = nullptr;

	if (file_read(path, KEY_FILE_MAX_BYTES, &file, err)) {
		key = parse_pem(buffer_get_bytes(&file), err);
		if (!key)
			error_add_prefix(err, "%s", path);
	}
	if (file.ptr)
		sodium_memzero(file.ptr, file.len);
	return key;
}

struct signing_key *
signing_key_parse_text(struct bytes text, struct error *err)
{
	uint8_t decoded[KIB];
	size_t len = 0;
	struct signing_key *key = nullptr;

	if (bytes_contains(text, BYTES("-----BEGIN")))
		return parse_pem(text, err);
	if (sodium_base642bin(decoded, sizeof(decoded), text.ptr, text.len, " \t\r\n", &len,
	                      nullptr, sodium_base64_VARIANT_ORIGINAL) != 0 ||
	    len == 0)
		error_set(err, "invalid base64; expected a base64-encoded PEM private key");
	else if (decoded[0] == der_prefix[0])
		key = parse_der(decoded, len, err);
	else
		key = parse_pem((struct bytes){(const char *)decoded, len}, err);
	sodium_memzero(decoded, sizeof(decoded));
	return key;
}

bool
signing_key_is_key_text(struct bytes text)
{
	return bytes_contains(text, BYTES("-----BEGIN")) ||
	       bytes_starts_with(text, BYTES("LS0tLS1CRUdJTi")) ||
	       bytes_starts_with(text, BYTES("MC4CAQAwBQYDK2Vw"));
}

static bool
write_pem(const struct signing_key *key, int fd)
{
	uint8_t der[DER_BYTES];
	BIO *out = BIO_new_fd(fd, BIO_NOCLOSE);

	memcpy(der, der_prefix, sizeof(der_prefix));
	crypto_sign_ed25519_sk_to_seed(der + sizeof(der_prefix), key->secret);
	bool written = out && PEM_write_bio(out, "PRIVATE KEY", "", der, sizeof(der)) > 0;
	sodium_memzero(der, sizeof(der));
	BIO_free(out);
	return written && fsync(fd) == 0;
}

bool
signing_key_save(const struct signing_key *key, const char *path, struct error *err)
{
	AUTO_FREE char *directory = file_get_parent(path);
	AUTO_FREE char *temp_path = memory_printf("%s.XXXXXX", path);

	if (!file_create_directory(directory, err))
		return false;
	int fd = mkostemp(temp_path, O_CLOEXEC);
	if (fd < 0)
		return FAIL(err, "%s: %s", path, strerror(errno));
	/* Unlike rename(), link() fails if `path` exists. */
	bool is_saved = write_pem(key, fd) && link(temp_path, path) == 0;
	if (!is_saved)
		error_set(err, "%s: %s", path, strerror(errno));
	unlink(temp_path);
	close(fd);
	return is_saved && file_sync_directory(directory, err);
}

struct signing_key *
signing_key_create(const char *path, struct error *err)
{
	struct signing_key *key = signing_key_generate();

	if (signing_key_save(key, path, err))
		return key;
	signing_key_free(key);
	return nullptr;
}

void
signing_key_free(struct signing_key *key)
{
	if (key)
		key_validity_free(key->validity);
	sodium_free(key);
}

bool
signing_key_watch_trust_file(struct signing_key *key, struct error *err)
{
	key->validity = key_validity_load(&key->public_key, err);
	return key->validity && key_validity_check(key->validity, err);
}

bool
signing_key_check_validity(const struct signing_key *key, struct error *err)
{
	return !key->validity || key_validity_check(key->validity, err);
}

/* libsodium's secret key is the seed followed by the public key. */
const uint8_t *
signing_key_get_seed(const struct signing_key *key)
{
	return key->secret;
}

const struct public_key *
signing_key_get_public_key(const struct signing_key *key)
{
	return &key->public_key;
}

struct bytes
signing_key_get_hex(const struct signing_key *key)
{
	return (struct bytes){key->hex.text, PUBLIC_KEY_HEX_LEN};
}

void
signing_key_sign(const struct signing_key *key, struct bytes message, char hex[SIGNATURE_HEX_LEN])
{
	uint8_t signature[crypto_sign_BYTES];

	crypto_sign_detached(signature, nullptr, (const uint8_t *)message.ptr, message.len,
	                     key->secret);
	hex_encode(hex, signature, sizeof(signature));
}

void
signing_key_sign_note(const struct signing_key *key, const struct note_key *note_key,
                      struct bytes text, int64_t timestamp_s, struct buffer *out)
{
	[[gnu::cleanup(buffer_free)]] struct buffer message = {};
	uint8_t signature[crypto_sign_BYTES];

	note_write_message(&message, note_key, text, timestamp_s);
	crypto_sign_detached(signature, nullptr, (const uint8_t *)message.ptr, message.len,
	                     key->secret);
	note_signature_write(out, note_key, timestamp_s, signature);
}
