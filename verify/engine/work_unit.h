/* A unit of parallel work: chunks of one or more files, split between values, and the results. */
#ifndef VERIFY_ENGINE_WORK_UNIT_H
#define VERIFY_ENGINE_WORK_UNIT_H

#include "verify/engine/engine.h"
#include "verify/engine/ledger_chunk.h"

enum entry_role {
	ROLE_LOG_ENTRY,
	ROLE_DOCUMENT_CALL,
	ROLE_DOCUMENT_OUTCOME, /* follows its call */
};

struct parsed_entry {
	struct checked_entry checked; /* `line` is 0-based and relative to the chunk */
	enum entry_role role;
	bool is_resync_point; /* starts a line, so parsing resumes here after an error */
};

/* A top-level value that is neither an entry nor a document. */
struct parse_error {
	size_t entries_before;   /* number of preceding entries in the work unit */
	uint64_t line;           /* 0-based and relative to the chunk */
	uint64_t omitted_before; /* directly preceding errors that were only counted */
	const char *message;
	bool is_resync_point; /* starts a line, so parsing resumes here after an error */
	bool is_not_json;
	bool is_truncated; /* the chunk ends inside the value */
};

enum chunk_type {
	CHUNK_TEXT,
	CHUNK_LEDGER,
	CHUNK_NOT_JSON, /* a .json file that is not valid JSON */
	CHUNK_SKIPPED,
	CHUNK_ERROR,
	CHUNK_HASHED,
};

struct file_chunk {
	enum chunk_type type;
	struct source_file file; /* in the unit's arena */
	size_t offset, len;      /* in the unit's text */
	bool is_first, is_last, starts_line;
	bool read_failed;            /* the chunk is the last because of a read error */
	bool starts_resyncing;       /* parsing starts at the first line that begins with a brace */
	struct ledger_chunk *ledger; /* for CHUNK_LEDGER; in the unit's arena */

	/* Set by check_work_unit(). */
	size_t entries_end, errors_end;
	uint64_t line_count;
	bool ends_resyncing;
	/* The format that the file's first value declares, if it is a later version. */
	struct bytes later_format;
};

struct work_unit {
	struct buffer text;
	struct arena arena;
	uint64_t input_bytes; /* bytes read from disk up to the end of this unit */
	struct {
		struct file_chunk *items;
		size_t count, capacity;
	} chunks;
	struct {
		struct parsed_entry *items;
		size_t count, capacity;
	} entries;
	struct {
		struct parse_error *items;
		size_t count, capacity;
	} errors;
};

/* Empties `unit`, and retains its memory for reuse. */
void work_unit_reset(struct work_unit *unit);
void work_unit_free(struct work_unit *unit);

#endif
