/* The lines of an ardyn-ledger/1 file (docs/ledger.md). Reading verifies no signature. */
#ifndef FORMATS_LEDGER_LEDGER_H
#define FORMATS_LEDGER_LEDGER_H

#include "formats/evidence/heads.h"
#include "formats/ledger/checkpoint.h"
#include "formats/ledger/note.h"

#define LEDGER_MAGIC "ardyn-ledger/"
#define LEDGER_ORIGIN_RULE "an origin is 1 to 255 of A-Z a-z 0-9 . _ ~ : / -"
/* Excludes the line ending. It fits a post-quantum signature, and a `skip` line of 53 hashes. */
constexpr size_t LEDGER_LINE_MAX_BYTES = 16 * KIB;
/* Bounds the verifier's memory. Leaves that `skip` replaces do not count. */
constexpr uint64_t LEDGER_HEADS_MAX = 16'000'000;

enum ledger_item_type {
	LEDGER_ITEM_NONE, /* an empty line */
	LEDGER_ITEM_HEADER,
	LEDGER_ITEM_SKIP,
	LEDGER_ITEM_HEAD,
	LEDGER_ITEM_CHECKPOINT,
	LEDGER_ITEM_SIGNATURE,
};

/* One line. It borrows the line's text, and checkpoint.origin borrows the reader. */
struct ledger_item {
	enum ledger_item_type type;
	struct bytes line; /* without a byte order mark, trailing whitespace and LF */
	union {
		struct {
			struct head head;
			struct merkle_hash leaf;
		};
		struct checkpoint checkpoint;
		struct note_signature signature;
	};
};

/* The state between two lines. It is plain data, so a copy can resume. Initialize with {}. */
struct ledger_reader {
	char origin[NOTE_NAME_MAX_BYTES + 1];
	struct merkle_range tree; /* all leaves so far, including the skipped ones */
	uint64_t skip_count, line_count;
	enum ledger_item_type previous_type; /* of the last line that was not empty */
	int signature_count;                 /* since the last checkpoint line */
};

enum ledger_status {
	LEDGER_STATUS_INVALID,     /* the line breaks a rule, or has a wrong size or root */
	LEDGER_STATUS_UNSUPPORTED, /* a limit is exceeded, or the version is a later one */
	LEDGER_STATUS_OK,
};

/* Splits consecutive chunks of a file into lines. Initialize with {}, and free `pending`. */
struct ledger_splitter {
	struct buffer pending;
	bool is_pending_returned;
};

/* Returns true if `start`, the first bytes of a file, identify it as a ledger of any version. */
bool ledger_has_magic(struct bytes start);
bool ledger_origin_is_valid(struct bytes origin);

/*
 * Sets *line to the next line that ends in *chunk, without LF, and advances *chunk. *line is valid
 * until the next call. Returns false, having saved the rest of *chunk, if no line ends there. A
 * saved line that is too long for ledger_read_line() is truncated to a length that still is.
 */
bool ledger_split_line(struct ledger_splitter *splitter, struct bytes *chunk, struct bytes *line);
/* Returns the text after the last LF, once ledger_split_line() has returned false. */
struct bytes ledger_get_unterminated_line(const struct ledger_splitter *splitter);

/*
 * Parses `line`, the next line of a ledger without its LF, into *item. Checks its position, and the
 * size and root of a checkpoint. On failure, `reader` is unchanged and `err` has no line number.
 */
[[nodiscard]] enum ledger_status ledger_read_line(struct ledger_reader *reader, struct bytes line,
                                                  struct ledger_item *item, struct error *err);

/* Each of these appends one line with LF to `out`. note_signature_write() writes the other kind. */
void ledger_write_header(struct buffer *out, struct bytes origin);
/* `skipped` must have at least one leaf. */
void ledger_write_skip(struct buffer *out, const struct merkle_range *skipped);
/* Returns the leaf hash of the line. */
struct merkle_hash ledger_write_head(struct buffer *out, const struct head *head);
void ledger_write_checkpoint(struct buffer *out, const struct checkpoint *checkpoint);

#endif
