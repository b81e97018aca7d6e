/*
 * The input is NUL-separated: a policy or lock file, call arguments, and a tool descriptor. The
 * last two are also compared as descriptors.
 */
#include "tests/fuzz/fuzz.h"

#include "audit/policy/argument_schema.h"
#include "audit/render/diff.h"
#include "formats/policy/file_path.h"
#include "formats/policy/policy.h"

static void
apply_argument_rules(const struct policy *policy, struct bytes text)
{
	[[gnu::cleanup(arena_free)]] struct arena scratch = {};
	struct span arguments;
	bool has_value;

	for (size_t i = 0; i < policy->arguments.count && span_parse(text, &arguments, nullptr);
	     i++) {
		const struct argument_rule *rule = &policy->arguments.items[i];

		/* `text` also serves as a descriptor. A rule without a path is never excluded. */
		REQUIRE(!argument_schema_excludes_path(text, rule) || rule->path);
		/* Masking never turns a violation into a pass. */
		if (argument_rule_apply(rule, arguments, false, &scratch, &has_value) !=
		    ARGUMENT_OK)
			REQUIRE(argument_rule_apply(rule, arguments, true, &scratch, &has_value) !=
			        ARGUMENT_OK);
	}
}

static void
check_descriptor_diff(struct bytes before, struct bytes after)
{
	[[gnu::cleanup(buffer_free)]] struct buffer diff = {};

	diff_append(&diff, &(struct tool_version){.descriptor = before},
	            &(struct tool_version){.descriptor = after});
	REQUIRE(diff.len > 0 && !bytes_contains(buffer_get_bytes(&diff), BYTES("\033")));
	for (struct bytes rest = buffer_get_bytes(&diff), line; bytes_split(&rest, '\n', &line);)
		REQUIRE(line.len >= 2 && strchr("+-!", line.ptr[0]));
}

static void
check_path_normalization(struct bytes path)
{
	[[gnu::cleanup(buffer_free)]] struct buffer normalized = {};

	if (file_path_normalize(&normalized, path) == FILE_PATH_UNCHANGED)
		return;
	REQUIRE(normalized.len <= path.len);
	if (path.ptr[0] == '/')
		REQUIRE(!bytes_contains(buffer_get_bytes(&normalized), BYTES("/../")));
}

static void
fuzz_input(struct bytes input)
{
	struct bytes text = BYTES(""), arguments = BYTES("");
	struct contract_lockfile lock = lockfile_init();
	struct policy policy;
	struct error err = {};

	bytes_split(&input, '\0', &text);
	bytes_split(&input, '\0', &arguments);
	check_descriptor_diff(arguments, input);
	check_path_normalization(input);
	json_auto_t *root = jansson_parse(text, &err);

	REQUIRE(lockfile_parse(&lock, root, &err) || err.message[0] != '\0');
	lockfile_free(&lock);
	err.message[0] = '\0';
	if (policy_parse(&policy, text, &err))
		apply_argument_rules(&policy, arguments);
	else
		REQUIRE(err.message[0] != '\0');
	policy_free(&policy);
}
