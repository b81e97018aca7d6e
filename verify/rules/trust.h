/* Decides whether the trust files trust a public key at a given time. */
#ifndef VERIFY_RULES_TRUST_H
#define VERIFY_RULES_TRUST_H

#include "formats/keys/trust_file.h"

/* Zero is an untrusted status, so that a missing assignment cannot pass. */
enum trust_status {
	KEY_UNKNOWN,
	KEY_REVOKED,
	KEY_OUTSIDE_VALIDITY,
	KEY_TRUSTED,
};

/* All trust file entries for one public key. Borrows from the trust store. */
struct key_entries {
	const struct trusted_key *items;
	size_t count;
};

/* Sorts `trust` for trust_find_key(). Call it once, after loading all trust files. */
void trust_sort_keys(struct trust_store *trust);
/* Returns the entries for `key_hex`, which must be the validated `key` member of a record. */
struct key_entries trust_find_key(const struct trust_store *trust, struct bytes key_hex);
enum trust_status key_entries_get_status(struct key_entries entries, int64_t time_us);
/* Returns the key's name, or nullptr if none of `entries` has one. */
const char *key_entries_get_name(struct key_entries entries);
/* Returns the text that completes "signed with a key that ..." for `trust_status`. */
const char *trust_status_get_description(enum trust_status trust_status);

#endif
