#include "formats/evidence/record.h"

#include "formats/base/simd.h"
#include "formats/base/timestamp.h"
#include "formats/evidence/heads.h"
#include "formats/json/canonical.h"
#include "formats/json/number.h"

enum member_type {
	TYPE_TEXT,
	TYPE_NAME, /* text within NAME_MAX_BYTES */
	TYPE_ID,
	TYPE_DIGEST,
	TYPE_NUMBER,
	TYPE_SIDE,
	TYPE_GAPS,
	TYPE_HEADS,
	TYPE_LABELS,
	/* The remaining types each have dedicated fields in struct record. */
	TYPE_BODY,
	TYPE_FORMAT,
	TYPE_KIND,
	TYPE_OPERATION,
	TYPE_SEQ,
	TYPE_TIME,
};

static const char quoted_format_name[] = "\"" FORMAT_NAME "\"";
static const char *const type_descriptions[] = {
    [TYPE_TEXT] = "a string",
    [TYPE_NAME] = "a string within the limit of 1 KiB",
    [TYPE_ID] = "32 lower-case hex digits",
    [TYPE_DIGEST] = "64 lower-case hex digits",
    [TYPE_NUMBER] = "a number",
    [TYPE_SIDE] = "\"client\" or \"server\"",
    [TYPE_GAPS] = "an array of strings",
    [TYPE_HEADS] = "an array of objects with log, seq and hash",
    [TYPE_LABELS] = "an object of strings",
    [TYPE_BODY] = "an object with a digest, and bytes within the limit of 64 MiB",
    [TYPE_FORMAT] = quoted_format_name,
    [TYPE_KIND] = "a string",
    [TYPE_OPERATION] = "succeeded, failed, input_required or outcome_unknown",
    [TYPE_SEQ] = "a number",
    [TYPE_TIME] = "a UTC time such as 2027-01-02T12:00:00.000000Z",
};

enum {
	OPEN = 1 << KIND_OPEN,
	CALL = 1 << KIND_CALL,
	OUTCOME = 1 << KIND_OUTCOME,
	REFUSAL = 1 << KIND_REFUSAL,
	CONTRACT = 1 << KIND_CONTRACT,
	MESSAGE = 1 << KIND_MESSAGE,
	EVENT = 1 << KIND_EVENT,
	CLOSE = 1 << KIND_CLOSE,
	ALL_KINDS = (1 << KIND_COUNT) - 1,
};

/* Columns: name, type, kinds that require the member, kinds that allow it. In canonical order. */
#define MEMBERS(FIELD, SPECIAL)                                                                    \
	FIELD(action, TYPE_TEXT, EVENT, 0)                                                         \
	FIELD(actor, TYPE_TEXT, 0, CALL | REFUSAL | EVENT)                                         \
	FIELD(after, TYPE_ID, 0, OPEN)                                                             \
	SPECIAL(body, TYPE_BODY, CALL, ALL_KINDS)                                                  \
	FIELD(call, TYPE_NUMBER, OUTCOME, 0)                                                       \
	FIELD(call_hash, TYPE_DIGEST, OUTCOME, 0)                                                  \
	FIELD(capability, TYPE_TEXT, 0, CALL | REFUSAL | EVENT)                                    \
	FIELD(client, TYPE_TEXT, 0, CALL)                                                          \
	FIELD(code, TYPE_TEXT, REFUSAL, 0)                                                         \
	FIELD(contract, TYPE_DIGEST, CONTRACT, CALL)                                               \
	FIELD(duration_us, TYPE_NUMBER, 0, OUTCOME)                                                \
	FIELD(effect_class, TYPE_TEXT, 0, CALL | EVENT)                                            \
	FIELD(endpoint, TYPE_TEXT, 0, CALL)                                                        \
	SPECIAL(format, TYPE_FORMAT, ALL_KINDS, 0)                                                 \
	FIELD(from, TYPE_SIDE, MESSAGE, 0)                                                         \
	FIELD(gaps, TYPE_GAPS, OUTCOME, 0)                                                         \
	FIELD(heads, TYPE_HEADS, 0, OPEN)                                                          \
	FIELD(host, TYPE_TEXT, 0, OPEN)                                                            \
	FIELD(http_status, TYPE_NUMBER, 0, OUTCOME)                                                \
	FIELD(key, TYPE_DIGEST, ALL_KINDS, 0)                                                      \
	SPECIAL(kind, TYPE_KIND, ALL_KINDS, 0)                                                     \
	FIELD(labels, TYPE_LABELS, 0, OPEN)                                                        \
	FIELD(log, TYPE_ID, ALL_KINDS, 0)                                                          \
	FIELD(method, TYPE_NAME, 0, MESSAGE)                                                       \
	FIELD(number, TYPE_NUMBER, OPEN, 0)                                                        \
	SPECIAL(operation, TYPE_OPERATION, OUTCOME, 0)                                             \
	FIELD(prev, TYPE_DIGEST, 0, ALL_KINDS)                                                     \
	FIELD(protocol, TYPE_TEXT, 0, CALL)                                                        \
	FIELD(reason, TYPE_TEXT, 0, OUTCOME | CLOSE)                                               \
	FIELD(recorder, TYPE_TEXT, OPEN, 0)                                                        \
	FIELD(reply_id, TYPE_NAME, 0, OUTCOME)                                                     \
	FIELD(rpc_id, TYPE_NAME, CALL, 0)                                                          \
	SPECIAL(seq, TYPE_SEQ, ALL_KINDS, 0)                                                       \
	FIELD(server, TYPE_TEXT, CALL | CONTRACT | MESSAGE, REFUSAL | EVENT)                       \
	FIELD(server_info, TYPE_TEXT, 0, CALL)                                                     \
	FIELD(session, TYPE_TEXT, 0, CALL | MESSAGE)                                               \
	FIELD(store, TYPE_ID, OPEN, 0)                                                             \
	FIELD(task, TYPE_NAME, 0, OUTCOME)                                                         \
	SPECIAL(time, TYPE_TIME, ALL_KINDS, 0)                                                     \
	FIELD(tool, TYPE_NAME, CALL | CONTRACT, REFUSAL)                                           \
	FIELD(transport, TYPE_TEXT, CALL, 0)

