#include "formats/os/text_file.h"

#include "formats/os/file.h"

/* Enough for about 400,000 heads. */
constexpr size_t HEADS_FILE_MAX_BYTES = 64 * MIB;
/* Enough for WITNESS_POLICY_LOGS_MAX logs with the longest names. */
constexpr size_t WITNESS_POLICY_MAX_BYTES = 4 * MIB;

json_t *
jansson_load_file(const char *path, size_t max_bytes, struct error *err)
{
	[[gnu::cleanup(buffer_free)]] struct buffer file = {};

	if (!file_read(path, max_bytes, &file, err))
		return nullptr;
	json_t *value = jansson_parse(buffer_get_bytes(&file), err);

	if (!value)
		error_add_prefix(err, "%s", path);
	return value;
}

bool
heads_load(struct heads *heads, const char *path, struct error *err)
{
	[[gnu::cleanup(buffer_free)]] struct buffer file = {};

	if (!file_read(path, HEADS_FILE_MAX_BYTES, &file, err))
		return false;
	if (heads_parse(heads, buffer_get_bytes(&file), err))
		return true;
	error_add_prefix(err, "%s", path);
	return false;
}

bool
witness_policy_load(struct witness_policy *policy, const char *path, struct error *err)
{
	[[gnu::cleanup(buffer_free)]] struct buffer file = {};

	if (!file_read(path, WITNESS_POLICY_MAX_BYTES, &file, err))
		return false;
	if (witness_policy_parse(policy, buffer_get_bytes(&file), err))
		return true;
	error_add_prefix(err, "%s", path);
	return false;
}

bool
witness_policy_load_with_quorum(struct witness_policy *policy, const char *path, struct error *err)
{
	if (!witness_policy_load(policy, path, err))
		return false;
	if (witness_policy_check_quorum(policy, err))
		return true;
	error_add_prefix(err, "%s", path);
	return false;
}
