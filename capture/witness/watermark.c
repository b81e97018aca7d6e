#include "capture/witness/watermark.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include "formats/base/digest.h"
#include "formats/base/memory.h"
#include "formats/os/file.h"

#define WATERMARK_MAGIC "ardyn-witness-watermark/1"
#define RECOVERY_HINT                                                                              \
	"so a log could get a fork cosigned; use the latest state directory, or a new key"
/* A record never shrinks and fits in one sector, so overwriting it in place is atomic. */
static constexpr size_t RECORD_MAX_BYTES = 512;

struct watermark {
	char *path;
	int fd;
	struct public_key_hex key;
	bool has_record, has_other_key;
	struct state_version version;
};

static bool
set_system_error(const struct watermark *watermark, struct error *err)
{
	return FAIL(err, "%s: %s", watermark->path, strerror(errno));
}

static bool
parse_record(struct watermark *watermark, struct bytes record)
{
	struct bytes magic, key, state_id;

	if (!bytes_split(&record, ' ', &magic) || !bytes_equal(magic, BYTES(WATERMARK_MAGIC)))
		return false;
	if (!bytes_split(&record, ' ', &key) || !hex_is_valid(key, PUBLIC_KEY_HEX_LEN))
		return false;
	if (!bytes_split(&record, ' ', &state_id) || !hex_is_valid(state_id, STATE_ID_HEX_LEN))
		return false;
	watermark->has_other_key = !bytes_equal_string(key, watermark->key.text);
	memcpy(watermark->version.state_id, state_id.ptr, state_id.len);
	return bytes_parse_uint(bytes_trim(record), INT64_MAX, &watermark->version.change_count);
}

static bool
read_record(struct watermark *watermark, struct error *err)
{
	char record[RECORD_MAX_BYTES];
	ssize_t len = pread(watermark->fd, record, sizeof(record), 0);

	if (len < 0)
		return set_system_error(watermark, err);
	watermark->has_record = len > 0;
	watermark->has_other_key = false;
	return len == 0 || parse_record(watermark, (struct bytes){record, (size_t)len}) ||
	       FAIL(err, "%s: not a valid " WATERMARK_MAGIC " file", watermark->path);
}

bool
watermark_lock(struct watermark *watermark, struct error *err)
{
	if (TEMP_FAILURE_RETRY(flock(watermark->fd, LOCK_EX)) != 0)
		return set_system_error(watermark, err);
	if (read_record(watermark, err))
		return true;
	watermark_unlock(watermark);
	return false;
}

void
watermark_unlock(struct watermark *watermark)
{
	flock(watermark->fd, LOCK_UN);
}

static bool
open_file(struct watermark *watermark, struct error *err)
{
	watermark->fd = open(watermark->path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
	if (watermark->fd < 0)
		return FAIL(err, "%s: %s; --watermark selects another path", watermark->path,
		            strerror(errno));
	if (!watermark_lock(watermark, err))
		return false;
	if (watermark->has_other_key && ftruncate(watermark->fd, 0) != 0)
		return set_system_error(watermark, err);
	watermark_unlock(watermark);
	AUTO_FREE char *directory = file_get_parent(watermark->path);

	return file_sync_directory(directory, err);
}

struct watermark *
watermark_open(const char *path, const struct public_key *key, struct error *err)
{
	struct watermark *watermark = memory_calloc(sizeof(*watermark));

	watermark->path = memory_copy_string(bytes_from_string(path));
	watermark->key = public_key_to_hex(key);
	if (open_file(watermark, err))
		return watermark;
	watermark_close(watermark);
	return nullptr;
}

void
watermark_close(struct watermark *watermark)
{
	if (!watermark)
		return;
	file_close(&watermark->fd);
	free(watermark->path);
	free(watermark);
}

bool
watermark_check_version(const struct watermark *watermark, const struct state_version *version,
                        struct error *err)
{
	if (!watermark->has_record)
		return true;
	if (watermark->has_other_key)
		return FAIL(err, "%s: a witness with another key uses this file", watermark->path);
	if (strcmp(version->state_id, watermark->version.state_id) != 0)
		return FAIL(err, "not the state that %s records for this key, " RECOVERY_HINT,
		            watermark->path);
	if (version->change_count < watermark->version.change_count)
		return FAIL(err,
		            "the state was rolled back: it has %llu tree changes, and %s records "
		            "%llu, " RECOVERY_HINT,
		            (unsigned long long)version->change_count, watermark->path,
		            (unsigned long long)watermark->version.change_count);
	return true;
}

bool
watermark_write_version(struct watermark *watermark, const struct state_version *version,
                        struct error *err)
{
	if (watermark->has_record && version->change_count == watermark->version.change_count)
		return true;
	AUTO_FREE char *record =
	    memory_printf(WATERMARK_MAGIC " %s %s %020llu\n", watermark->key.text,
	                  version->state_id, (unsigned long long)version->change_count);
	bool is_written = lseek(watermark->fd, 0, SEEK_SET) == 0 &&
	                  file_write_all(watermark->fd, bytes_from_string(record)) &&
	                  (watermark->has_record || fsync(watermark->fd) == 0);

	if (is_written)
		return true;
	set_system_error(watermark, err);
	/* A partial first record would prevent the next start. */
	if (!watermark->has_record && ftruncate(watermark->fd, 0) != 0)
		set_system_error(watermark, err);
	return false;
}
