#include "verify/engine/value_iterator.h"

#include "formats/base/utf8.h"

struct value_iterator
value_iterator_init(struct bytes text, bool is_resyncing)
{
	struct scanner scanner = scanner_create(text);

	return (struct value_iterator){scanner, scanner.end, scanner.cursor, is_resyncing};
}

/* Never backtracks, so that malformed input is still read in one pass. */
static void
skip_to_resync_point(struct value_iterator *iterator)
{
	const char *cursor = iterator->scanner.cursor;
	size_t line_count = iterator->scanner.newline_count;

	while (cursor < iterator->end &&
	       !(cursor > iterator->start && cursor[-1] == '\n' && *cursor == '{')) {
		const char *line_end = memchr(cursor, '\n', (size_t)(iterator->end - cursor));

		line_count += line_end != nullptr;
		cursor = line_end ? line_end + 1 : iterator->end;
	}
	iterator->scanner = scanner_create(bytes_from_range(cursor, iterator->end));
	iterator->scanner.newline_count = line_count;
	iterator->is_resyncing = cursor == iterator->end;
}

bool
value_iterator_next(struct value_iterator *iterator)
{
	struct scanner *scanner = &iterator->scanner;

	if (iterator->is_resyncing)
		skip_to_resync_point(iterator);
	/* Files with a byte order mark may have been concatenated. */
	if (scanner_peek(scanner) == SPAN_ABSENT) {
		scanner->cursor =
		    utf8_strip_bom(bytes_from_range(scanner->cursor, scanner->end)).ptr;
		scanner_peek(scanner);
	}
	iterator->start = scanner->cursor;
	return scanner->cursor < iterator->end;
}
