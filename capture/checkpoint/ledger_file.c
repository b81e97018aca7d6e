#include "capture/checkpoint/ledger_file.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/file.h>
#include <unistd.h>

#include "formats/os/clock.h"
#include "formats/os/file.h"

constexpr size_t READ_CHUNK_BYTES = 256 * KIB;
constexpr useconds_t LOCK_POLL_INTERVAL_US = 20000;

/* One pass over a ledger's lines. It fills `heads` or, from `old_size` on, `prover`. */
struct ledger_pass {
	const char *path;
	struct ledger_position position;
	struct ledger_splitter splitter;
	struct head_index *heads;
	struct merkle_prover *prover;
	uint64_t old_size;
	bool is_proving;
};

static void
free_pass(struct ledger_pass *pass)
{
	buffer_free(&pass->splitter.pending);
}

static bool
set_system_error(const char *path, const char *action, struct error *err)
{
	return FAIL(err, "%s: cannot %s: %s", path, action, strerror(errno));
}

/* The lock is not on the directory, because a recorder needs that one to start a log. */
static bool
lock_file(int fd, const char *path, int64_t timeout_us, struct error *err)
{
	int64_t deadline_us = timestamp_get_monotonic() + timeout_us;

	while (flock(fd, LOCK_EX | LOCK_NB) != 0) {
		if (errno != EWOULDBLOCK)
			return set_system_error(path, "lock", err);
		if (timestamp_get_monotonic() >= deadline_us)
			return FAIL(err, "%s: another writer still holds the lock after %g s", path,
			            (double)timeout_us / SECOND_US);
		usleep(LOCK_POLL_INTERVAL_US);
	}
	return true;
}

bool
ledger_file_open(struct ledger_file *ledger, const char *path, int64_t timeout_us,
                 struct error *err)
{
	struct log_file *file = &ledger->file;

	file->path = memory_copy_string(bytes_from_string(path));
	file->fd = open(path, O_RDWR | O_APPEND | O_CREAT | O_NOCTTY | O_CLOEXEC, 0644);
	if (file->fd < 0)
		return set_system_error(path, "open", err);
	if (!lock_file(file->fd, path, timeout_us, err))
		return false;
	if (fstat(file->fd, &file->status) != 0)
		return set_system_error(path, "open", err);
	return S_ISREG(file->status.st_mode) || FAIL(err, "%s: not a regular file", path);
}

static bool
read_line(struct ledger_pass *pass, struct bytes line, struct error *err)
{
	struct ledger_reader *reader = &pass->position.reader;
	struct ledger_item item;

	if (pass->prover && !pass->is_proving && reader->tree.size == pass->old_size) {
		merkle_prover_init(pass->prover, &reader->tree);
		pass->is_proving = true;
	}
	if (ledger_read_line(reader, line, &item, err) != LEDGER_STATUS_OK) {
		error_add_prefix(err, "%s:%" PRIu64, pass->path, reader->line_count + 1);
		return false;
	}
	if (item.type == LEDGER_ITEM_CHECKPOINT)
		pass->position.checkpoint_size = item.checkpoint.size;
	if (item.type == LEDGER_ITEM_HEAD && pass->heads)
		head_index_put(pass->heads, &item.head);
	if (item.type == LEDGER_ITEM_HEAD && pass->is_proving)
		merkle_prover_append(pass->prover, &item.leaf);
	return true;
}

/* `end_offset` is the file offset of the byte after `chunk`. */
static bool
read_chunk(struct ledger_pass *pass, struct bytes chunk, uint64_t end_offset, struct error *err)
{
	struct bytes line;

	while (ledger_split_line(&pass->splitter, &chunk, &line)) {
		if (!read_line(pass, line, err))
			return false;
		pass->position.offset = end_offset - chunk.len;
	}
	return true;
}

static bool
read_to_end(struct ledger_pass *pass, int fd, struct error *err)
{
	AUTO_FREE char *chunk = memory_realloc(nullptr, 1, READ_CHUNK_BYTES);

	for (uint64_t offset = pass->position.offset;;) {
		ssize_t len = TEMP_FAILURE_RETRY(pread(fd, chunk, READ_CHUNK_BYTES, (off_t)offset));

		if (len <= 0)
			return len == 0 || set_system_error(pass->path, "read", err);
		offset += (uint64_t)len;
		if (!read_chunk(pass, (struct bytes){chunk, (size_t)len}, offset, err))
			return false;
	}
}

