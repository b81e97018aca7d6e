/*
 * A validator for JSON Schema 2020-12 (the default) and draft-07. It fetches no document and rounds
 * no number. Compilation and validation have work limits, and fail when they exceed one.
 */
#ifndef FORMATS_SCHEMA_SCHEMA_H
#define FORMATS_SCHEMA_SCHEMA_H

#include "formats/base/buffer.h"
#include "formats/base/error.h"

struct schema;

/* A document that a `$ref` may name. */
struct schema_document {
	const char *uri;
	struct bytes text;
};

struct schema_options {
	bool defaults_to_draft7; /* for a document without `$schema` */
	const struct schema_document *documents;
	size_t document_count;
};

/*
 * Compiles a copy of `text`; the caller frees the result with schema_free(). Returns nullptr, with
 * the location and cause in `err`, if the schema cannot be fully enforced. `options` may be
 * nullptr.
 */
struct schema *schema_compile(struct bytes text, const struct schema_options *options,
                              struct error *err);
void schema_free(struct schema *schema);

#endif
