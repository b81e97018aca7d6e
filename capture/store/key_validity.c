#include "capture/store/key_validity.h"

#include "formats/base/memory.h"
#include "formats/base/timestamp.h"
#include "formats/keys/trust_file.h"
#include "formats/os/clock.h"
#include "formats/os/file.h"
#include "formats/os/log.h"
#include "formats/os/trust_file_io.h"
#include "formats/os/xdg.h"

struct key_validity {
	struct public_key key;
	char *trust_path; /* nullptr if the account has no home directory */
	struct stat loaded_status;
	struct trust_store trust;
};

static bool
reload_if_changed(struct key_validity *validity, struct error *err)
{
	const struct stat *loaded = &validity->loaded_status;
	struct trust_store trust = {};
	struct stat status;

	if (!validity->trust_path || stat(validity->trust_path, &status) != 0)
		return true;
	if (file_is_same(&status, loaded) && status.st_size == loaded->st_size &&
	    status.st_ctim.tv_sec == loaded->st_ctim.tv_sec &&
	    status.st_ctim.tv_nsec == loaded->st_ctim.tv_nsec)
		return true;
	validity->loaded_status = status;
	if (!trust_file_load(&trust, validity->trust_path, err)) {
		trust_store_free(&trust);
		error_add_prefix(err, "cannot check whether the signing key is revoked");
		return false;
	}
	trust_store_free(&validity->trust);
	validity->trust = trust;
	return true;
}

struct key_validity *
key_validity_load(const struct public_key *key, struct error *err)
{
	struct key_validity *validity = memory_calloc(sizeof(*validity));

	validity->key = *key;
	validity->trust_path = xdg_get_default_path(DEFAULT_PATH_TRUST, err);
	if (reload_if_changed(validity, err))
		return validity;
	key_validity_free(validity);
	return nullptr;
}

void
key_validity_free(struct key_validity *validity)
{
	if (!validity)
		return;
	trust_store_free(&validity->trust);
	free(validity->trust_path);
	free(validity);
}

/* Returns nullptr if the key is valid at `time_us`, or is not listed. */
static const char *
get_invalid_status(const struct key_validity *validity, int64_t time_us)
{
	const char *status = nullptr;
	bool is_in_period = false;

	for (size_t i = 0; i < validity->trust.count; i++) {
		const struct trusted_key *trusted = &validity->trust.items[i];

		if (memcmp(trusted->key.bytes, validity->key.bytes, PUBLIC_KEY_BYTES) != 0)
			continue;
		if (trusted->revoked)
			return "revoked";
		if (time_us > trusted->not_after_us)
			status = "retired";
		else if (time_us < trusted->not_before_us)
			status = "not yet valid";
		else
			is_in_period = true;
	}
	return is_in_period ? nullptr : status;
}

bool
key_validity_check(struct key_validity *validity, struct error *err)
{
	if (!reload_if_changed(validity, err))
		log_error("%s", err->message);
	const char *status = get_invalid_status(validity, timestamp_get_realtime());

	if (!status)
		return true;
	return FAIL(err,
	            "the signing key %.8s is %s in %s, so its receipts would be UNTRUSTED; move "
	            "the key file away and run `ardyn-capture keygen`",
	            public_key_to_hex(&validity->key).text, status, validity->trust_path);
}
