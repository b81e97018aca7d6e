/* The limits of docs/format.md. Writers must not exceed them, and readers enforce them. */
#ifndef FORMATS_EVIDENCE_LIMITS_H
#define FORMATS_EVIDENCE_LIMITS_H

#include "formats/base/bytes.h"

constexpr size_t MESSAGE_MAX_BYTES = 64 * MIB;
/* Escaping a message as a JSON string at most doubles its size. */
constexpr size_t ENTRY_MAX_BYTES = 160 * MIB;
constexpr size_t RECORD_MAX_BYTES = 64 * KIB;
/* Applies to a tool name, a method, an id token and a task id. */
constexpr size_t NAME_MAX_BYTES = KIB;
constexpr int PENDING_CALLS_MAX = 65536;
constexpr int OPEN_HEADS_MAX = 256;

#endif
