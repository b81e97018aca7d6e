/* An iterator over the files under a list of paths. It writes nothing and runs no program. */
#ifndef FORMATS_SOURCE_SOURCE_H
#define FORMATS_SOURCE_SOURCE_H

#include <sys/stat.h>
#include <sys/types.h>

#include "formats/base/digest.h"
#include "formats/base/error.h"
#include "formats/source/file_type.h"

struct memory_file {
	struct bytes name, content;
};

/* All fields are borrowed for the lifetime of the source. */
struct source_options {
	/* source_open_files or source_open_memory. A program links only the one that it uses. */
	struct source *(*open)(const struct source_options *options);
	char *const *paths; /* "-" is standard input */
	size_t path_count;
	/* If present, the content of the single input; paths[0] is then only its name. */
	struct bytes memory;
	/* For source_open_memory() without `memory`: the files of the directory named paths[0]. */
	const struct memory_file *memory_files;
	size_t memory_file_count;
	/* Files to skip during directory traversal: the reports that this process is writing. */
	const struct stat *output_files;
	size_t output_file_count;
	/* If true, SOURCE_HASHED follows each file on disk that was read completely. */
	bool hash_inputs;
	/* The order of the paths that can be read only once: standard input, pipes and devices. */
	enum {
		PIPES_IN_ORDER,
		PIPES_FIRST,
		PIPES_OMITTED
	} pipe_order;
};

enum source_event {
	SOURCE_FILE, /* `read` returns its content */
	SOURCE_SKIPPED,
	SOURCE_ERROR, /* the file is unreadable or corrupt */
	SOURCE_HASHED,
	SOURCE_END,
	SOURCE_NO_EVENT, /* internal to an implementation; `next` never returns it */
};

/* All fields are valid until the next call of `next`. */
struct source_file {
	struct bytes name;    /* "archive/member" for an archive member */
	size_t disk_path_len; /* the length of the prefix of `name` that is a path on disk */
	size_t path_index;    /* index into source_options.paths */
	enum file_type type;
	bool is_explicit; /* listed in `paths`, not found in a directory or an archive */
	bool is_in_pipe;  /* its path can be read only once; false with PIPES_IN_ORDER */
	/* The skip reason, the error message or the SHA-256 in hex, depending on the event. */
	struct bytes detail;
};

/* Every implementation embeds this as its first field. */
struct source {
	enum source_event (*next)(struct source *source, struct source_file *out);
	/*
	 * Reads up to `capacity` bytes of the current file. Returns the count, 0 at end of file, or
	 * -1, in which case the next event is SOURCE_ERROR.
	 */
	ssize_t (*read)(struct source *source, char *dest, size_t capacity);
	void (*close)(struct source *source);
	uint64_t consumed_bytes; /* total read from the files on disk */
};

#endif
