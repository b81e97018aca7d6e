#include "verify/rules/checked_entry.h"

#include "formats/mcp/contract.h"
#include "formats/mcp/message.h"

static void
check_content_claims(struct checked_entry *checked)
{
	const struct record *record = &checked->entry.record;
	struct bytes content = checked->entry.content;

	if (record->kind == KIND_CALL) {
		struct message request;

		message_read(content, &request);
		checked->content_contradicts =
		    !message_is_tool_call(&request, record->tool, record->rpc_id);
	} else if (record->kind == KIND_OUTCOME) {
		reply_read(content, record->task, &checked->reply);
		checked->has_reply = true;
	} else if (record->kind == KIND_CONTRACT && record->body_masked == 0) {
		struct digest actual = contract_compute_digest(content);

		checked->content_contradicts =
		    !bytes_equal(digest_get_hex(&actual), record->contract);
	}
}

void
checked_entry_check_content(struct checked_entry *checked)
{
	const struct entry *entry = &checked->entry;

	checked->hash = entry_compute_hash(entry);
	checked->witnessed_us = NOT_WITNESSED_US;
	checked->integrity = NOT_INTACT;
	checked->trust_status = KEY_UNKNOWN;
	checked->is_withheld = entry_is_withheld(entry);
	checked->content_differs = checked->content_contradicts = checked->has_reply = false;
	checked->user_data = 0;
	if (!entry->content.ptr)
		return;
	struct digest actual = entry_compute_content_digest(entry);

	checked->content_differs = entry->content.len != entry->record.body_bytes ||
	                           !bytes_equal(digest_get_hex(&actual), entry->record.body_digest);
	if (!checked->content_differs)
		check_content_claims(checked);
}

bool
checked_entry_links_to(const struct checked_entry *checked, const struct checked_entry *previous)
{
	const struct record *record = &checked->entry.record,
	                    *previous_record = &previous->entry.record;

	return record->seq == previous_record->seq + 1 &&
	       bytes_equal(record->prev, digest_get_hex(&previous->hash)) &&
	       bytes_equal(record->log, previous_record->log) &&
	       bytes_equal(record->key, previous_record->key);
}

unsigned
checked_entry_get_problems(const struct checked_entry *checked)
{
	return (checked->integrity != INTACT ? PROBLEM(SIGNATURE_INVALID) : 0) |
	       (checked->content_differs ? PROBLEM(CONTENT_MISMATCH) : 0) |
	       (checked->content_contradicts ? PROBLEM(CLAIM_CONTRADICTED) : 0);
}

bool
checked_entry_is_verified(const struct checked_entry *checked)
{
	return checked_entry_get_problems(checked) == 0 && checked->trust_status == KEY_TRUSTED;
}

void
checked_entry_copy(struct checked_entry *copy, const struct checked_entry *original,
                   bool with_content, struct arena *arena)
{
	*copy = *original;
	entry_copy(&copy->entry, &original->entry, with_content, arena);
	if (original->has_reply)
		copy->reply.id.raw = arena_copy_bytes(arena, original->reply.id.raw);
}
