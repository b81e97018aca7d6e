#include "formats/policy/contract_lockfile.h"

#include "formats/base/composite_key.h"
#include "formats/base/digest.h"
#include "formats/json/fields.h"

#define LOCKFILE_FORMAT LOCKFILE_FORMAT_PREFIX "1"

struct contract_lockfile
lockfile_init(void)
{
	return (struct contract_lockfile){.tools = MAP_OF(char), .contracts = MAP_OF(char)};
}

static bool
parse_contract(json_t *item, void *context, struct error *err)
{
	struct contract_lockfile *lockfile = context;
	struct bytes server = jansson_get_bytes(json_object_get(item, "server"));
	struct bytes tool = jansson_get_bytes(json_object_get(item, "tool"));
	struct bytes digest_text = jansson_get_bytes(json_object_get(item, "contract"));
	struct digest digest = {};

	if (!fields_check_keys(item, "server, tool, contract, description", err))
		return false;
	if (!server.ptr || !tool.ptr)
		return FAIL(err, "requires the string members \"server\" and \"tool\"");
	if (!hex_normalize(digest_text, digest.hex, DIGEST_HEX_LEN))
		return FAIL(err, "\"contract\" must be the complete digest, 64 hex digits");
	map_put(&lockfile->tools, COMPOSITE_KEY(&lockfile->key, server, tool), nullptr);
	map_put(&lockfile->contracts,
	        COMPOSITE_KEY(&lockfile->key, server, tool, digest_get_hex(&digest)), nullptr);
	return true;
}

bool
lockfile_parse(struct contract_lockfile *lockfile, json_t *root, struct error *err)
{
	if (!bytes_equal_string(jansson_get_bytes(json_object_get(root, "format")),
	                        LOCKFILE_FORMAT) ||
	    !json_object_get(root, "contracts"))
		return FAIL(err, "is not a lock file with \"format\": \"" LOCKFILE_FORMAT "\" and "
		                 "\"contracts\"; `contracts --write-lock` writes one");
	return fields_check_keys(root, "format, description, contracts", err) &&
	       fields_for_each_item(root, "contracts", parse_contract, lockfile, err);
}

enum lockfile_match
lockfile_lookup(struct contract_lockfile *lockfile, const struct record *record)
{
	if (map_find(&lockfile->contracts,
	             COMPOSITE_KEY(&lockfile->key, record->server, record->tool, record->contract)))
		return LOCKFILE_CONTRACT_MATCHES;
	return map_find(&lockfile->tools,
	                COMPOSITE_KEY(&lockfile->key, record->server, record->tool))
	           ? LOCKFILE_CONTRACT_DIFFERS
	           : LOCKFILE_TOOL_UNKNOWN;
}

void
lockfile_free(struct contract_lockfile *lockfile)
{
	map_clear(&lockfile->tools);
	map_clear(&lockfile->contracts);
	buffer_free(&lockfile->key);
}

void
lockfile_append_contract(json_t *contracts, struct bytes server, struct bytes tool,
                         struct bytes digest)
{
	json_array_append_new(
	    contracts, json_pack("{s:o,s:o,s:o}", "server", jansson_new_string(server), "tool",
	                         jansson_new_string(tool), "contract", jansson_new_string(digest)));
}

/* The output is ASCII and has no timestamps, so that a diff shows every change and nothing else. */
void
lockfile_write(struct buffer *out, json_t *contracts)
{
	jansson_append(out,
	               json_pack("{s:s,s:o}", "format", LOCKFILE_FORMAT, "contracts", contracts),
	               JSON_INDENT(2) | JSON_ENSURE_ASCII);
	buffer_append_char(out, '\n');
}
