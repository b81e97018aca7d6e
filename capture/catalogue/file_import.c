#include "capture/catalogue/file_import.h"

#include "capture/catalogue/changeset.h"
#include "formats/base/utf8.h"
#include "formats/os/file.h"

static bool
add_pages(struct changeset *changeset, struct span value, struct error *err)
{
	struct scanner pages = span_iterate(value);
	struct span page, cursor;

	if (value.type != SPAN_ARRAY)
		return changeset_add_page(changeset, value, &cursor, err);
	while (span_next_element(&pages, &page))
		if (!changeset_add_page(changeset, page, &cursor, err))
			return false;
	return true;
}

static bool
parse_pages(struct changeset *changeset, struct bytes text, struct error *err)
{
	struct scanner scanner = scanner_create(utf8_strip_bom(text));
	struct span value;

	if (utf8_has_utf16_bom(text))
		return FAIL(err, "is UTF-16; save it as UTF-8");
	while (scanner_read_value(&scanner, &value)) {
		if (!add_pages(changeset, value, err))
			return false;
		if (scanner_peek(&scanner) == SPAN_ABSENT && scanner_finish(&scanner))
			return true;
	}
	return FAIL(err, "line %zu: not JSON: %s", scanner.newline_count + 1,
	            scanner_describe_error(scanner.error));
}

bool
sync_from_file(struct catalogue *catalogue, const char *path, struct sync_counts *counts,
               struct error *err)
{
	[[gnu::cleanup(changeset_free)]] struct changeset changeset = changeset_init(catalogue);
	[[gnu::cleanup(buffer_free)]] struct buffer text = {};

	*counts = (struct sync_counts){};
	if (!file_read(path, CHANGESET_MAX_BYTES, &text, err))
		return false;
	if (!parse_pages(&changeset, buffer_get_bytes(&text), err)) {
		error_add_prefix(err, "%s", path);
		return false;
	}
	if (!changeset_commit(&changeset, false, nullptr, err))
		return false;
	*counts = changeset.counts;
	return true;
}
