#include "formats/json/canonical.h"

#include <math.h>

#include "formats/base/simd.h"
#include "formats/base/utf8.h"
#include "formats/json/number.h"

/* Enough for the members of a record, so that canonicalizing a record does not allocate. */
constexpr int INLINE_MEMBERS = 32;

/* An object member's position in the output buffer, excluding its comma. */
struct written_member {
	struct span name;
	size_t offset, len;
};

struct canonicalizer {
	struct buffer *out;
	struct scanner *scanner;
	enum canonical_number_mode number_mode;
	const char *error;
	/* A stack of the members of all open objects, with the innermost object's on top. */
	struct written_member *members;
	size_t member_count, member_capacity;
	struct written_member inline_members[INLINE_MEMBERS];
};

static inline char *
write_escape(char *dest, char c)
{
	static const char letters[128] = {['"'] = '"',  ['\\'] = '\\', ['\b'] = 'b', ['\f'] = 'f',
	                                  ['\n'] = 'n', ['\r'] = 'r',  ['\t'] = 't'};

	*dest++ = '\\';
	if (letters[(int)c]) {
		*dest++ = letters[(int)c];
		return dest;
	}
	memcpy(dest, "u00", 3);
	dest[3] = (char)('0' + (c >> 4));
	dest[4] = "0123456789abcdef"[c & 15];
	return dest + 5;
}

/* Strings are escaped in chunks, to bound the worst-case reservation of 6 bytes per input byte. */
constexpr size_t CHUNK_BYTES = 4 * KIB;

static void
append_escaped_chunk(struct buffer *out, const char *cursor, const char *end)
{
	char *dest = buffer_reserve(out, 6 * (size_t)(end - cursor) + SIMD_LANES);

	/* Each memcpy() reads a full vector from any lane, so two vectors must be readable. */
	for (; end - cursor >= 2 * SIMD_LANES; cursor += SIMD_LANES) {
		simd_i8x16 vector = simd_load(cursor);
		uint64_t special_mask =
		    simd_to_mask((vector == '"') | (vector == '\\') | ((vector & ~31) == 0));
		size_t copied = 0;

		for (; special_mask != 0; special_mask &= special_mask - 1) {
			memcpy(dest, cursor + copied, SIMD_LANES);
			dest = write_escape(dest + (find_lowest_bit(special_mask) - copied),
			                    cursor[find_lowest_bit(special_mask)]);
			copied = find_lowest_bit(special_mask) + 1;
		}
		memcpy(dest, cursor + copied, SIMD_LANES);
		dest += SIMD_LANES - copied;
	}
	for (; cursor < end; cursor++) {
		if (*cursor == '"' || *cursor == '\\' || (uint8_t)*cursor < ' ')
			dest = write_escape(dest, *cursor);
		else
			*dest++ = *cursor;
	}
	out->len = (size_t)(dest - out->ptr);
}

void
canonical_append_string(struct buffer *out, struct bytes text)
{
	buffer_append_char(out, '"');
	for (size_t len; text.len > 0; text = bytes_skip(text, len)) {
		len = text.len < CHUNK_BYTES ? text.len : CHUNK_BYTES;
		append_escaped_chunk(out, text.ptr, text.ptr + len);
	}
	buffer_append_char(out, '"');
}

static void
append_string(struct canonicalizer *state, struct span string)
{
	if (!string.escaped) {
		buffer_append(state->out, string.raw);
		return;
	}
	[[gnu::cleanup(buffer_free)]] struct buffer text = {};

	span_append_decoded(&text, string);
	canonical_append_string(state->out, (struct bytes){text.ptr, text.len});
}

static bool
is_integer_token(struct bytes token)
{
	for (size_t i = 0; i < token.len; i++)
		if (token.ptr[i] == '.' || (token.ptr[i] | 0x20) == 'e')
			return false;
	return true;
}

static void
append_number(struct canonicalizer *state, struct bytes token)
{
	bool is_negative = token.ptr[0] == '-';
	uint64_t magnitude;
	bool is_exact =
	    bytes_parse_uint(bytes_skip(token, is_negative), NUMBER_MAX_SAFE + 1, &magnitude);

	if (state->number_mode == NUMBERS_SAFE_UINT &&
	    (!is_exact || is_negative || magnitude > NUMBER_MAX_SAFE)) {
		state->error = "a number is not plain digits, or exceeds 2^53-1";
	} else if (is_exact) {
		buffer_append(state->out, magnitude == 0 ? BYTES("0") : token);
	} else if (state->number_mode == NUMBERS_EXACT && is_integer_token(token)) {
		state->error = "an integer exceeds 2^53 in magnitude";
	} else {
		double value = number_to_double(token);

		if (isinf(value))
			state->error = "a number overflows a double";
		else
			number_append_double(state->out, value);
	}
}

