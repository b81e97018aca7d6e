/*
 * Stages a copy of evidence in a private directory beside its destination, with one file per log or
 * document. Only ledgers, and entries that the engine has parsed, are written.
 */
#ifndef AUDIT_COPY_STAGING_H
#define AUDIT_COPY_STAGING_H

#include "formats/base/map.h"
#include "verify/report/output.h"
#include "verify/rules/receipt.h"

/* The name of a staged file. A log gets the name that the recorder gives it. */
struct staged_name {
	char text[96];
};

struct staged_line {
	uint32_t len;                /* including the newline */
	uint32_t len_before_content; /* the length up to the end of the signature */
};

struct staging {
	char *directory;
	struct output log; /* the current log; fd is -1 between logs */
	struct staged_name log_name;
	struct map names;
	bool is_write_behind; /* a hint that logs are published without a rewrite */
	size_t unsynced_bytes;
	bool has_failed;
	struct error error; /* the first error */
};

/* Creates the staging directory beside `destination`. */
[[nodiscard]] bool staging_init(struct staging *staging, const char *destination,
                                struct error *err);
/* Creates the file `name`. On failure its fd is -1, and the error is recorded in `staging`. */
struct output staging_create_file(struct staging *staging, const char *name);
/* Flushes and closes `file`. An error is recorded in `staging`. */
void staging_close_file(struct staging *staging, struct output *file);
/* Creates the file for the log whose first record is `first`. */
void staging_begin_log(struct staging *staging, const struct record *first);
/* Appends `checked` to the current log, without its content if `withhold` is true. */
struct staged_line staging_add_entry(struct staging *staging, const struct checked_entry *checked,
                                     bool withhold);
void staging_end_log(struct staging *staging);
/*
 * Writes `receipt` as a document, with `request` as the content of its call. If `with_content` is
 * false, the content of both entries is withheld.
 */
struct staged_name staging_add_document(struct staging *staging, const struct receipt *receipt,
                                        struct bytes request, bool with_content);
/* Records errno in staging->error, unless an error is already recorded. */
void staging_record_error(struct staging *staging);
/* Returns the path of the file `name` in the staging directory. The caller frees it. */
char *staging_build_path(const struct staging *staging, const char *name);
/*
 * Durably renames the file `name`, or the entire directory if `name` is nullptr, to `destination`.
 * Replaces an existing file or empty directory.
 */
[[nodiscard]] bool staging_publish(struct staging *staging, const char *name,
                                   const char *destination, struct error *err);
/* Removes all unpublished files, and frees `staging`. */
void staging_free(struct staging *staging);

#endif
