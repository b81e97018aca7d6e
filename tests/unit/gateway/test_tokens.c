/* Tests that cached token lookups are invalidated by expiry, revocation and rollback. */
#include "tests/unit/unit.h"

#include <time.h>

#include "capture/state/tokens.h"
#include "tests/unit/temp_directory.h"

static time_t now_s = 1800000000;

int
clock_gettime(clockid_t, struct timespec *now)
{
	*now = (struct timespec){.tv_sec = now_s};
	return 0;
}

static bool
authenticate_rest_token(struct state *gateway, const struct secret_text *token, struct actor *actor)
{
	return token_authenticate(gateway, TOKEN_REST, bytes_from_string(token->text), nullptr,
	                          actor);
}

TEST(test_token_cache_rejects_invalidated_tokens)
{
	char directory[] = "/tmp/ardyn-test-XXXXXX";
	struct state gateway, command;
	struct secret_text token;
	struct actor actor;
	struct error err;

	assert_true(mkdtemp(directory) && state_open(&gateway, directory, &err) &&
	            state_open(&command, directory, &err));
	assert_true(
	    user_add(&command, "reader", &(struct password_hash){"none"}, false, "os:test", &err));
	for (int scenario = 0; scenario < 4; scenario++) {
		assert_true(token_create_rest(&command, "reader", DAY_US, "os:test", &token, &err));
		assert_true(authenticate_rest_token(&gateway, &token, &actor) &&
		            authenticate_rest_token(&gateway, &token, &actor));
		assert_false(token_authenticate(&gateway, TOKEN_ACCESS,
		                                bytes_from_string(token.text), nullptr,
		                                &(struct actor){}));
		assert_false(token_authenticate(&gateway, TOKEN_REST, bytes_from_string(token.text),
		                                "", &(struct actor){}));
		assert_int_equal(token_get_family_owner(&gateway, actor.family), actor.id);
		if (scenario == 0)
			now_s += 86400;
		else if (scenario == 3)
			assert_true(user_set_disabled(&command, "reader", true, "os:test", &err));
		else
			assert_true(token_revoke_family(scenario == 1 ? &command : &gateway,
			                                actor.family, "os:test", &err));
		assert_true(scenario == 0 || token_get_family_owner(&gateway, actor.family) == 0);
		assert_false(authenticate_rest_token(&gateway, &token, &actor));
	}

	/* A token from a transaction that was rolled back must not stay cached. */
	assert_true(user_set_disabled(&command, "reader", false, "os:test", &err));
	database_begin(gateway.db);
	token = token_issue(
	    &gateway, &(struct token_params){.user_id = 1, .lifetime_us = DAY_US, .family = "f"});
	assert_true(authenticate_rest_token(&gateway, &token, &actor));
	database_rollback(gateway.db);
	assert_false(authenticate_rest_token(&gateway, &token, &actor));

	state_close(&command);
	state_close(&gateway);
	temp_directory_remove(directory);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
	    cmocka_unit_test(test_token_cache_rejects_invalidated_tokens)};

	program_init("test");
	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
