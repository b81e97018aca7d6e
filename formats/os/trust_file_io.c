#include "formats/os/trust_file_io.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include "formats/base/memory.h"
#include "formats/os/file.h"

/* Enough for tens of thousands of keys. */
constexpr size_t TRUST_FILE_MAX_BYTES = 8 * MIB;

bool
trust_file_load(struct trust_store *trust, const char *path, struct error *err)
{
	[[gnu::cleanup(buffer_free)]] struct buffer file = {};

	if (!file_read(path, TRUST_FILE_MAX_BYTES, &file, err))
		return false;
	if (!trust_file_parse(trust, buffer_get_bytes(&file), err)) {
		error_add_prefix(err, "%s", path);
		return false;
	}
	return true;
}

static bool
edit_locked_file(const char *path, trust_edit_fn *edit, void *context, struct error *err)
{
	[[gnu::cleanup(buffer_free)]] struct buffer text = {};
	struct stat status;
	bool exists = stat(path, &status) == 0;

	if (exists && !file_read(path, TRUST_FILE_MAX_BYTES, &text, err))
		return false;
	json_auto_t *key_set = trust_file_convert_to_jwks(buffer_get_bytes(&text), err);

	if (!key_set) {
		error_add_prefix(err, "%s", path);
		return false;
	}
	json_auto_t *original = json_deep_copy(key_set);

	if (!edit(json_object_get(key_set, "keys"), context, err))
		return false;
	if (json_equal(original, key_set))
		return true;
	text.len = 0;
	jansson_append(&text, json_incref(key_set), JSON_INDENT(2));
	buffer_append_char(&text, '\n');
	if (text.len > TRUST_FILE_MAX_BYTES)
		return FAIL(err, "%s: not changed: it would exceed the size limit of 8 MiB", path);
	return file_replace(path, buffer_get_bytes(&text), exists ? status.st_mode & 0777 : 0644,
	                    err);
}

bool
trust_file_edit(const char *path, trust_edit_fn *edit, void *context, struct error *err)
{
	AUTO_FREE char *directory = file_get_parent(path);

	if (!file_create_directory(directory, err))
		return false;
	/* Lock the directory, because file_replace() replaces the file's inode. */
	[[gnu::cleanup(file_close)]] int fd = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	if (fd < 0 || TEMP_FAILURE_RETRY(flock(fd, LOCK_EX)) != 0)
		return FAIL(err, "%s: cannot lock: %s", directory, strerror(errno));
	return edit_locked_file(path, edit, context, err);
}

struct add_key_args {
	const struct public_key *key;
	const char *name;
};

static bool
add_key_if_absent(json_t *keys, void *context, struct error *err)
{
	const struct add_key_args *args = context;
	struct public_key key;

	for (size_t i = 0; i < json_array_size(keys); i++)
		if (public_key_from_jwk(json_array_get(keys, i), &key, err) &&
		    memcmp(key.bytes, args->key->bytes, PUBLIC_KEY_BYTES) == 0)
			return true;
	return json_array_append_new(keys, trust_file_build_jwk(args->key, args->name)) == 0;
}

bool
trust_file_add_key(const char *path, const struct public_key *key, const char *name,
                   struct error *err)
{
	return trust_file_edit(path, add_key_if_absent, &(struct add_key_args){key, name}, err);
}
