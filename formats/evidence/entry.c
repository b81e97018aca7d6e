#include "formats/evidence/entry.h"

#include <sodium.h>

#include "formats/base/digest_parts.h"
#include "formats/base/simd.h"
#include "formats/base/utf8.h"
#include "formats/json/canonical.h"

constexpr int BASE64 = sodium_base64_VARIANT_ORIGINAL;

/* The undecoded members of an entry, and the first format error found in them. */
struct entry_fields {
	struct span sig, salt, text, base64;
	bool has_record, has_content;
	const char *error;
};

static void
set_first_error(struct entry_fields *fields, const char *error)
{
	if (!fields->error)
		fields->error = error;
}

/* Reads the next value into *field. `field` is nullptr for a member that the format forbids. */
static void
read_field(struct scanner *scanner, struct span *field, struct entry_fields *fields)
{
	struct span ignored;

	if (!field)
		set_first_error(fields, "the entry has a member that the format does not allow");
	else if (field->type != SPAN_ABSENT)
		set_first_error(fields, "the entry has a duplicate key");
	scanner_read_value(scanner, field ? field : &ignored);
}

static void
read_content(struct scanner *scanner, struct entry_fields *fields)
{
	struct span name;

	fields->has_content = true;
	if (scanner_peek(scanner) != SPAN_OBJECT) {
		set_first_error(fields, "\"content\" is not an object");
		scanner_read_value(scanner, &name);
		return;
	}
	scanner_enter(scanner);
	while (scanner_next_member(scanner, &name))
		read_field(scanner,
		           span_equals_string(name, "salt")     ? &fields->salt
		           : span_equals_string(name, "text")   ? &fields->text
		           : span_equals_string(name, "base64") ? &fields->base64
		                                                : nullptr,
		           fields);
}

/* entry_read() requires the scanner's input to be writable. */
static char *
cast_away_const(const char *text)
{
	return (char *)(uintptr_t)text;
}

static struct bytes
decode_in_place(struct span string)
{
	if (!string.escaped)
		return span_strip_quotes(string);
	return (struct bytes){string.raw.ptr,
	                      span_unescape(string, cast_away_const(string.raw.ptr))};
}

static bool
decode_content(const struct entry_fields *fields, struct arena *arena, struct entry *out,
               struct error *err)
{
	struct bytes salt = span_decode_string(fields->salt, arena);
	struct span data = fields->text.type != SPAN_ABSENT ? fields->text : fields->base64;

	if (!out->record.body_digest.ptr)
		return FAIL(err, "the entry has \"content\", but its record has no \"body\"");
	if (!hex_is_valid(salt, 2 * SALT_BYTES))
		return FAIL(err, "the content's \"salt\" is not 32 lower-case hex digits");
	if (data.type != SPAN_STRING ||
	    (fields->text.type != SPAN_ABSENT && fields->base64.type != SPAN_ABSENT))
		return FAIL(err,
		            "the content must have exactly one string, \"text\" or \"base64\"");
	hex_decode(out->salt, salt);
	out->content = decode_in_place(data);
	/* libsodium rejects missing padding and nonzero trailing bits, and can decode in place. */
	if (fields->base64.type != SPAN_ABSENT &&
	    (!utf8_is_ascii(out->content) ||
	     sodium_base642bin((uint8_t *)cast_away_const(out->content.ptr), out->content.len,
	                       out->content.ptr, out->content.len, nullptr, &out->content.len,
	                       nullptr, BASE64) != 0))
		return FAIL(err, "the content's \"base64\" is not padded, canonical base64");
	return out->content.len <= MESSAGE_MAX_BYTES ||
	       FAIL(err, "the content exceeds the size limit of 64 MiB");
}

bool
entry_read(struct scanner *scanner, struct arena *arena, struct entry *out, struct error *err)
{
	struct entry_fields fields = {};
	struct span name;
	bool record_ok = true;

	out->content = NO_BYTES;
	if (scanner_peek(scanner) != SPAN_OBJECT) {
		scanner_read_value(scanner, &name);
		return FAIL(err, "%s",
		            scanner->error ? scanner_describe_error(scanner->error)
		                           : "an entry must be an object");
	}
	const char *start = scanner->cursor;

	scanner->saw_lone_surrogate = false;
	scanner_enter(scanner);
	while (scanner_next_member(scanner, &name)) {
		bool is_record = span_equals_string(name, "record"),
		     is_content = span_equals_string(name, "content");

		if (is_record ? fields.has_record : is_content && fields.has_content)
			set_first_error(&fields, "the entry has a duplicate key");
		if (is_record && !fields.has_record) {
			fields.has_record = true;
			record_ok =
			    record_read(scanner, arena, &out->record, &out->signed_bytes, err);
		} else if (is_content) {
			read_content(scanner, &fields);
		} else {
			read_field(scanner, span_equals_string(name, "sig") ? &fields.sig : nullptr,
			           &fields);
		}
	}
	if (scanner->error != SCAN_OK)
		return FAIL(err, "%s", scanner_describe_error(scanner->error));
	if ((size_t)(scanner->cursor - start) > ENTRY_MAX_BYTES)
		return FAIL(err, "the entry exceeds the size limit of 160 MiB");
	if (!fields.has_record)
		return FAIL(err, "the entry has no \"record\"");
	if (!record_ok)
		return false;
	if (scanner->saw_lone_surrogate)
		set_first_error(&fields, "a string has a lone surrogate");
	out->sig = span_decode_string(fields.sig, arena);
	if (!hex_is_valid(out->sig, SIGNATURE_HEX_LEN))
		set_first_error(&fields, "the entry's \"sig\" is not 128 lower-case hex digits");
	if (fields.error)
		return FAIL(err, "%s", fields.error);
	return !fields.has_content || decode_content(&fields, arena, out, err);
}

