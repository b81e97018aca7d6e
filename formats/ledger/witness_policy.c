#include "formats/ledger/witness_policy.h"

#include "formats/base/map.h"
#include "formats/base/utf8.h"
#include "formats/ledger/ledger.h"

struct definition {
	struct witness_group singleton; /* the witness or group, as the only member of a group */
	bool is_member;
};

struct parser {
	struct witness_policy *policy;
	struct map definitions; /* by name */
	bool has_quorum_line;
};

static bool
is_blank(char c)
{
	return c == ' ' || c == '\t';
}

/* Returns the next field of *line, which is empty at the end of the line, and advances *line. */
static struct bytes
read_field(struct bytes *line)
{
	while (line->len > 0 && is_blank(line->ptr[0]))
		*line = bytes_skip(*line, 1);
	struct bytes field = {line->ptr, 0};

	while (field.len < line->len && !is_blank(field.ptr[field.len]))
		field.len++;
	*line = bytes_skip(*line, field.len);
	return field;
}

static bool
check_line_end(struct bytes rest, const char *syntax, struct error *err)
{
	if (bytes_contains(rest, BYTES("#")))
		return FAIL(err, "a comment must be on a line of its own");
	if (read_field(&rest).len > 0)
		return FAIL(err, "too many fields; expected \"%s\"", syntax);
	return true;
}

static bool
parse_key_and_url(struct bytes rest, enum note_key_type type, struct note_key *key,
                  struct bytes *url, struct error *err)
{
	if (!note_key_parse(read_field(&rest), type, key, err))
		return false;
	*url = read_field(&rest);
	if (bytes_starts_with(*url, BYTES("#")))
		return FAIL(err, "a comment must be on a line of its own");
	return check_line_end(
	    rest, type == NOTE_KEY_LOG ? "log KEY [URL]" : "witness NAME KEY [URL]", err);
}

static bool
has_public_key(const struct note_key *key, const struct public_key *public_key)
{
	return memcmp(key->public_key.bytes, public_key->bytes, PUBLIC_KEY_BYTES) == 0;
}

static bool
check_distinct(const struct note_key *key, const struct note_key *other, struct error *err)
{
	if (key->type == other->type && has_public_key(key, &other->public_key))
		return FAIL(err, "an earlier line has the same public key");
	if (memcmp(key->id, other->id, sizeof(key->id)) == 0 && strcmp(key->name, other->name) == 0)
		return FAIL(err, "an earlier line has the same key name and key id");
	return true;
}

static bool
check_key_is_new(const struct witness_policy *policy, const struct note_key *key, struct error *err)
{
	for (size_t i = 0; i < policy->logs.count; i++)
		if (!check_distinct(key, &policy->logs.items[i], err))
			return false;
	for (int i = 0; i < policy->witness_count; i++)
		if (!check_distinct(key, &policy->witnesses[i].key, err))
			return false;
	return true;
}

static bool
parse_log(struct witness_policy *policy, struct bytes rest, struct error *err)
{
	struct note_key key;
	struct bytes url;

	if (policy->logs.count == WITNESS_POLICY_LOGS_MAX)
		return FAIL(err, "more than %d logs", WITNESS_POLICY_LOGS_MAX);
	if (!parse_key_and_url(rest, NOTE_KEY_LOG, &key, &url, err))
		return false;
	if (!check_key_is_new(policy, &key, err))
		return false;
	*LIST_APPEND(&policy->logs) = key;
	return true;
}

static bool
define_name(struct parser *parser, struct bytes name, struct witness_group singleton,
            struct error *err)
{
	if (bytes_equal_string(name, "none"))
		return FAIL(err, "the name \"none\" is reserved");
	if (map_find(&parser->definitions, name))
		return FAIL(err, "\"%.*s\" is already defined", BYTES_ARG(name));
	struct definition *definition = map_put(&parser->definitions, name, nullptr);

	definition->singleton = singleton;
	definition->singleton.threshold = 1;
	return true;
}

static struct definition *
find_definition(const struct parser *parser, struct bytes name, struct error *err)
{
	struct definition *definition = map_find(&parser->definitions, name);

	if (!definition)
		error_set(err, "\"%.*s\" is not a witness or a group that an earlier line defines",
		          BYTES_ARG(name));
	return definition;
}

