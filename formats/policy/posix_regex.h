/* Translates the regular expressions of policies and --regex (docs/policy.md) to PCRE2 syntax. */
#ifndef FORMATS_POLICY_POSIX_REGEX_H
#define FORMATS_POLICY_POSIX_REGEX_H

#include "formats/base/buffer.h"
#include "formats/base/error.h"

/* The highest callout number in a translation. */
constexpr unsigned POSIX_REGEX_CALLOUT_MAX = 16;

struct posix_regex_options {
	bool ignore_case; /* the caller converts each subject to upper case */
	bool is_ascii;    /* every subject is ASCII, so PCRE2's own, faster classes are correct */
	bool is_dfa;      /* for one anchored pass of pcre2_dfa_match() */
};

/*
 * Appends to `out` a pattern for PCRE2_UTF | PCRE2_DOTALL that matches the same subjects as the
 * POSIX extended regular expression `source`, though not always the same substring.
 *
 * Unless options.is_dfa is set, the pattern has callouts wherever matching can backtrack. A callout
 * with a non-zero number is unique, is in no repeated group, and precedes an unbounded repeat of
 * one character; the next callout is at the end of the run of such characters.
 */
[[nodiscard]] bool posix_regex_translate(struct buffer *out, struct bytes source,
                                         struct posix_regex_options options, struct error *err);

#endif