static bool
is_control(char c)
{
	return (uint8_t)c < ' ' && c != '\t' && c != '\r' && c != '\n';
}

static bool
is_printable_text(struct bytes content)
{
	simd_i8x16 controls = {};
	size_t offset = 0;

	for (; offset + SIMD_LANES <= content.len; offset += SIMD_LANES) {
		simd_i8x16 chunk = simd_load(content.ptr + offset);

		controls |=
		    ((chunk & ~31) == 0) & (chunk != '\t') & (chunk != '\r') & (chunk != '\n');
	}
	for (; offset < content.len; offset++)
		if (is_control(content.ptr[offset]))
			return false;
	return simd_to_mask(controls) == 0 && utf8_is_valid(content);
}

static void
write_content(struct buffer *out, const struct entry *entry)
{
	char salt[2 * SALT_BYTES];

	hex_encode(salt, entry->salt, SALT_BYTES);
	buffer_append_string(out, ",\"content\":{\"salt\":\"");
	buffer_append(out, (struct bytes){salt, sizeof(salt)});
	if (is_printable_text(entry->content)) {
		buffer_append_string(out, "\",\"text\":");
		canonical_append_string(out, entry->content);
	} else {
		size_t size = sodium_base64_encoded_len(entry->content.len, BASE64);

		buffer_append_string(out, "\",\"base64\":\"");
		sodium_bin2base64(buffer_reserve(out, size), size,
		                  (const uint8_t *)entry->content.ptr, entry->content.len, BASE64);
		out->len += size - 1;
		buffer_append_char(out, '"');
	}
	buffer_append_char(out, '}');
}

#define RECORD_PREFIX "{\"record\":"
#define SIG_PREFIX ",\"sig\":\""

struct entry_offsets
entry_write(struct buffer *out, const struct entry *entry)
{
	struct entry_offsets offsets;

	buffer_append_string(out, RECORD_PREFIX);
	offsets.signed_bytes = out->len;
	buffer_append(out, entry->signed_bytes);
	buffer_append_string(out, SIG_PREFIX);
	offsets.sig = out->len;
	buffer_append(out, entry->sig);
	buffer_append_char(out, '"');
	if (entry->content.ptr)
		write_content(out, entry);
	buffer_append_char(out, '}');
	return offsets;
}

struct digest
entry_compute_hash(const struct entry *entry)
{
	struct bytes parts[] = {BYTES(RECORD_PREFIX), entry->signed_bytes, BYTES(SIG_PREFIX),
	                        entry->sig, BYTES("\"}")};

	return digest_compute_parts(parts, COUNT_OF(parts));
}

struct digest
entry_compute_content_digest(const struct entry *entry)
{
	struct bytes parts[] = {{(const char *)entry->salt, SALT_BYTES}, entry->content};

	return digest_compute_parts(parts, COUNT_OF(parts));
}

bool
entry_signature_is_valid(const struct entry *entry)
{
	uint8_t sig[crypto_sign_BYTES], key[crypto_sign_PUBLICKEYBYTES];

	hex_decode(sig, entry->sig);
	hex_decode(key, entry->record.key);
	return crypto_sign_verify_detached(sig, (const uint8_t *)entry->signed_bytes.ptr,
	                                   entry->signed_bytes.len, key) == 0;
}

void
entry_copy(struct entry *dest, const struct entry *source, bool with_content, struct arena *arena)
{
	struct scanner scanner = scanner_create(arena_copy_bytes(arena, source->signed_bytes));
	struct error ignored;

	/* The record's fields point into signed_bytes, so the copy has to be parsed again. */
	if (!record_read(&scanner, arena, &dest->record, &dest->signed_bytes, &ignored))
		abort();
	dest->sig = arena_copy_bytes(arena, source->sig);
	dest->content = with_content ? arena_copy_bytes(arena, source->content) : NO_BYTES;
	memcpy(dest->salt, source->salt, SALT_BYTES);
}