static bool
parse_witness(struct parser *parser, struct bytes rest, struct error *err)
{
	struct witness_policy *policy = parser->policy;
	struct bytes name = read_field(&rest), url;
	int index = policy->witness_count;
	struct note_key key;

	if (index == WITNESS_POLICY_WITNESSES_MAX)
		return FAIL(err, "more than %d witnesses", WITNESS_POLICY_WITNESSES_MAX);
	if (rest.len == 0)
		return FAIL(err, "expected \"witness NAME KEY [URL]\"");
	if (!parse_key_and_url(rest, NOTE_KEY_WITNESS, &key, &url, err))
		return false;
	if (!check_key_is_new(policy, &key, err))
		return false;
	if (!define_name(parser, name, (struct witness_group){.witnesses = UINT64_C(1) << index},
	                 err))
		return false;
	policy->witness_count++;
	policy->witnesses = memory_realloc(policy->witnesses, (size_t)policy->witness_count,
	                                   sizeof(*policy->witnesses));
	policy->witnesses[index] = (struct policy_witness){
	    memory_copy_string(name), key, url.len > 0 ? memory_copy_string(url) : nullptr};
	return true;
}

static int
count_members(const struct witness_group *group)
{
	return __builtin_popcountll(group->witnesses) + __builtin_popcountll(group->groups);
}

static bool
parse_threshold(struct bytes text, struct witness_group *group, struct error *err)
{
	uint64_t member_count = (uint64_t)count_members(group), threshold = 0;

	if (bytes_equal_string(text, "any"))
		threshold = 1;
	else if (bytes_equal_string(text, "all"))
		threshold = member_count;
	else if (!bytes_parse_uint(text, member_count, &threshold) || threshold == 0)
		return FAIL(err, "the threshold \"%.*s\" is not any, all or a number from 1 to %d",
		            BYTES_ARG(text), count_members(group));
	group->threshold = (int)threshold;
	return true;
}

static bool
parse_group(struct parser *parser, struct bytes rest, struct error *err)
{
	struct witness_policy *policy = parser->policy;
	struct bytes name = read_field(&rest);
	struct bytes threshold = read_field(&rest);
	struct witness_group group = {};
	int index = policy->group_count;

	if (index == WITNESS_POLICY_GROUPS_MAX)
		return FAIL(err, "more than %d groups", WITNESS_POLICY_GROUPS_MAX);
	if (rest.len == 0)
		return FAIL(err, "expected \"group NAME any|all|COUNT MEMBER...\"");
	while (rest.len > 0) {
		struct bytes member_name = read_field(&rest);
		struct definition *member = find_definition(parser, member_name, err);

		if (!member)
			return false;
		if (member->is_member)
			return FAIL(err, "\"%.*s\" is already a member of a group",
			            BYTES_ARG(member_name));
		member->is_member = true;
		group.witnesses |= member->singleton.witnesses;
		group.groups |= member->singleton.groups;
	}
	if (!parse_threshold(threshold, &group, err))
		return false;
	policy->groups[policy->group_count++] = group;
	return define_name(parser, name, (struct witness_group){.groups = UINT64_C(1) << index},
	                   err);
}

static bool
parse_quorum(struct parser *parser, struct bytes rest, struct error *err)
{
	struct bytes name = read_field(&rest);

	if (parser->has_quorum_line)
		return FAIL(err, "a second quorum line");
	parser->has_quorum_line = true;
	if (!check_line_end(rest, "quorum NAME", err))
		return false;
	if (bytes_equal_string(name, "none"))
		return true;
	const struct definition *definition = find_definition(parser, name, err);

	if (!definition)
		return false;
	parser->policy->quorum = definition->singleton;
	return true;
}

