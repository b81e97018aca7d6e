/*
 * The result of a login: the tokens, with the client, issuer and resource that they are bound to. A
 * grant is a versioned JSON object, which its owner stores encrypted.
 */
#ifndef CAPTURE_OAUTH_GRANT_H
#define CAPTURE_OAUTH_GRANT_H

#include "formats/json/jansson_util.h"

constexpr int GRANT_VERSION = 1;
constexpr size_t GRANT_SECRETS_MAX = 3;

/* Returns true if `grant` has GRANT_VERSION and all required members. */
bool grant_is_valid(const json_t *grant);
/* Returns the access token, which is a valid header value and which `grant` owns. */
const char *grant_get_access_token(const json_t *grant);
/* Stores every secret of `grant` in `out`, and returns their count. */
size_t grant_get_secrets(const json_t *grant, struct bytes out[GRANT_SECRETS_MAX]);
bool grant_can_refresh(const json_t *grant);
/*
 * Returns when to refresh `grant`, in Unix microseconds: shortly before the access token expires,
 * or INT64_MAX if the issuer gave no lifetime.
 */
int64_t grant_get_refresh_time(const json_t *grant);
bool grant_needs_refresh(const json_t *grant, int64_t now_us);

#endif