static bool
remove_torn_line(struct ledger_file *ledger, struct error *err)
{
	struct log_file *file = &ledger->file;

	if ((uint64_t)file->status.st_size <= ledger->end.offset)
		return true;
	if (ftruncate(file->fd, (off_t)ledger->end.offset) != 0)
		return set_system_error(file->path, "remove the incomplete last line", err);
	return fstat(file->fd, &file->status) == 0 || set_system_error(file->path, "read", err);
}

static bool
write_header(struct ledger_file *ledger, const char *origin, struct bytes torn_line,
             struct error *err)
{
	[[gnu::cleanup(buffer_free)]] struct buffer header = {};

	ledger_write_header(&header, bytes_from_string(origin));
	/* After a power failure, unwritten bytes read as NUL. */
	if (!bytes_starts_with(buffer_get_bytes(&header), bytes_truncate_at_nul(torn_line)))
		return FAIL(
		    err, "%s: not a ledger of the origin %s: it has no first line that ends in LF",
		    ledger->file.path, origin);
	if (!remove_torn_line(ledger, err))
		return false;
	return ledger_file_append(ledger, buffer_get_bytes(&header), err);
}

bool
ledger_file_read(struct ledger_file *ledger, const char *origin, struct error *err)
{
	[[gnu::cleanup(free_pass)]] struct ledger_pass pass = {
	    .path = ledger->file.path, .position = ledger->resumed, .heads = &ledger->heads};

	if (!read_to_end(&pass, ledger->file.fd, err))
		return false;
	ledger->initial_end = ledger->end = pass.position;
	const char *actual_origin = ledger->end.reader.origin;

	if (actual_origin[0] == '\0')
		return write_header(ledger, origin, ledger_get_unterminated_line(&pass.splitter),
		                    err);
	if (strcmp(actual_origin, origin) != 0)
		return FAIL(err,
		            "%s: the ledger's origin is %.*s, but the policy gives the signing key "
		            "the origin %s",
		            pass.path, NOTE_NAME_MAX_BYTES, actual_origin, origin);
	return remove_torn_line(ledger, err);
}

bool
ledger_file_append(struct ledger_file *ledger, struct bytes lines, struct error *err)
{
	[[gnu::cleanup(free_pass)]] struct ledger_pass pass = {
	    .path = ledger->file.path, .position = ledger->end, .heads = &ledger->heads};

	if (!read_chunk(&pass, lines, ledger->end.offset + lines.len, err))
		return false;
	if (log_file_append(&ledger->file, lines, true)) {
		ledger->end = pass.position;
		return true;
	}
	if (ledger->file.is_modified)
		return FAIL(err, "%s: another process modified or removed the ledger", pass.path);
	return set_system_error(pass.path, "write", err);
}

bool
ledger_file_prove_consistency(const struct ledger_file *ledger, uint64_t old_size,
                              struct merkle_proof *proof, struct error *err)
{
	struct merkle_prover prover;
	[[gnu::cleanup(free_pass)]] struct ledger_pass pass = {
	    .path = ledger->file.path, .prover = &prover, .old_size = old_size};

	proof->count = 0;
	if (old_size == 0 || old_size == ledger->end.reader.tree.size)
		return true;
	if (old_size < ledger->end.reader.skip_count)
		return FAIL(err,
		            "%s: no consistency proof from tree size %" PRIu64
		            " is possible, because the `skip` line replaces later heads",
		            pass.path, old_size);
	if (ledger->initial_end.reader.tree.size <= old_size)
		pass.position = ledger->initial_end;
	else if (ledger->resumed.reader.tree.size <= old_size)
		pass.position = ledger->resumed;
	if (!read_to_end(&pass, ledger->file.fd, err))
		return false;
	if (!pass.is_proving)
		return FAIL(err, "%s: another process modified the ledger", pass.path);
	merkle_prover_get_proof(&prover, proof);
	return true;
}

void
ledger_file_close(struct ledger_file *ledger)
{
	log_file_close(&ledger->file);
	head_index_free(&ledger->heads);
}
