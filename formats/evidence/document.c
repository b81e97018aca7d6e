#include "formats/evidence/document.h"

bool
document_is_at_start(struct bytes text)
{
	struct scanner scanner = scanner_create(text);
	struct span name;

	return scanner_peek(&scanner) == SPAN_OBJECT && scanner_enter(&scanner) &&
	       scanner_next_member(&scanner, &name) &&
	       (span_equals_string(name, "format") || span_equals_string(name, "entries"));
}

size_t
document_find_first_entry_end(struct bytes text)
{
	struct scanner scanner = scanner_create(text);
	struct span name, value;

	if (!document_is_at_start(text) || !scanner_enter(&scanner))
		return 0;
	while (scanner_next_member(&scanner, &name) && !span_equals_string(name, "entries"))
		scanner_read_value(&scanner, &value);
	if (!scanner_enter(&scanner) || !scanner_next_element(&scanner) ||
	    !scanner_read_value(&scanner, &value))
		return 0;
	return (size_t)(scanner.cursor - text.ptr);
}

static bool
read_entries(struct scanner *scanner, struct arena *arena, struct document *out, struct error *err)
{
	struct span ignored;
	size_t count = 0;
	bool ok = true;

	if (scanner_peek(scanner) != SPAN_ARRAY) {
		scanner_read_value(scanner, &ignored);
		return FAIL(err, "the document's \"entries\" is not an array");
	}
	for (scanner_enter(scanner); scanner_next_element(scanner); count++) {
		if (ok && count < 2)
			ok = entry_read(scanner, arena, count == 0 ? &out->call : &out->outcome,
			                err);
		else
			scanner_read_value(scanner, &ignored);
	}
	out->has_outcome = count == 2;
	if (ok && (count < 1 || count > 2 || out->call.record.kind != KIND_CALL ||
	           (count == 2 && out->outcome.record.kind != KIND_OUTCOME)))
		return FAIL(err, "a receipt document must contain one call entry, optionally "
		                 "followed by its outcome");
	return ok;
}

bool
document_read(struct scanner *scanner, struct arena *arena, struct document *out, struct error *err)
{
	struct span name, value;
	size_t member_count = 0;
	bool has_entries = false, ok = true;

	out->format = NO_SPAN;
	for (scanner_enter(scanner); scanner_next_member(scanner, &name); member_count++) {
		if (span_equals_string(name, "entries") && !has_entries) {
			has_entries = true;
			ok = read_entries(scanner, arena, out, err);
		} else if (scanner_read_value(scanner, &value) &&
		           span_equals_string(name, "format")) {
			out->format = value;
		}
	}
	if (scanner->error != SCAN_OK)
		return FAIL(err, "%s", scanner_describe_error(scanner->error));
	if (!span_equals_string(out->format, FORMAT_NAME))
		return FAIL(err, "the document's \"format\" is not \"" FORMAT_NAME "\"");
	if (!has_entries || member_count != 2)
		return FAIL(
		    err,
		    "a receipt document must have exactly the members \"format\" and \"entries\"");
	return ok;
}

void
document_write(struct buffer *out, const struct entry *call, const struct entry *outcome)
{
	buffer_append_string(out, "{\"format\":\"" FORMAT_NAME "\",\"entries\":[");
	entry_write(out, call);
	if (outcome) {
		buffer_append_char(out, ',');
		entry_write(out, outcome);
	}
	buffer_append_string(out, "]}\n");
}
