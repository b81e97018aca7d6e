#include "capture/proxy/session_log.h"

struct record
session_make_record(const struct session *session, enum record_kind kind)
{
	const struct proxy_options *options = session->proxy->options;

	return (struct record){
	    .kind = kind,
	    .server = bytes_from_string(options->server_name),
	    .actor = bytes_from_string(options->actor),
	    .session = *session->label ? bytes_from_string(session->label) : NO_BYTES,
	};
}

bool
session_refuse_private_key(struct session *session, struct bytes text)
{
	struct record record = session_make_record(session, KIND_REFUSAL);

	return recorder_refuse_private_key(session->proxy->recorder, &record, text);
}

void
session_record_message(struct session *session, const char *sender, struct span method,
                       struct bytes text)
{
	struct record record = session_make_record(session, KIND_MESSAGE);
	[[gnu::cleanup(arena_free)]] struct arena arena = {};

	record.from = bytes_from_string(sender);
	record.method = span_decode_string(method, &arena);
	recorder_append_entry(session->proxy->recorder, &record, text, nullptr);
}
