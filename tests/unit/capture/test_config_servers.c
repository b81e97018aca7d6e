/* Tests servers_load(), which reads a client's configuration for the gateway. */
#include "tests/unit/unit.h"

#include <sys/mman.h>
#include <unistd.h>

#include "capture/client_config/servers.h"
#include "formats/base/memory.h"
#include "formats/json/jansson_util.h"
#include "formats/os/file.h"

/* Returns a copy of `text` with each ' replaced by ", so that JSON literals need no escapes. */
static char *
convert_quotes(const char *text)
{
	char *copy = memory_copy_string(bytes_from_string(text));

	for (char *cursor = copy; (cursor = strchr(cursor, '\''));)
		*cursor = '"';
	return copy;
}

static void
assert_loaded_servers(const char *config, const char *expected)
{
	AUTO_FREE char *text = convert_quotes(config);
	AUTO_FREE char *expected_json = convert_quotes(expected);
	int fd = memfd_create("config", 0);
	AUTO_FREE char *path = memory_printf("/proc/self/fd/%d", fd);
	struct buffer actual_json = {};
	struct error err;

	assert_true(file_write_all(fd, bytes_from_string(text)));
	jansson_append(&actual_json, servers_load(path, &err), JSON_COMPACT | JSON_SORT_KEYS);
	assert_buffer(&actual_json, expected_json);
	close(fd);
}

TEST(test_load_expands_variables)
{
	setenv("SET", "1", 1);
	unsetenv("UNSET");
	assert_loaded_servers(
	    "{'mcpServers':{'a':{'command':'${SET}${env:SET}','args':['${UNSET:-x}/${',8]},"
	    "'b':{'url':'${UNSET}'}}}",
	    "[{'command':['11','x/${','8'],'env':{},'name':'a'},"
	    "{'name':'b','problem':'undefined variable: UNSET'}]");
}

TEST(test_load_accepts_dotnet_member_names)
{
	assert_loaded_servers(
	    "{'McpServers':[{'Name':'a','Command':'c','EnvironmentVariables':{'K':'v'}}]}",
	    "[{'command':['c'],'env':{'K':'v'},'name':'a'}]");
}

TEST(test_load_rejects_disabled_server)
{
	assert_loaded_servers(
	    "{'McpServers':{'a':{'Command':'c','Enabled':false},'b':{'command':'c','disabled':true}"
	    "}}",
	    "[{'name':'a','problem':'the server is disabled'},{'name':'b','problem':'the server is "
	    "disabled'}]");
}

TEST(test_load_unwraps_wrapped_server)
{
	assert_loaded_servers(
	    "{'projects':{'p':{'mcpServers':{'a':{'command':'ardyn-capture','env':{'V':'1'},"
	    "'args':['proxy','--header-env','K=V','--url','u']}}}}}",
	    "[{'headers':{'K':'1'},'name':'a','project':'p','url':'u'}]");
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
	    cmocka_unit_test(test_load_expands_variables),
	    cmocka_unit_test(test_load_accepts_dotnet_member_names),
	    cmocka_unit_test(test_load_rejects_disabled_server),
	    cmocka_unit_test(test_load_unwraps_wrapped_server),
	};

	program_init("test");
	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