#define AS_INDEX(name, ...) MEMBER_##name,
enum {
	MEMBERS(AS_INDEX, AS_INDEX) MEMBER_COUNT
};

/* Fits the longest key with its quotes and colon, so that one vector comparison matches a key. */
constexpr int LABEL_BYTES = SIMD_LANES;

struct member_descriptor {
	char label[LABEL_BYTES]; /* "name": */
	uint8_t label_len;
	uint8_t type;
	uint16_t required_in, allowed_in;
	uint16_t offset;
};

#define AS_ROW(name, type, required, optional, offset)                                             \
	{"\"" #name "\":", sizeof(#name) + 2, type, required, (required) | (optional), offset},
#define AS_FIELD_ROW(name, ...) AS_ROW(name, __VA_ARGS__, offsetof(struct record, name))
#define AS_SPECIAL_ROW(name, ...) AS_ROW(name, __VA_ARGS__, 0)
static const struct member_descriptor members[MEMBER_COUNT] = {
    MEMBERS(AS_FIELD_ROW, AS_SPECIAL_ROW)};

#define BIT(index) (UINT64_C(1) << (index))
#define NAME_ARG(member) (member)->label_len - 1, (member)->label

static const char *const kind_names[KIND_COUNT] = {
    "unknown", "open", "call", "outcome", "refusal", "contract", "message", "event", "close",
};
static const char *const operation_names[] = {
    nullptr, "succeeded", "failed", "input_required", "outcome_unknown",
};

const char *
record_kind_to_string(enum record_kind kind)
{
	return kind_names[kind];
}

const char *
operation_to_string(enum operation_status operation)
{
	return operation_names[operation];
}

/* Returns the index of the string `value` in `names`, or 0 if it is missing. names[0] is unused. */
static inline unsigned
find_name_index(struct span value, const char *const *names, unsigned count)
{
#pragma GCC unroll 16
	for (unsigned i = 1; i < count; i++)
		if (span_equals_string(value, names[i]))
			return i;
	return 0;
}

/* The known members of a record, before its kind determines which of them apply. */
struct parsed_members {
	uint64_t present_mask;
	struct span values[MEMBER_COUNT];
	struct span body_bytes, body_digest, body_masked;
};

/*
 * Consumes the next key and its colon. Returns the key's index in `members`, searching from
 * `index`; MEMBER_COUNT if it is not found; or -1 at the end of the object.
 */
static inline int
parse_next_member(struct scanner *scanner, int index)
{
	const char *label = scanner->cursor + !scanner->at_first_item;
	struct span name;

	if (scanner->end - scanner->cursor > LABEL_BYTES &&
	    (scanner->at_first_item || *scanner->cursor == ',')) {
		simd_i8x16 text = simd_load(label);

		for (int i = index; i < MEMBER_COUNT; i++) {
			if (find_lowest_bit(~simd_to_mask(text == simd_load(members[i].label))) <
			    members[i].label_len)
				continue;
			scanner->cursor = label + members[i].label_len;
			scanner->at_first_item = false;
			return i;
		}
	}
	if (!scanner_next_member(scanner, &name))
		return -1;
	while (index < MEMBER_COUNT &&
	       !bytes_equal(name.raw,
	                    (struct bytes){members[index].label, members[index].label_len - 1u}))
		index++;
	return index;
}

/* Returns true if `value` is certainly canonical. A false negative only costs canonicalization. */
static inline bool
is_trivially_canonical(struct span value)
{
	if (value.type == SPAN_STRING) {
		if (!value.escaped)
			return true;
		return !bytes_contains(value.raw, BYTES("\\u")) &&
		       !bytes_contains(value.raw, BYTES("\\/"));
	}
	if (value.type == SPAN_NUMBER) {
		uint64_t ignored;

		return bytes_parse_uint(value.raw, NUMBER_MAX_SAFE, &ignored);
	}
	return bytes_equal_string(value.raw, "[]") ||
	       bytes_equal_string(value.raw, "[\"TOOL_RESULT_MISSING\"]");
}

static bool
scan_body(struct scanner *scanner, bool is_canonical, struct parsed_members *parsed)
{
	struct span name, value;
	struct span *next_field = &parsed->body_bytes, *field;

	if (!scanner_enter(scanner))
		return false;
	while (scanner_next_member(scanner, &name) && scanner_read_value(scanner, &value)) {
		field = bytes_equal_string(name.raw, "\"bytes\"")    ? &parsed->body_bytes
		        : bytes_equal_string(name.raw, "\"digest\"") ? &parsed->body_digest
		        : bytes_equal_string(name.raw, "\"masked\"") ? &parsed->body_masked
		                                                     : nullptr;
		if (!is_canonical &&
		    (!field || field < next_field || !is_trivially_canonical(value)))
			return false;
		if (field) {
			*field = value;
			next_field = field + 1;
		}
	}
	return true;
}

/*
 * Collects the members of the next object in *parsed. Unless `is_canonical`, returns false as soon
 * as the object might not be canonical. `members` is searched only forwards, which detects unsorted
 * and duplicate keys.
 */
static bool
scan_members(struct scanner *scanner, bool is_canonical, struct parsed_members *parsed)
{
	size_t whitespace_count = scanner->whitespace_count;
	struct span ignored;

	parsed->present_mask = 0;
	parsed->body_bytes = parsed->body_digest = parsed->body_masked = NO_SPAN;
	if (!scanner_enter(scanner))
		return false;
	for (int next = 0, index; (index = parse_next_member(scanner, next)) >= 0 &&
	                          scanner->whitespace_count == whitespace_count;) {
		if (index == MEMBER_COUNT) {
			if (!is_canonical || !scanner_read_value(scanner, &ignored))
				return false;
			continue;
		}
		if (index == MEMBER_body && scanner_peek(scanner) == SPAN_OBJECT) {
			parsed->values[index] = NO_SPAN;
			if (!scan_body(scanner, is_canonical, parsed))
				return false;
		} else if (!scanner_read_value(scanner, &parsed->values[index]) ||
		           (!is_canonical && !is_trivially_canonical(parsed->values[index]))) {
			return false;
		}
		parsed->present_mask |= BIT(index);
		next = index + 1;
	}
	return scanner->error == SCAN_OK && scanner->whitespace_count == whitespace_count;
}

static bool
parse_number(struct span value, uint64_t max, uint64_t *out)
{
	return value.type == SPAN_NUMBER && bytes_parse_uint(value.raw, max, out);
}

/* `value` needs no unescaping, because the canonical form never escapes a hex digit. */
static bool
parse_hex(struct span value, size_t len, struct bytes *out)
{
	if (value.type != SPAN_STRING)
		return false;
	*out = span_strip_quotes(value);
	return hex_is_valid(*out, len);
}

static bool
contains_only_strings(struct span container, enum span_type type)
{
	struct span name, item;

	if (container.type != type || container.raw.len == 2)
		return container.type == type;
	struct scanner items = span_iterate(container);

	while (span_next_member(&items, &name, &item) || span_next_element(&items, &item))
		if (item.type != SPAN_STRING)
			return false;
	return true;
}

static bool
parse_body(const struct parsed_members *parsed, struct record *out)
{
	return parse_hex(parsed->body_digest, DIGEST_HEX_LEN, &out->body_digest) &&
	       parse_number(parsed->body_bytes, MESSAGE_MAX_BYTES, &out->body_bytes) &&
	       (parsed->body_masked.type == SPAN_ABSENT ||
	        parse_number(parsed->body_masked, NUMBER_MAX_SAFE, &out->body_masked));
}

static inline bool
parse_member(const struct parsed_members *parsed, size_t index, struct arena *arena,
             struct record *out)
{
	struct span value = parsed->values[index];
	void *field = (char *)out + members[index].offset;
	struct bytes *text = field;

	switch ((enum member_type)members[index].type) {
	case TYPE_TEXT:
		*text = span_decode_string(value, arena);
		return text->ptr != nullptr;
	case TYPE_NAME:
		*text = span_decode_string(value, arena);
		return text->ptr && text->len <= NAME_MAX_BYTES;
	case TYPE_ID:
		return parse_hex(value, ID_HEX_LEN, text);
	case TYPE_DIGEST:
		return parse_hex(value, DIGEST_HEX_LEN, text);
	case TYPE_NUMBER:
		((struct record_number *)field)->is_present = true;
		return parse_number(value, NUMBER_MAX_SAFE,
		                    &((struct record_number *)field)->value);
	case TYPE_SIDE:
		*text = span_decode_string(value, arena);
		return bytes_equal_string(*text, "client") || bytes_equal_string(*text, "server");
	case TYPE_GAPS:
		*text = value.raw;
		return contains_only_strings(value, SPAN_ARRAY);
	case TYPE_HEADS:
		*text = value.raw;
		return heads_read_array(nullptr, value.raw);
	case TYPE_LABELS:
		*text = value.raw;
		return contains_only_strings(value, SPAN_OBJECT);
	case TYPE_BODY:
		return parse_body(parsed, out);
	case TYPE_FORMAT:
		return span_equals_string(value, FORMAT_NAME);
	case TYPE_KIND:
		return value.type == SPAN_STRING;
	case TYPE_OPERATION:
		out->operation = find_name_index(value, operation_names, COUNT_OF(operation_names));
		return out->operation != OPERATION_NONE;
	case TYPE_SEQ:
		return parse_number(value, NUMBER_MAX_SAFE, &out->seq);
	case TYPE_TIME:
		out->time = span_decode_string(value, arena);
		return timestamp_parse_record(out->time, &out->time_us);
	}
	return false;
}

static bool
check_member_constraints(const struct record *record, struct error *err)
{
	if ((record->seq == 0) != (record->kind == KIND_OPEN))
		return FAIL(err, "the record's \"kind\" must be open exactly when \"seq\" is 0");
	if ((record->seq == 0) != !record->prev.ptr)
		return FAIL(err, "the record must lack \"prev\" exactly when \"seq\" is 0");
	if (record->kind == KIND_OPEN && (record->number.value == 0) != !record->after.ptr)
		return FAIL(err, "the record must lack \"after\" exactly when \"number\" is 0");
	if (record->kind == KIND_OUTCOME &&
	    (record->operation == OPERATION_SUCCEEDED) != !record->reason.ptr)
		return FAIL(
		    err, "the record must lack \"reason\" exactly when \"operation\" is succeeded");
	return true;
}

static bool
parse_members(const struct parsed_members *parsed, struct arena *arena, struct record *out,
              struct error *err)
{
	*out = (struct record){};
	if (parsed->present_mask & BIT(MEMBER_kind))
		out->kind = find_name_index(parsed->values[MEMBER_kind], kind_names, KIND_COUNT);
	unsigned kind = 1u << out->kind;

	/* Unrolling lets the compiler specialize parse_member() for each member's type. */
#pragma GCC unroll 64
	for (size_t i = 0; i < MEMBER_COUNT; i++) {
		const struct member_descriptor *member = &members[i];

		if (!(parsed->present_mask & BIT(i))) {
			if (member->required_in & kind)
				return FAIL(err, "the record has no %.*s", NAME_ARG(member));
		} else if ((member->allowed_in & kind) && !parse_member(parsed, i, arena, out)) {
			return FAIL(err, "the record's %.*s is not %s", NAME_ARG(member),
			            type_descriptions[member->type]);
		}
	}
	return check_member_constraints(out, err);
}

/* Bounds the text before canonicalization. Indenting a valid record adds far less than this. */
constexpr size_t RECORD_MAX_RAW_BYTES = 32 * RECORD_MAX_BYTES;

static bool
fail_too_large(struct error *err)
{
	return FAIL(err, "the record exceeds the size limit of 64 KiB");
}

/* Slow path for a record that was re-indented or reordered, or is not trivially canonical. */
static bool
canonicalize_record(struct scanner *scanner, struct arena *arena, struct bytes *out,
                    struct error *err)
{
	struct scanner start = *scanner;
	[[gnu::cleanup(buffer_free)]] struct buffer text = {};
	struct span ignored;
	bool is_bounded = (size_t)(scanner->end - scanner->cursor) > RECORD_MAX_RAW_BYTES;

	/* Limit the input, so that an oversized record is rejected without being copied. */
	if (is_bounded)
		scanner->end = scanner->cursor + RECORD_MAX_RAW_BYTES;
	buffer_reserve(&text, 2 * KIB);
	const char *error = canonical_append_value(&text, scanner, NUMBERS_SAFE_UINT);

	if (!error && text.len <= RECORD_MAX_BYTES)
		*out = arena_copy_bytes(arena, buffer_get_bytes(&text));
	if (is_bounded && scanner->error == SCAN_TRUNCATED) {
		*scanner = start;
		scanner_read_value(scanner, &ignored);
		return fail_too_large(err);
	}
	if (scanner->error == SCAN_OK)
		scanner->end = start.end;
	if (error)
		return FAIL(err, "in the record, %s", error);
	return out->ptr || fail_too_large(err);
}

bool
record_read(struct scanner *scanner, struct arena *arena, struct record *out,
            struct bytes *signed_bytes, struct error *err)
{
	struct parsed_members parsed;

	*signed_bytes = NO_BYTES;
	if (scanner_peek(scanner) != SPAN_OBJECT) {
		scanner_read_value(scanner, &parsed.values[0]);
		return FAIL(err, "\"record\" is not an object");
	}
	struct scanner start = *scanner;

	if (scan_members(scanner, false, &parsed)) {
		*signed_bytes = bytes_from_range(start.cursor, scanner->cursor);
		if (signed_bytes->len > RECORD_MAX_BYTES)
			return fail_too_large(err);
	} else {
		*scanner = start;
		if (!canonicalize_record(scanner, arena, signed_bytes, err))
			return false;
		struct scanner canonical = scanner_create(*signed_bytes);

		if (!scan_members(&canonical, true, &parsed))
			return FAIL(err, "the record's canonical form cannot be parsed");
	}
	return parse_members(&parsed, arena, out, err);
}

static void
write_body(struct buffer *out, const struct record *record)
{
	buffer_append_string(out, "{\"bytes\":");
	buffer_append_uint(out, record->body_bytes);
	buffer_append_string(out, ",\"digest\":");
	canonical_append_string(out, record->body_digest);
	if (record->body_masked > 0) {
		buffer_append_string(out, ",\"masked\":");
		buffer_append_uint(out, record->body_masked);
	}
	buffer_append_char(out, '}');
}

/* Appends the value of `member` to `out`. Returns false if `record` has no value for it. */
static bool
write_value(struct buffer *out, const struct member_descriptor *member, const struct record *record)
{
	const void *field = (const char *)record + member->offset;
	const struct bytes *text = field;
	const struct record_number *number = field;

	switch ((enum member_type)member->type) {
	case TYPE_NUMBER:
		buffer_append_uint(out, number->value);
		return number->is_present;
	case TYPE_GAPS:
	case TYPE_HEADS:
	case TYPE_LABELS:
		buffer_append(out, *text);
		return text->ptr != nullptr;
	case TYPE_BODY:
		write_body(out, record);
		return record->body_digest.ptr != nullptr;
	case TYPE_FORMAT:
		canonical_append_string(out, BYTES(FORMAT_NAME));
		return true;
	case TYPE_KIND:
		canonical_append_string(out,
		                        bytes_from_string(record_kind_to_string(record->kind)));
		return true;
	case TYPE_OPERATION:
		canonical_append_string(out,
		                        bytes_from_string(operation_to_string(record->operation)));
		return true;
	case TYPE_SEQ:
		buffer_append_uint(out, record->seq);
		return true;
	case TYPE_TIME: {
		struct timestamp_text time = timestamp_format(record->time_us);

		canonical_append_string(out, bytes_from_string(time.text));
		return true;
	}
	default:
		canonical_append_string(out, *text);
		return text->ptr != nullptr;
	}
}

void
record_write(struct buffer *out, const struct record *record)
{
	buffer_append_char(out, '{');
	for (const struct member_descriptor *member = members; member < members + MEMBER_COUNT;
	     member++) {
		size_t previous_len = out->len;

		if (!(member->allowed_in & (1u << record->kind)))
			continue;
		buffer_append(out, (struct bytes){member->label, member->label_len});
		if (write_value(out, member, record))
			buffer_append_char(out, ',');
		else
			out->len = previous_len;
	}
	out->ptr[out->len - 1] = '}';
}
