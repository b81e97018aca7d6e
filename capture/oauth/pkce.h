/* Proof Key for Code Exchange with the S256 method (RFC 7636). */
#ifndef CAPTURE_OAUTH_PKCE_H
#define CAPTURE_OAUTH_PKCE_H

/* 32 bytes in unpadded base64url, NUL-terminated. */
struct pkce_token {
	char text[44];
};

/* Returns a random token, for a code verifier or a `state` parameter. */
struct pkce_token pkce_generate_token(void);
/* Returns the code challenge of `verifier`. */
struct pkce_token pkce_compute_challenge(const char *verifier);

#endif