static void
push_member(struct canonicalizer *state, struct written_member member)
{
	if (state->member_count == state->member_capacity) {
		bool was_inline = state->members == state->inline_members;

		state->members =
		    memory_grow_array(was_inline ? nullptr : state->members, state->member_count,
		                      &state->member_capacity, sizeof(member));
		if (was_inline)
			memcpy(state->members, state->inline_members,
			       sizeof(state->inline_members));
	}
	state->members[state->member_count++] = member;
}

static int
compare_members(const void *a, const void *b)
{
	struct span left = ((const struct written_member *)a)->name,
	            right = ((const struct written_member *)b)->name;
	char left_char = left.raw.ptr[1], right_char = right.raw.ptr[1];

	if (left_char != right_char && left_char >= 'a' && left_char <= 'z' && right_char >= 'a' &&
	    right_char <= 'z')
		return left_char - right_char;
	return span_compare(left, right);
}

static void
sort_members(struct written_member *members, size_t count)
{
	if (count > INLINE_MEMBERS) {
		qsort(members, count, sizeof(*members), compare_members);
		return;
	}
	/* Insertion sort: qsort() would dominate the time to canonicalize a record. */
	for (size_t i = 1; i < count; i++) {
		struct written_member current = members[i];
		size_t index = i;

		for (; index > 0 && compare_members(&members[index - 1], &current) > 0; index--)
			members[index] = members[index - 1];
		members[index] = current;
	}
}

/* Sorts the last `count` members of the output, using its spare capacity as scratch space. */
static void
reorder_members(struct canonicalizer *state, struct written_member *members, size_t count)
{
	size_t start = members[0].offset, len = state->out->len - start;
	char *sorted = buffer_reserve(state->out, len + 1), *dest = sorted;

	sort_members(members, count);
	for (size_t i = 0; i < count; i++) {
		if (i > 0 && compare_members(&members[i - 1], &members[i]) == 0)
			state->error = "an object has a duplicate key";
		dest = (char *)memcpy(dest, state->out->ptr + members[i].offset, members[i].len) +
		       members[i].len;
		*dest++ = ',';
	}
	memcpy(state->out->ptr + start, sorted, len);
}

static void append_value(struct canonicalizer *state);

static void
append_object(struct canonicalizer *state)
{
	size_t first_index = state->member_count;
	bool is_sorted = true;
	struct written_member member;

	buffer_append_char(state->out, '{');
	while (scanner_next_member(state->scanner, &member.name)) {
		if (state->member_count > first_index) {
			buffer_append_char(state->out, ',');
			is_sorted =
			    is_sorted &&
			    compare_members(&state->members[state->member_count - 1], &member) < 0;
		}
		member.offset = state->out->len;
		append_string(state, member.name);
		buffer_append_char(state->out, ':');
		append_value(state);
		member.len = state->out->len - member.offset;
		push_member(state, member);
	}
	if (!is_sorted)
		reorder_members(state, state->members + first_index,
		                state->member_count - first_index);
	state->member_count = first_index;
	buffer_append_char(state->out, '}');
}

static void
append_array(struct canonicalizer *state)
{
	buffer_append_char(state->out, '[');
	for (bool is_first = true; scanner_next_element(state->scanner); is_first = false) {
		if (!is_first)
			buffer_append_char(state->out, ',');
		append_value(state);
	}
	buffer_append_char(state->out, ']');
}

static void
append_value(struct canonicalizer *state)
{
	enum span_type type = scanner_peek(state->scanner);
	struct span value;

	if (type == SPAN_OBJECT || type == SPAN_ARRAY) {
		if (scanner_enter(state->scanner))
			(type == SPAN_OBJECT ? append_object : append_array)(state);
	} else if (!scanner_read_value(state->scanner, &value)) {
		return;
	} else if (type == SPAN_STRING) {
		append_string(state, value);
	} else if (type == SPAN_NUMBER) {
		append_number(state, value.raw);
	} else {
		buffer_append(state->out, value.raw);
	}
}

const char *
canonical_append_value(struct buffer *out, struct scanner *scanner,
                       enum canonical_number_mode number_mode)
{
	struct canonicalizer state; /* not zeroed, because inline_members is large */
	bool saw_lone_surrogate_before = scanner->saw_lone_surrogate;

	state.out = out;
	state.scanner = scanner;
	state.number_mode = number_mode;
	state.error = nullptr;
	state.members = state.inline_members;
	state.member_count = 0;
	state.member_capacity = INLINE_MEMBERS;
	scanner->saw_lone_surrogate = false;
	append_value(&state);
	if (state.members != state.inline_members)
		free(state.members);
	if (scanner->saw_lone_surrogate)
		state.error = "a string has a lone surrogate";
	scanner->saw_lone_surrogate |= saw_lone_surrogate_before;
	return scanner->error != SCAN_OK ? scanner_describe_error(scanner->error) : state.error;
}
