/* Parses the WWW-Authenticate header (RFC 9110, section 11.6.1). */
#ifndef CAPTURE_OAUTH_CHALLENGE_H
#define CAPTURE_OAUTH_CHALLENGE_H

/*
 * Returns the parameter `name` of the Bearer challenge in `header`, or nullptr. The caller frees
 * the result.
 */
char *challenge_get_parameter(const char *header, const char *name);

#endif
