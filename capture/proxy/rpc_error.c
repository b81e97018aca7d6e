#include "capture/proxy/rpc_error.h"

#include "formats/base/memory.h"
#include "formats/mcp/jsonrpc_writer.h"

void
rpc_error_write(struct buffer *out, struct bytes id, const struct rpc_error *error)
{
	AUTO_FREE char *message = memory_printf("ardyn-capture: %s", error->message);

	jsonrpc_write_error(out, id, error->code, message,
	                    json_pack("{s:s}", "reason", error->reason));
}
