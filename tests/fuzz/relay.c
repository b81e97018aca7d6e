/*
 * Runs the relay with an arbitrary client and server. The first byte of each input line selects an
 * event: `c` a client message, `s` a server message, `t` a timeout, and a digit an HTTP response of
 * that status class to the last request. An input that starts with "http" selects the HTTP
 * upstream. Property: the log verifies, and contains every call that was sent.
 */
#include "formats/archive/file_source.h"
#include "tests/fuzz/fuzz.h"

#include "capture/proxy/from_client.h"
#include "capture/proxy/from_server.h"
#include "capture/proxy/http_exchange.h"
#include "capture/proxy/session_teardown.h"
#include "tests/unit/temp_directory.h"
#include "verify/engine/engine.h"

constexpr int LINES_MAX = 32;

static struct exchange *last_sent;
static uint64_t sent_call_count;

static void
require_unambiguous_message(struct bytes text, bool is_to_server)
{
	struct span root, element;
	struct message message;

	REQUIRE(span_parse(text, &root, nullptr));
	struct scanner items = span_iterate(root);
	for (element = root; root.type != SPAN_ARRAY || span_next_element(&items, &element);) {
		message_read(element.raw, &message);
		REQUIRE(message.parse_error == MESSAGE_OK);
		sent_call_count += is_to_server && span_equals_string(message.method, "tools/call");
		if (root.type != SPAN_ARRAY)
			break;
	}
	REQUIRE(is_to_server || !memchr(text.ptr, '\r', text.len));
}

static void
deliver_to_client(struct session *, struct exchange *, enum output_type type, struct buffer *text)
{
	if (type != OUTPUT_END)
		require_unambiguous_message(buffer_get_bytes(text), false);
}

static void
send_to_server(struct exchange *exchange, struct buffer *text)
{
	require_unambiguous_message(buffer_get_bytes(text), true);
	exchange->is_sent = true;
	if (!exchange->session->proxy->server_ops->is_stdio)
		http_exchange_get_state(exchange);
	if (last_sent)
		exchange_unref(last_sent);
	last_sent = exchange_ref(exchange);
}

static void
ignore_flow_control(struct session *)
{
}

static void
ignore_completion(struct exchange *, bool)
{
}

static void
dispatch_event(struct session *session, char event_type, struct bytes text)
{
	bool is_http = !session->proxy->server_ops->is_stdio;

	if (event_type == 'c') {
		struct exchange *exchange = exchange_new(session);

		relay_handle_client_message(exchange, text);
		exchange_unref(exchange);
	} else if (event_type == 's' && (last_sent || !is_http)) {
		relay_handle_server_message(session, is_http ? last_sent : nullptr, text, NO_BYTES);
	} else if (event_type == 't' && last_sent) {
		exchange_abort(last_sent, NO_REPLY_TIMEOUT, "timeout");
	} else if (event_type >= '2' && event_type <= '5' && is_http && last_sent) {
		relay_handle_http_response(last_sent, 100 * (unsigned)(event_type - '0'), text);
	}
	journal_flush(recorder_get_journal(session->proxy->recorder));
}

static void
run_session(struct event_base *base, struct recorder *recorder, struct bytes script)
{
	struct proxy proxy = {
	    .base = base,
	    .recorder = recorder,
	    .options = &(struct proxy_options){.server_name = "fuzz"},
	    .client_ops =
	        &(struct client_transport_ops){.is_stdio = true,
	                                       .deliver = deliver_to_client,
	                                       .update_flow_control = ignore_flow_control},
	    .server_ops = &(
	        struct server_transport_ops){.is_stdio = !bytes_starts_with(script, BYTES("http")),
	                                     .send = send_to_server,
	                                     .on_completed = ignore_completion,
	                                     .free_exchange = http_exchange_free_state},
	};
	struct bytes line;

	TAILQ_INIT(&proxy.sessions);
	struct session *session = session_new(&proxy, false);
	for (int i = 0; i < LINES_MAX && bytes_split(&script, '\n', &line); i++)
		if (line.len > 0)
			dispatch_event(session, line.ptr[0], bytes_skip(line, 1));
	session_end(session, NO_REPLY_RECORDER_STOPPED, "end of input");
	REQUIRE(recorder_close(recorder, "end_of_input"));
	if (last_sent)
		exchange_unref(last_sent);
	last_sent = nullptr;
	session_unref(session);
	REQUIRE(TAILQ_EMPTY(&proxy.sessions));
}

static void
fuzz_input(struct bytes input)
{
	char store[] = "/dev/shm/ardyn-fuzz-XXXXXX", *paths[] = {store};
	struct signing_key *key = signing_key_generate();
	struct trust_store trust = {};
	struct error err;
	struct event_base *base = loop_new(LOOP_STANDARD_STREAMS, &err);

	REQUIRE(base && mkdtemp(store));
	struct recorder *recorder = recorder_open(
	    base, &(struct journal_options){.store = store, .key = key}, MASK_RECOGNISED, &err);
	REQUIRE(recorder);
	sent_call_count = 0;
	run_session(base, recorder, input);

	trust_store_add(&trust, signing_key_get_public_key(key), NO_BYTES);
	enum exit_status status = engine_run(
	    &(struct engine_options){
	        .input = {.open = source_open_files, .paths = paths, .path_count = 1},
	        .trust = &trust,
	        .min_receipts = sent_call_count,
	        .thread_count = 1},
	    nullptr);
	temp_directory_remove(store);
	REQUIRE(status == 0 || status == 3);
	trust_store_free(&trust);
	recorder_free(recorder);
	signing_key_free(key);
	event_base_free(base);
}
