/* The names and descriptions of the MCP endpoint's OAuth scopes. */
#ifndef CAPTURE_GATEWAY_HTTP_AUTH_SCOPES_H
#define CAPTURE_GATEWAY_HTTP_AUTH_SCOPES_H

#include "capture/state/tokens.h"

struct scope_info {
	unsigned bit; /* one enum token_scope value */
	const char *name, *description;
};

/* All scopes, terminated by an entry whose name is nullptr. */
extern const struct scope_info scope_table[];

/*
 * Parses the space-separated scope names in `text` into *bits. Returns false for an unknown name.
 * Ignores openid and offline_access, which some clients always request.
 */
[[nodiscard]] bool scopes_parse(const char *text, unsigned *bits);
/* Returns the space-separated names of the scopes in `bits`. The caller frees the string. */
char *scopes_format(unsigned bits);

#endif
