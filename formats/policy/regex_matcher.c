/*
 * A search runs on the JIT, which is fastest but backtracks. If that exhausts its step budget, the
 * search runs again as one pass of pcre2_dfa_match(), whose number of states is limited instead.
 */
#include "formats/policy/regex_matcher.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <math.h>
#include <pcre2.h>

#include "formats/base/memory.h"
#include "formats/base/unicode.h"
#include "formats/base/utf8.h"
#include "formats/policy/posix_regex.h"

/* A step is one scanned byte. The budget is about the cost of the DFA pass that it can save. */
constexpr int64_t BUDGET_MIN_STEPS = 20000;
constexpr int64_t BUDGET_STEPS_PER_BYTE = 64;
constexpr int64_t CALLOUT_STEPS = 12;
/* The DFA compares each pair of states at each character. This is a few seconds at worst. */
constexpr double DFA_STATE_PAIRS_MAX = 1e10;
constexpr size_t DFA_MIN_STATES = 256;
constexpr size_t DFA_MAX_STATES = 8192;
/* pcre2_dfa_match() keeps two lists of states, with three ints for each state. */
constexpr size_t DFA_INTS_PER_STATE = 6;
/* Backtracking memory, on a system without the JIT. */
constexpr uint32_t MATCH_HEAP_MAX_KIB = 16 * 1024;

struct regex_matcher {
	pcre2_code *codes[2][2]; /* indexed by is_dfa, then is_ascii */
	pcre2_match_data *match_data;
	pcre2_match_context *context;
	bool ignore_case;
	struct buffer subject;
	int64_t remaining_steps;
	size_t position;         /* at the previous callout */
	unsigned callout_number; /* of the previous callout */
	/* For each numbered callout, the last run that its repeat scanned; `end` is exclusive. */
	struct {
		size_t start, end;
	} runs[POSIX_REGEX_CALLOUT_MAX + 1];
};

/*
 * PCRE2's own match limit restarts at every start position and counts an entire repeat as one, so
 * it allows quadratic time.
 */
static int
on_callout(pcre2_callout_block *block, void *context)
{
	struct regex_matcher *matcher = context;
	size_t position = block->current_position;
	unsigned number = block->callout_number;

	matcher->remaining_steps -= CALLOUT_STEPS;
	if (position > matcher->position)
		matcher->remaining_steps -= (int64_t)(position - matcher->position);
	matcher->position = position;
	if (matcher->remaining_steps < 0)
		return PCRE2_ERROR_CALLOUT;
	matcher->runs[matcher->callout_number].end = position + 1;
	matcher->callout_number = 0;
	if (number == 0)
		return 0;
	/* If a repeat failed from the start of a run, it fails from every position in that run. */
	if (position >= matcher->runs[number].start && position < matcher->runs[number].end)
		return 1;
	matcher->runs[number].start = position;
	matcher->runs[number].end = position;
	matcher->callout_number = number;
	return 0;
}

static pcre2_code *
compile_code(struct bytes source, struct posix_regex_options options, struct error *err)
{
	[[gnu::cleanup(buffer_free)]] struct buffer translation = {};
	PCRE2_UCHAR message[128];
	PCRE2_SIZE offset;
	int error_code;

	if (!posix_regex_translate(&translation, source, options, err))
		return nullptr;
	pcre2_code *code =
	    pcre2_compile((PCRE2_SPTR)buffer_get_string(&translation), translation.len,
	                  PCRE2_UTF | PCRE2_DOTALL | (options.is_dfa ? PCRE2_NO_AUTO_POSSESS : 0),
	                  &error_code, &offset, nullptr);

	if (!code) {
		pcre2_get_error_message(error_code, message, sizeof(message));
		error_set(err, "%s", (const char *)message);
	}
	return code;
}

struct regex_matcher *
regex_matcher_new(struct bytes source, bool ignore_case, struct error *err)
{
	struct regex_matcher *matcher = memory_calloc(sizeof(*matcher));

	matcher->ignore_case = ignore_case || bytes_starts_with(source, BYTES("(?i)")) ||
	                       bytes_starts_with(source, BYTES("^(?i)"));
	for (unsigned i = 0; i < 4; i++) {
		struct posix_regex_options options = {
		    .ignore_case = matcher->ignore_case, .is_ascii = i & 1, .is_dfa = i & 2};
		pcre2_code *code = compile_code(source, options, err);

		if (!code) {
			error_add_prefix(err, "\"%.*s\" is not a valid regular expression",
			                 BYTES_ARG(source));
			regex_matcher_free(matcher);
			return nullptr;
		}
		/* If this fails, pcre2_match() uses the interpreter. */
		if (!options.is_dfa)
			pcre2_jit_compile(code, PCRE2_JIT_COMPLETE);
		matcher->codes[options.is_dfa][options.is_ascii] = code;
	}
	matcher->match_data = pcre2_match_data_create(1, nullptr);
	matcher->context = pcre2_match_context_create(nullptr);
	if (!matcher->match_data || !matcher->context)
		memory_exit_exhausted();
	pcre2_set_heap_limit(matcher->context, MATCH_HEAP_MAX_KIB);
	pcre2_set_match_limit(matcher->context, UINT32_MAX);
	pcre2_set_callout(matcher->context, on_callout, matcher);
	return matcher;
}

