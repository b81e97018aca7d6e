/* Validation of OAuth redirect URIs and sign-in redirect targets. Pure functions. */
#ifndef CAPTURE_GATEWAY_HTTP_AUTH_REDIRECTS_H
#define CAPTURE_GATEWAY_HTTP_AUTH_REDIRECTS_H

#include "formats/base/bytes.h"

/* Returns nullptr if a client may register the redirect URI `uri`, or else an error message. */
const char *redirect_validate_uri(const char *uri);
/* Returns true if `uri` is an http URI on a loopback host, as native clients use. */
bool redirect_is_loopback(const char *uri);
/* Compares two URIs exactly, but ignores the port of a loopback URI (RFC 8252, 7.3). */
bool redirect_matches(const char *registered, const char *requested);
/* Returns the scheme and authority of `uri`, for display to the user. */
struct bytes redirect_get_origin(const char *uri);
/* Returns true if `path` is an absolute path that no browser resolves to another origin. */
bool redirect_is_local_path(const char *path);

#endif
