#include "capture/cli/key_loader.h"

#include <errno.h>
#include <fcntl.h>
#include <sodium.h>
#include <sys/file.h>
#include <unistd.h>

#include "formats/keys/trust_file.h"
#include "formats/os/file.h"
#include "formats/os/log.h"
#include "formats/os/trust_file_io.h"
#include "formats/os/xdg.h"

bool
key_loader_resolve_path(const char **path, struct error *err)
{
	if (!*path)
		*path = getenv("ARDYN_KEY");
	if (*path && !**path)
		return FAIL(err, "ARDYN_KEY is empty");
	return !signing_key_is_key_text(bytes_from_string(*path ? *path : "")) ||
	       FAIL(err, "--key and ARDYN_KEY take a path, not the key itself; proxy and serve "
	                 "take that with --key-env");
}

/* The key is trusted before it is saved, so that a crash cannot leave an untrusted key in use. */
static struct signing_key *
create_trusted_key(const char *path, struct error *err)
{
	AUTO_FREE char *trust_path = xdg_get_default_path(DEFAULT_PATH_TRUST, err);
	struct signing_key *key = signing_key_generate();

	if (trust_path &&
	    trust_file_add_key(trust_path, signing_key_get_public_key(key), "this machine", err) &&
	    signing_key_save(key, path, err)) {
		log_info("created a signing key in %s and added it to the trusted keys in %s", path,
		         trust_path);
	} else {
		signing_key_free(key);
		key = nullptr;
	}
	return key;
}

struct signing_key *
key_loader_create_default(const char *path, struct error *err)
{
	AUTO_FREE char *directory = file_get_parent(path);
	AUTO_FREE char *lock_path = memory_printf("%s.lock", path);
	struct signing_key *key = nullptr;

	if (!file_create_directory(directory, err))
		return nullptr;
	int lock_fd = open(lock_path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);

	if (lock_fd < 0 || flock(lock_fd, LOCK_EX) != 0)
		error_set(err, "%s: %s", lock_path, strerror(errno));
	else if (access(path, F_OK) == 0)
		key = signing_key_load(path, err);
	else
		key = create_trusted_key(path, err);
	/* Once the key exists the lock is unnecessary, even for processes that opened its file. */
	if (key)
		unlink(lock_path);
	if (lock_fd >= 0)
		close(lock_fd);
	return key;
}

/*
 * Takes ownership of `key`, which may be nullptr. Returns nullptr if the trust file revokes or
 * retires it.
 */
static struct signing_key *
require_valid_key(struct signing_key *key, const char *source, struct error *err)
{
	if (!key || signing_key_watch_trust_file(key, err))
		return key;
	error_add_prefix(err, "%s", source);
	signing_key_free(key);
	return nullptr;
}

struct signing_key *
key_loader_load_variable(const char *name, struct error *err)
{
	char *value = getenv(name);

	if (!value || bytes_trim(bytes_from_string(value)).len == 0) {
		error_set(err, "--key-env: the variable %s is %s", name,
		          value ? "empty" : "not set");
		return nullptr;
	}
	struct signing_key *key = signing_key_parse_text(bytes_from_string(value), err);
	if (!key)
		error_add_prefix(err, "the variable %s", name);
	/* unsetenv() alone would leave the value readable in /proc. */
	sodium_memzero(value, strlen(value));
	unsetenv(name);
	return require_valid_key(key, name, err);
}

struct signing_key *
key_loader_load_file(const char *path, struct error *err)
{
	struct signing_key *key = signing_key_load(path, err);
	struct stat status;

	if (key && stat(path, &status) == 0 && S_ISREG(status.st_mode) && (status.st_mode & 044))
		log_warning("warning: other users can read the signing key %s; chmod 600 it", path);
	return require_valid_key(key, path, err);
}

struct signing_key *
key_loader_load_default(const char *path, struct error *err)
{
	const char *ci = getenv("CI");

	if (access(path, F_OK) == 0)
		return key_loader_load_file(path, err);
	if (!ci || !*ci)
		return require_valid_key(key_loader_create_default(path, err), path, err);
	error_set(err,
	          "no signing key at %s, and none is created while CI is set: pass the job's key "
	          "with --key or --key-env",
	          path);
	return nullptr;
}
