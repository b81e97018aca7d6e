/* The parts of an upstream server's URL that the gateway treats as credentials. */
#ifndef CAPTURE_GATEWAY_MODEL_URL_SECRETS_H
#define CAPTURE_GATEWAY_MODEL_URL_SECRETS_H

#include <jansson.h>

/*
 * Appends to the array `secrets` each path segment and query value of `url` that is not made of
 * plain words, and each query value with a credential's name. `url` may be nullptr.
 */
void url_secrets_append(json_t *secrets, const char *url);

#endif
