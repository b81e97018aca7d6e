#include "formats/schema/pattern.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include "formats/base/memory.h"
#include "formats/base/utf8.h"
#include "formats/schema/ecma_regex.h"

/* Close to the largest pattern that PCRE2 can compile. */
constexpr size_t PATTERN_MAX_BYTES = 8 * KIB;
/* Backtracking memory: sufficient for the usual base64 pattern on a 1 MB string. */
constexpr uint32_t MATCH_HEAP_MAX_KIB = 64 * 1024;
/* A fallback limit: the step budget is normally exhausted first. */
constexpr uint32_t MATCH_LIMIT = 100000000;
/* The work of one step inside a repeat: characters scanned, or class items compared. */
constexpr size_t CHARACTERS_PER_STEP = 4;
constexpr size_t CLASS_ITEMS_PER_STEP = 8;
/* The fixed cost of starting a match. */
constexpr size_t MATCH_SETUP_STEPS = 8;

struct schema_pattern {
	pcre2_code *code;
	size_t max_repeat_count, class_weight;
};

struct pattern_matcher {
	pcre2_match_data *data;
	pcre2_match_context *context;
	const struct schema_pattern *pattern;
	struct step_budget *budget;
	size_t position;
};

static pcre2_code *
compile_translated(struct bytes text, struct error *err)
{
	PCRE2_UCHAR message[128];
	PCRE2_SIZE offset;
	int error;
	/*
	 * Without auto-possessification, the next callout observes the text that a repeat scanned.
	 */
	pcre2_code *code = pcre2_compile((PCRE2_SPTR)text.ptr, text.len,
	                                 PCRE2_UTF | PCRE2_AUTO_CALLOUT | PCRE2_NO_AUTO_POSSESS,
	                                 &error, &offset, nullptr);

	if (!code) {
		pcre2_get_error_message(error, message, sizeof(message));
		error_set(err, "the pattern cannot be compiled: %s", (const char *)message);
	}
	return code;
}

struct schema_pattern *
pattern_compile(struct bytes source, struct error *err)
{
	struct ecma_regex regex = {};
	pcre2_code *code = nullptr;
	const char *error = source.len > PATTERN_MAX_BYTES ? "more than 8 KiB"
	                                                   : ecma_regex_translate(source, &regex);

	if (error)
		error_set(err, "the pattern has %s", error);
	else
		code = compile_translated(buffer_get_bytes(&regex.pcre), err);
	buffer_free(&regex.pcre);
	if (!code)
		return nullptr;
	struct schema_pattern *pattern = memory_calloc(sizeof(*pattern));

	*pattern = (struct schema_pattern){code, regex.max_repeat_count,
	                                   1 + regex.max_class_size / CLASS_ITEMS_PER_STEP};
	return pattern;
}

size_t
pattern_get_size(const struct schema_pattern *pattern)
{
	size_t size = 0;

	pcre2_pattern_info(pattern->code, PCRE2_INFO_SIZE, &size);
	return size;
}

void
pattern_free(struct schema_pattern *pattern)
{
	if (pattern)
		pcre2_code_free(pattern->code);
	free(pattern);
}

/*
 * Consumes budget before each item of the pattern. PCRE2's match limit resets at every start
 * position and counts an entire repeat as one, so it alone allows quadratic time. A counted repeat
 * that fails does not advance the position, so its cost is consumed in advance.
 */
static int
on_match_callout(pcre2_callout_block *block, void *context)
{
	struct pattern_matcher *matcher = context;
	size_t position = block->current_position;
	size_t distance = position > matcher->position ? position - matcher->position
	                                               : matcher->position - position;
	size_t remaining_len = block->subject_length - position,
	       repeat_count = matcher->pattern->max_repeat_count;
	size_t character_count =
	    distance + (repeat_count < remaining_len ? repeat_count : remaining_len);

	matcher->position = position;
	return budget_consume(matcher->budget, (1 + character_count / CHARACTERS_PER_STEP) *
	                                           matcher->pattern->class_weight)
	           ? 0
	           : PCRE2_ERROR_CALLOUT;
}

static struct pattern_matcher *
create_matcher(void)
{
	struct pattern_matcher *matcher = memory_calloc(sizeof(*matcher));

	matcher->data = pcre2_match_data_create(1, nullptr);
	matcher->context = pcre2_match_context_create(nullptr);
	if (!matcher->data || !matcher->context)
		memory_exit_exhausted();
	pcre2_set_heap_limit(matcher->context, MATCH_HEAP_MAX_KIB);
	pcre2_set_match_limit(matcher->context, MATCH_LIMIT);
	pcre2_set_callout(matcher->context, on_match_callout, matcher);
	return matcher;
}

enum pattern_result
pattern_search(const struct schema_pattern *pattern, struct bytes subject,
               struct pattern_matcher **cached_matcher, struct step_budget *budget)
{
	if (!budget_consume(budget, MATCH_SETUP_STEPS + subject.len / CHARACTERS_PER_STEP))
		return PATTERN_LIMIT_EXCEEDED;
	if (!utf8_is_valid(subject))
		return PATTERN_INVALID_UTF8;
	if (!*cached_matcher)
		*cached_matcher = create_matcher();
	struct pattern_matcher *matcher = *cached_matcher;

	matcher->pattern = pattern;
	matcher->budget = budget;
	matcher->position = 0;
	int result = pcre2_match(pattern->code, (PCRE2_SPTR)subject.ptr, subject.len, 0,
	                         PCRE2_NO_UTF_CHECK, matcher->data, matcher->context);

	if (result >= 0)
		return PATTERN_MATCH;
	return result == PCRE2_ERROR_NOMATCH ? PATTERN_NO_MATCH : PATTERN_LIMIT_EXCEEDED;
}

void
pattern_matcher_free(struct pattern_matcher *matcher)
{
	if (!matcher)
		return;
	pcre2_match_data_free(matcher->data);
	pcre2_match_context_free(matcher->context);
	free(matcher);
}
