/* Commits permission changes, logs them and notifies the upper layers. */
#ifndef CAPTURE_GATEWAY_MODEL_TRANSACTION_H
#define CAPTURE_GATEWAY_MODEL_TRANSACTION_H

#include "capture/gateway/model/gateway_context.h"

/* Appends to the log the permission events that any process has queued in the database. */
void gateway_log_permission_events(struct gateway *gateway);
/* Commits the open transaction, then calls gateway_log_permission_events(). */
[[nodiscard]] bool gateway_commit(struct gateway *gateway, struct api_error *api_err);
/* Purges deleted credentials from the write-ahead log. If it is busy, retries on each tick. */
void gateway_truncate_wal(struct gateway *gateway);
/*
 * Aborts the unsent calls that a permission change forbids, and notifies the users of `changed`, or
 * all users if it is nullptr.
 */
void gateway_enforce_permissions(struct gateway *gateway, const struct connection *changed);

#endif
