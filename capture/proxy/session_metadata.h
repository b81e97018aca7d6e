/* Client info, server info and tool descriptors, cached for the records of later calls. */
#ifndef CAPTURE_PROXY_SESSION_METADATA_H
#define CAPTURE_PROXY_SESSION_METADATA_H

#include "capture/proxy/requests.h"

struct proxy_listed_tool {
	struct digest contract;
	char *descriptor; /* cached only if it defines Mcp-Param headers */
};

/* Stores the clientInfo of the `initialize` request in `session`. */
void session_metadata_update_client(struct session *session, const struct message *initialize);
/*
 * Stores the metadata in `result`, the reply to a request of `type`. Listed tools are recorded as
 * `contract` entries.
 */
void session_metadata_update_server(struct session *session, enum request_type type,
                                    struct span result);
/* Returns the cached descriptor of the tool that `request` calls, for mcp_headers.h; or absent. */
struct bytes session_metadata_get_descriptor(const struct session *session,
                                             const struct message *request);
/* Returns the record of a `call` entry, which borrows from `exchange`, `call` and `arena`. */
struct record session_metadata_make_call_record(struct exchange *exchange,
                                                const struct message *call, struct arena *arena);
void session_metadata_free(struct session *session);

#endif
