/* Lists the secrets in an HTTP request. Error pages quote the URL and headers they received. */
#ifndef CAPTURE_RECORDER_REQUEST_SECRETS_H
#define CAPTURE_RECORDER_REQUEST_SECRETS_H

#include "capture/recorder/masker.h"

/* Receives each `secret`, which is not empty and is valid only during the call. */
typedef void secret_visitor_fn(void *context, struct bytes secret);
/* The type of masker_add_secret() and masker_remove_secret(). */
typedef void masker_update_fn(struct masker *masker, struct bytes secret);

/*
 * Calls `visit` for the user, password, path, path segments, query and query values of `url`,
 * except short plain words and numbers. Does nothing if `url` is nullptr or invalid.
 */
void request_secrets_visit_url(const char *url, secret_visitor_fn *visit, void *context);
/*
 * Calls `visit` for `value`, and for each value in a Cookie header. Skips values under 8 bytes and
 * standard headers that hold no secret. Mcp-Session-Id is a secret.
 */
void request_secrets_visit_header(const char *name, struct bytes value, secret_visitor_fn *visit,
                                  void *context);

/*
 * Calls `update_secret` on `masker` for each secret that request_secrets_visit_url() finds in
 * `url`.
 */
void request_secrets_update_url(struct masker *masker, masker_update_fn *update_secret,
                                const char *url);
/*
 * Calls `update_secret` on `masker` for each secret that request_secrets_visit_header() finds in
 * the header `name`: `value`.
 */
void request_secrets_update_header(struct masker *masker, masker_update_fn *update_secret,
                                   const char *name, struct bytes value);

#endif
