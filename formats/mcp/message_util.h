/* Message utilities that the proxy and the gateway share. */
#ifndef FORMATS_MCP_MESSAGE_UTIL_H
#define FORMATS_MCP_MESSAGE_UTIL_H

#include "formats/evidence/limits.h"
#include "formats/mcp/message.h"

/* Exceeds the record's limit, so that a credential is masked before the text is truncated. */
constexpr size_t PEER_TEXT_MAX_BYTES = 8 * NAME_MAX_BYTES;

/*
 * Returns "name/version" from `info`, a `clientInfo` or `serverInfo`, or nullptr if it has no name.
 * The caller frees the result.
 */
char *message_format_peer_name(struct span info);
/* Replaces CR and LF in `json` with spaces, for stdio. In valid JSON they are only whitespace. */
void message_replace_newlines(struct buffer *json);
/* Recovers `id` and `method` from `head` and `tail`, the two ends of an oversized message. */
void message_read_truncated(struct bytes head, struct bytes tail, struct message *out);

#endif
