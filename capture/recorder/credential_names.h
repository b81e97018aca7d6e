/* Classifies the names of JSON members, variables, options, headers and assignments. */
#ifndef CAPTURE_RECORDER_CREDENTIAL_NAMES_H
#define CAPTURE_RECORDER_CREDENTIAL_NAMES_H

#include "formats/base/bytes.h"

/* Maximum length of a credential name. It also bounds each backward scan for a name. */
constexpr size_t CREDENTIAL_NAME_MAX_BYTES = 96;

/* What a name implies about its value, in ascending order of certainty. */
enum credential_kind {
	CREDENTIAL_NONE,
	CREDENTIAL_GENERIC,   /* key, routing_key: a credential only in a server's settings */
	CREDENTIAL_AMBIGUOUS, /* token, STRIPE_KEY: a credential if the value is random */
	CREDENTIAL_HEADER,    /* Authorization, Cookie */
	CREDENTIAL_SECRET,    /* api_key, client_secret */
	CREDENTIAL_PASSWORD,  /* password, DB_PASS: the value can be a word or a phrase */
};

/* Splits `name` at punctuation, digits and case changes, and classifies it by its last words. */
enum credential_kind credential_classify_name(struct bytes name);
/* Returns true if `word`, in any letter case, is in `list`, which has the form " a b c ". */
bool credential_is_word_in(struct bytes word, const char *list);

#endif
