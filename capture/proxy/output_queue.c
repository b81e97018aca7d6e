#include "capture/proxy/output_queue.h"

struct queued_output {
	struct session *session;
	struct exchange *exchange;
	enum output_type output_type;
	bool needs_log;
	struct buffer text, reply_ids;
};

static struct buffer
move_buffer(struct buffer *source)
{
	struct buffer moved = source ? *source : (struct buffer){};

	if (source)
		*source = (struct buffer){};
	return moved;
}

static void
free_output(struct queued_output *output)
{
	buffer_free(&output->text);
	buffer_free(&output->reply_ids);
	if (output->exchange)
		exchange_unref(output->exchange);
	session_unref(output->session);
	free(output);
}

static void
withhold_replies(struct queued_output *output)
{
	static const struct rpc_error error = {
	    RPC_NOT_RECORDED, "not_recorded",
	    "the server replied, but the log cannot be written, so the reply is withheld"};
	struct bytes rest = buffer_get_bytes(&output->reply_ids), id;

	while (bytes_split(&rest, '\n', &id)) {
		output->text.len = 0;
		rpc_error_write(&output->text, id, &error);
		output->session->proxy->client_ops->deliver(output->session, output->exchange,
		                                            OUTPUT_REPLY, &output->text);
	}
}

static void
send_to_client(void *context, bool written)
{
	struct queued_output *output = context;

	if (written || !output->needs_log)
		output->session->proxy->client_ops->deliver(output->session, output->exchange,
		                                            output->output_type, &output->text);
	else
		withhold_replies(output);
	free_output(output);
}

static void
enqueue_output(struct queued_output initial)
{
	struct queued_output *output = memory_realloc(nullptr, 1, sizeof(*output));

	*output = initial;
	output->session->ref_count++;
	if (output->exchange)
		exchange_ref(output->exchange);
	recorder_on_durable(output->session->proxy->recorder, send_to_client, output);
}

void
output_queue_add_for_client(struct session *session, struct exchange *exchange,
                            enum output_type output_type, struct buffer *text,
                            struct buffer *reply_ids)
{
	enqueue_output((struct queued_output){session, exchange, output_type, true,
	                                      move_buffer(text), move_buffer(reply_ids)});
}

void
output_queue_add_error(struct exchange *exchange, struct bytes id, const struct rpc_error *error)
{
	struct queued_output output = {.session = exchange->session, .exchange = exchange};

	output.output_type = OUTPUT_REPLY;
	rpc_error_write(&output.text, id, error);
	enqueue_output(output);
}

void
output_queue_add_marker(struct exchange *exchange, enum output_type output_type)
{
	enqueue_output((struct queued_output){
	    .session = exchange->session, .exchange = exchange, .output_type = output_type});
}
