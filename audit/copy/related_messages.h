/*
 * Finds the `message` entries that may repeat the content of a withheld call. An ambiguous message
 * is withheld, because a leak costs more than excess redaction.
 */
#ifndef AUDIT_COPY_RELATED_MESSAGES_H
#define AUDIT_COPY_RELATED_MESSAGES_H

#include "audit/copy/request_table.h"
#include "formats/base/map.h"
#include "verify/rules/receipt.h"

/* Identifies an entry. `log` is the 0-based index of its log in input order. */
struct entry_position {
	uint32_t log, seq;
};

/* Withholds the already written entry at `position` and, if it is a call, its outcome. */
typedef void withhold_fn(struct entry_position position, void *context);

struct request_list {
	struct request_slot *items;
	size_t count, capacity;
};

/* The state of a log that other logs can still affect. Logs arrive in any order, as in a tar. */
struct related_log {
	char store[ID_HEX_LEN];
	uint64_t number;
	uint32_t index;
	struct map servers;
	struct request_list unanswered;
};

struct related_messages {
	withhold_fn *withhold;
	void *context;
	struct related_log log;
	struct request_table requests;       /* of `log`, by server, session, direction and id */
	struct request_table withheld_texts; /* which a resumed stream may send again */
	struct {
		struct related_log *items;
		size_t count, capacity;
	} ended_logs;
	struct buffer key;
};

struct related_messages related_messages_init(withhold_fn *withhold, void *context);
/* Must be called with the `record` of every entry of a log. */
void related_messages_add_entry(struct related_messages *related, const struct record *record);
/*
 * Adds `message`, and returns true if it must be withheld now: because `matches` is true, or
 * because it is related. If a reply matches, its request is withheld too.
 */
bool related_messages_add_message(struct related_messages *related, const struct entry *message,
                                  bool matches);
/*
 * Adds `receipt`, which must have a call. If `is_withheld`, also withholds the messages recorded
 * while the call was in flight.
 */
void related_messages_add_receipt(struct related_messages *related, const struct receipt *receipt,
                                  bool is_withheld);
/* Ends the current log. Returns true if another log can still cause its entries to be withheld. */
bool related_messages_end_log(struct related_messages *related);
/* Withholds the related messages across the logs of each store, and frees `related`. */
void related_messages_finish(struct related_messages *related);

#endif
