#include "capture/oauth/grant.h"

#include "capture/oauth/operation.h"

bool
grant_is_valid(const json_t *grant)
{
	return json_integer_value(json_object_get(grant, "version")) == GRANT_VERSION &&
	       oauth_get_string(grant, "access_token") &&
	       oauth_get_string(grant, "token_endpoint") && oauth_get_string(grant, "client_id") &&
	       oauth_get_string(grant, "resource") && oauth_get_string(grant, "issuer") &&
	       oauth_get_string(grant, "server_url");
}

const char *
grant_get_access_token(const json_t *grant)
{
	return oauth_get_string(grant, "access_token");
}

size_t
grant_get_secrets(const json_t *grant, struct bytes out[GRANT_SECRETS_MAX])
{
	static const char *const names[GRANT_SECRETS_MAX] = {"access_token", "refresh_token",
	                                                     "client_secret"};
	size_t count = 0;

	for (size_t i = 0; i < COUNT_OF(names); i++)
		if (oauth_get_string(grant, names[i]))
			out[count++] = bytes_from_string(oauth_get_string(grant, names[i]));
	return count;
}

bool
grant_can_refresh(const json_t *grant)
{
	return oauth_get_string(grant, "refresh_token") != nullptr;
}

int64_t
grant_get_refresh_time(const json_t *grant)
{
	const json_t *refresh_time = json_object_get(grant, "due_at_us");

	return refresh_time ? json_integer_value(refresh_time) : INT64_MAX;
}

bool
grant_needs_refresh(const json_t *grant, int64_t now_us)
{
	return now_us >= grant_get_refresh_time(grant);
}
