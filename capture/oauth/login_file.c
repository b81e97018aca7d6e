#include "capture/oauth/login_file.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "capture/state/state.h"
#include "formats/base/memory.h"
#include "formats/os/file.h"
#include "formats/os/xdg.h"

/* Much larger than a grant, whose members come from responses of at most 1 MiB. */
constexpr size_t LOGIN_MAX_BYTES = 8 * MIB;

struct login_file {
	char *state_directory, *directory, *path;
	/* Includes the server's URL, so a renamed file does not decrypt for another server. */
	char *associated_data;
	int lock_fd;
	struct stat last_status; /* zeroed if the file did not exist */
};

struct login_file *
login_file_new(const char *state_directory, const struct url *server, struct error *err)
{
	char *state = state_directory ? memory_copy_string(bytes_from_string(state_directory))
	                              : xdg_get_default_path(DEFAULT_PATH_GATEWAY_STATE, err);

	if (!state)
		return nullptr;
	struct login_file *file = memory_calloc(sizeof(*file));
	AUTO_FREE char *resource = oauth_format_resource(server);
	struct digest name = digest_compute(bytes_from_string(resource));

	file->state_directory = state;
	file->directory = memory_printf("%s/logins", state);
	file->path = memory_printf("%s/%.*s", file->directory, BYTES_ARG(digest_get_hex(&name)));
	file->associated_data = memory_printf("login %s", resource);
	file->lock_fd = -1;
	return file;
}

void
login_file_free(struct login_file *file)
{
	if (!file)
		return;
	login_file_unlock(file);
	free(file->state_directory);
	free(file->directory);
	free(file->path);
	free(file->associated_data);
	free(file);
}

static struct stat
stat_login_file(const struct login_file *file)
{
	struct stat status;

	return stat(file->path, &status) == 0 ? status : (struct stat){};
}

bool
login_file_exists(const struct login_file *file)
{
	return stat_login_file(file).st_mode != 0;
}

bool
login_file_has_changed(const struct login_file *file)
{
	struct stat status = stat_login_file(file);

	return status.st_ino != file->last_status.st_ino ||
	       status.st_mtim.tv_sec != file->last_status.st_mtim.tv_sec ||
	       status.st_mtim.tv_nsec != file->last_status.st_mtim.tv_nsec;
}

bool
login_file_read(struct login_file *file, json_t **grant, struct error *err)
{
	[[gnu::cleanup(buffer_free)]] struct buffer ciphertext = {};
	struct state state;

	*grant = nullptr;
	file->last_status = stat_login_file(file);
	if (file->last_status.st_mode == 0)
		return true;
	if (!file_read(file->path, LOGIN_MAX_BYTES, &ciphertext, err))
		return false;
	if (!state_open(&state, file->state_directory, err))
		return false;
	json_auto_t *decrypted =
	    state_decrypt(&state, file->associated_data, bytes_trim(buffer_get_bytes(&ciphertext)));
	state_close(&state);
	if (!decrypted)
		return FAIL(err,
		            "%s: cannot decrypt the file: it is corrupt, or is for another key or "
		            "server; log in again",
		            file->path);
	if (!grant_is_valid(decrypted))
		return FAIL(err, "%s: the file was written by a later release; log in again",
		            file->path);
	*grant = json_incref(decrypted);
	return true;
}

/* The lock is on a separate file, because each write replaces the login file. */
enum login_lock_result
login_file_lock(struct login_file *file, bool should_wait, struct error *err)
{
	if (!file_create_directory(file->directory, err))
		return LOGIN_LOCK_FAILED;
	AUTO_FREE char *path = memory_printf("%s.lock", file->path);
	enum login_lock_result result = LOGIN_LOCK_ACQUIRED;

	file->lock_fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
	if (file->lock_fd < 0 || flock(file->lock_fd, LOCK_EX | (should_wait ? 0 : LOCK_NB)) != 0) {
		result = errno == EWOULDBLOCK ? LOGIN_LOCK_BUSY : LOGIN_LOCK_FAILED;
		error_set(err, "%s: %s", path, strerror(errno));
		login_file_unlock(file);
	}
	return result;
}

void
login_file_unlock(struct login_file *file)
{
	if (file->lock_fd >= 0)
		close(file->lock_fd);
	file->lock_fd = -1;
}

bool
login_file_write(struct login_file *file, const json_t *grant, struct error *err)
{
	struct state state;

	if (!state_open(&state, file->state_directory, err))
		return false;
	AUTO_FREE char *ciphertext = state_encrypt(&state, file->associated_data, grant);
	bool written = file_replace(file->path, bytes_from_string(ciphertext), 0600, err);

	file->last_status = stat_login_file(file);
	state_close(&state);
	return written;
}

bool
login_file_remove(struct login_file *file, struct error *err)
{
	if (unlink(file->path) != 0 && errno != ENOENT)
		return FAIL(err, "%s: %s", file->path, strerror(errno));
	return file_sync_directory(file->directory, err);
}