/* Copies `text` to matcher->subject as the translation expects it. Returns true if it is ASCII. */
static bool
prepare_subject(struct regex_matcher *matcher, struct bytes text)
{
	struct buffer *subject = &matcher->subject;
	uint8_t lowercase_count = matcher->ignore_case ? 26 : 0;

	for (subject->len = 0;;) {
		size_t ascii_len = utf8_count_leading_ascii(text);
		char *output = buffer_reserve(subject, ascii_len + 4);
		uint32_t code_point;

		for (size_t i = 0; i < ascii_len; i++) {
			uint8_t byte = (uint8_t)text.ptr[i];

			output[i] = (char)(byte + (byte == 0) -
			                   ((uint8_t)(byte - 'a') < lowercase_count ? 0x20 : 0));
		}
		subject->len += ascii_len;
		if (ascii_len == text.len)
			return subject->len == ascii_len;
		text = bytes_skip(text, ascii_len);
		size_t len = utf8_decode(text, &code_point);

		if (len == 0)
			code_point = UTF8_REPLACEMENT;
		if (matcher->ignore_case)
			code_point = unicode_to_upper(code_point);
		subject->len += utf8_encode(output + ascii_len, code_point);
		text = bytes_skip(text, len > 0 ? len : 1);
	}
}

static int
run_dfa(struct regex_matcher *matcher, const pcre2_code *code)
{
	size_t state_count = (size_t)sqrt(DFA_STATE_PAIRS_MAX / (double)(matcher->subject.len + 1));

	state_count = state_count < DFA_MIN_STATES ? DFA_MIN_STATES : state_count;
	state_count = state_count > DFA_MAX_STATES ? DFA_MAX_STATES : state_count;
	size_t int_count = state_count * DFA_INTS_PER_STATE;
	AUTO_FREE int *workspace = memory_realloc(nullptr, int_count, sizeof(int));

	return pcre2_dfa_match(code, (PCRE2_SPTR)matcher->subject.ptr, matcher->subject.len, 0,
	                       PCRE2_NO_UTF_CHECK | PCRE2_DFA_SHORTEST, matcher->match_data,
	                       matcher->context, workspace, int_count);
}

enum match_result
regex_matcher_search(struct regex_matcher *matcher, struct bytes text)
{
	bool is_ascii = prepare_subject(matcher, text);

	matcher->remaining_steps = BUDGET_MIN_STEPS + BUDGET_STEPS_PER_BYTE * (int64_t)text.len;
	matcher->position = 0;
	matcher->callout_number = 0;
	memset(matcher->runs, 0, sizeof(matcher->runs));
	int result = pcre2_match(matcher->codes[false][is_ascii], (PCRE2_SPTR)matcher->subject.ptr,
	                         matcher->subject.len, 0, PCRE2_NO_UTF_CHECK, matcher->match_data,
	                         matcher->context);

	if (result < 0 && result != PCRE2_ERROR_NOMATCH)
		result = run_dfa(matcher, matcher->codes[true][is_ascii]);
	if (result >= 0)
		return MATCH_FOUND;
	return result == PCRE2_ERROR_NOMATCH ? MATCH_NOT_FOUND : MATCH_LIMIT_EXCEEDED;
}

void
regex_matcher_free(struct regex_matcher *matcher)
{
	if (!matcher)
		return;
	for (unsigned i = 0; i < 4; i++)
		pcre2_code_free(matcher->codes[i / 2][i % 2]);
	pcre2_match_data_free(matcher->match_data);
	pcre2_match_context_free(matcher->context);
	buffer_free(&matcher->subject);
	free(matcher);
}

bool
regex_class_contains(struct bytes name, uint32_t code_point)
{
	AUTO_FREE char *source = memory_printf("[[:%.*s:]]", BYTES_ARG(name));
	struct error err;
	char subject[4];
	pcre2_code *code =
	    compile_code(bytes_from_string(source),
	                 (struct posix_regex_options){.is_ascii = code_point < 0x80}, &err);
	pcre2_match_data *match_data = pcre2_match_data_create(1, nullptr);

	if (!match_data)
		memory_exit_exhausted();
	bool is_member =
	    code && pcre2_match(code, (PCRE2_SPTR)subject, utf8_encode(subject, code_point), 0, 0,
	                        match_data, nullptr) >= 0;

	pcre2_match_data_free(match_data);
	pcre2_code_free(code);
	return is_member;
}