static bool
parse_line(struct parser *parser, struct bytes line, struct error *err)
{
	for (size_t i = 0; i < line.len; i++) {
		uint8_t c = (uint8_t)line.ptr[i];

		if (c == '\r')
			return FAIL(
			    err, "a line ends in CR; save the file with LF or CRLF line endings");
		if ((c < ' ' && c != '\t') || c == 0x7F)
			return FAIL(err, "control character 0x%02x", c);
	}
	struct bytes keyword = read_field(&line);

	if (keyword.len == 0 || keyword.ptr[0] == '#')
		return true;
	if (bytes_equal_string(keyword, "log"))
		return parse_log(parser->policy, line, err);
	if (bytes_equal_string(keyword, "witness"))
		return parse_witness(parser, line, err);
	if (bytes_equal_string(keyword, "group"))
		return parse_group(parser, line, err);
	if (bytes_equal_string(keyword, "quorum"))
		return parse_quorum(parser, line, err);
	return FAIL(err, "expected a line that starts with log, witness, group, quorum or #");
}

static bool
parse_lines(struct parser *parser, struct bytes text, struct error *err)
{
	struct bytes line;

	for (size_t line_number = 1; bytes_split(&text, '\n', &line); line_number++) {
		if (!parse_line(parser, bytes_trim(line), err)) {
			error_add_prefix(err, "line %zu", line_number);
			return false;
		}
	}
	return true;
}

bool
witness_policy_parse(struct witness_policy *policy, struct bytes text, struct error *err)
{
	struct parser parser = {.policy = policy, .definitions = MAP_OF(struct definition)};

	if (!utf8_check_bom(&text, err))
		return false;
	bool is_valid = parse_lines(&parser, text, err);

	map_clear(&parser.definitions);
	if (!is_valid)
		return false;
	if (policy->logs.count == 0)
		return FAIL(err, "the policy has no log line, so it names no origin");
	return true;
}

/* `splittable_groups` is the set of the earlier groups for which this function returns true. */
static bool
is_satisfied_by_disjoint_sets(const struct witness_group *group, uint64_t splittable_groups)
{
	return 2 * group->threshold <=
	       count_members(group) + __builtin_popcountll(group->groups & splittable_groups);
}

bool
witness_policy_check_quorum(const struct witness_policy *policy, struct error *err)
{
	uint64_t splittable_groups = 0;

	for (int i = 0; i < policy->witness_count; i++)
		if (witness_policy_find_log(policy, &policy->witnesses[i].key.public_key))
			return FAIL(err,
			            "the witness \"%s\" has the public key of a log, so the log's "
			            "holder can cosign; a witness needs its own key",
			            policy->witnesses[i].name);
	for (size_t i = 0; i < policy->logs.count; i++)
		if (!ledger_origin_is_valid(bytes_from_string(policy->logs.items[i].name)))
			return FAIL(err,
			            "the log name \"%s\" is not an origin: " LEDGER_ORIGIN_RULE,
			            policy->logs.items[i].name);
	if (policy->quorum.threshold == 0)
		return FAIL(err, "the policy has \"quorum none\" or no quorum line, so it requires "
		                 "no witness");
	for (int i = 0; i < policy->group_count; i++)
		if (is_satisfied_by_disjoint_sets(&policy->groups[i], splittable_groups))
			splittable_groups |= UINT64_C(1) << i;
	if (is_satisfied_by_disjoint_sets(&policy->quorum, splittable_groups))
		return FAIL(err,
		            "two disjoint sets of witnesses can satisfy the quorum, so lagging "
		            "witnesses could cosign a truncated ledger; require a majority");
	return true;
}

bool
witness_policy_has_origin(const struct witness_policy *policy, struct bytes origin)
{
	for (size_t i = 0; i < policy->logs.count; i++)
		if (bytes_equal_string(origin, policy->logs.items[i].name))
			return true;
	return false;
}

const struct note_key *
witness_policy_find_log(const struct witness_policy *policy, const struct public_key *public_key)
{
	for (size_t i = 0; i < policy->logs.count; i++)
		if (has_public_key(&policy->logs.items[i], public_key))
			return &policy->logs.items[i];
	return nullptr;
}

void
witness_policy_free(struct witness_policy *policy)
{
	for (int i = 0; i < policy->witness_count; i++) {
		free(policy->witnesses[i].name);
		free(policy->witnesses[i].url);
	}
	free(policy->witnesses);
	free(policy->logs.items);
	*policy = (struct witness_policy){};
}
