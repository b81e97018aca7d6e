/*
 * Generates seeded, signed evidence for the benchmarks, much faster than a recorder, and prints the
 * public key. The type "tools" gives logs in which each call has a distinct server, tool and
 * descriptor.
 */
#include <fcntl.h>
#include <inttypes.h>
#include <sodium.h>
#include <stdio.h>
#include <unistd.h>

#include "formats/base/timestamp.h"
#include "formats/evidence/document.h"
#include "formats/json/canonical.h"
#include "formats/mcp/contract.h"
#include "formats/os/file.h"
#include "formats/os/log.h"

constexpr int64_t START_US = 1796115600000000; /* 2026-12-01T09:00:00Z */
constexpr uint32_t MAX_ENTRY_INTERVAL_US = 1500000;

static const char *const words[] = {
    "the",      "invoice", "customer", "of",     "quarterly", "report",  "and",    "shipment",
    "was",      "delayed", "because",  "order",  "total",     "refund",  "to",     "warehouse",
    "approved", "pending", "review",   "ticket", "Zürich",    "account", "ledger", "balance",
    "in",       "for",     "updated",  "status", "contract",  "note",    "a",      "is",
};
static const char *const tools[] = {"read_note", "search", "list_orders", "create_ticket", "fetch"};

struct evidence_generator {
	uint64_t random_state;
	uint8_t secret[crypto_sign_SECRETKEYBYTES];
	char key[2 * crypto_sign_PUBLICKEYBYTES], store[ID_HEX_LEN], log[ID_HEX_LEN];
	int64_t time_us;
	uint64_t seq;
	struct digest prev;
	struct buffer out, text;
	bool has_distinct_tools;
};

/* An entry together with the memory that it borrows. */
struct signed_entry {
	struct entry entry;
	struct buffer record, content;
	char sig[SIGNATURE_HEX_LEN];
};

static uint32_t
get_random_below(struct evidence_generator *generator, uint32_t limit)
{
	generator->random_state =
	    generator->random_state * 6364136223846793005u + 1442695040888963407u;
	return (uint32_t)(generator->random_state >> 33) % limit;
}

static void
fill_random_bytes(struct evidence_generator *generator, uint8_t *out, size_t len)
{
	for (size_t i = 0; i < len; i++)
		out[i] = (uint8_t)get_random_below(generator, 256);
}

static void
generate_id(struct evidence_generator *generator, char *hex)
{
	uint8_t id[ID_HEX_LEN / 2];

	fill_random_bytes(generator, id, sizeof(id));
	hex_encode(hex, id, sizeof(id));
}

/* Appends a JSON string of prose or, if `as_rows`, of JSON rows, which the log escapes twice. */
static void
add_text(struct evidence_generator *generator, struct buffer *out, size_t len, bool as_rows)
{
	generator->text.len = 0;
	while (generator->text.len < (as_rows ? len * 5 / 6 : len)) {
		const char *word = words[get_random_below(generator, COUNT_OF(words))];

		if (as_rows)
			buffer_printf(&generator->text,
			              "{\"id\": %u, \"status\": \"%s\", \"total\": %u.%02u}\n",
			              get_random_below(generator, 100000), word,
			              get_random_below(generator, 1000),
			              get_random_below(generator, 100));
		else
			buffer_printf(&generator->text, "%s%c", word,
			              get_random_below(generator, 12) == 0 ? '\n' : ' ');
	}
	canonical_append_string(out, buffer_get_bytes(&generator->text));
}

static void
sign_entry(struct evidence_generator *generator, struct signed_entry *signed_entry,
           struct record record)
{
	uint8_t sig[crypto_sign_BYTES];
	struct digest body;

	record.log = (struct bytes){generator->log, sizeof(generator->log)};
	record.key = (struct bytes){generator->key, sizeof(generator->key)};
	record.seq = generator->seq++;
	record.prev = record.seq > 0 ? digest_get_hex(&generator->prev) : NO_BYTES;
	record.time_us = generator->time_us += get_random_below(generator, MAX_ENTRY_INTERVAL_US);
	signed_entry->entry.content =
	    signed_entry->content.len > 0 ? buffer_get_bytes(&signed_entry->content) : NO_BYTES;
	if (signed_entry->entry.content.ptr) {
		fill_random_bytes(generator, signed_entry->entry.salt, SALT_BYTES);
		body = entry_compute_content_digest(&signed_entry->entry);
		record.body_digest = digest_get_hex(&body);
		record.body_bytes = signed_entry->content.len;
	}
	signed_entry->record.len = 0;
	record_write(&signed_entry->record, &record);
	crypto_sign_detached(sig, nullptr, (const uint8_t *)signed_entry->record.ptr,
	                     signed_entry->record.len, generator->secret);
	hex_encode(signed_entry->sig, sig, sizeof(sig));
	signed_entry->entry.signed_bytes = buffer_get_bytes(&signed_entry->record);
	signed_entry->entry.sig = (struct bytes){signed_entry->sig, sizeof(signed_entry->sig)};
	generator->prev = entry_compute_hash(&signed_entry->entry);
}

static void
add_line(struct evidence_generator *generator, const struct signed_entry *signed_entry)
{
	entry_write(&generator->out, &signed_entry->entry);
	buffer_append_char(&generator->out, '\n');
}

static struct digest
add_contract(struct evidence_generator *generator, const char *server, const char *tool)
{
	static struct signed_entry signed_entry;

	signed_entry.content.len = 0;
	buffer_printf(&signed_entry.content,
	              "{\"name\":\"%s\",\"inputSchema\":{},\"description\":", tool);
	add_text(generator, &signed_entry.content, 200, false);
	buffer_append_char(&signed_entry.content, '}');
	struct digest contract = contract_compute_digest(buffer_get_bytes(&signed_entry.content));

	sign_entry(generator, &signed_entry,
	           (struct record){.kind = KIND_CONTRACT,
	                           .server = bytes_from_string(server),
	                           .tool = bytes_from_string(tool),
	                           .contract = digest_get_hex(&contract)});
	add_line(generator, &signed_entry);
	return contract;
}

static void
sign_receipt(struct evidence_generator *generator, struct signed_entry *call,
             struct signed_entry *outcome, size_t wire_bytes)
{
	const char *tool = tools[get_random_below(generator, COUNT_OF(tools))];
	struct digest contract = digest_compute(bytes_from_string(tool));
	char id[24], server[32] = "orders", distinct_tool[32];

	if (generator->has_distinct_tools) {
		snprintf(server, sizeof(server), "orders-%u",
		         get_random_below(generator, INT32_MAX));
		snprintf(distinct_tool, sizeof(distinct_tool), "%s-%u", tool,
		         get_random_below(generator, INT32_MAX));
		tool = distinct_tool;
		contract = add_contract(generator, server, tool);
	}
	uint64_t call_seq = generator->seq;

	snprintf(id, sizeof(id), "%" PRIu64, call_seq);
	call->content.len = outcome->content.len = 0;
	buffer_printf(
	    &call->content,
	    "{\"method\":\"tools/call\",\"params\":{\"name\":\"%s\",\"arguments\":{\"limit\":%u,"
	    "\"query\":",
	    tool, get_random_below(generator, 100));
	add_text(generator, &call->content, 20 + get_random_below(generator, 160), false);
	buffer_printf(&call->content, "}},\"jsonrpc\":\"2.0\",\"id\":%s}", id);
	sign_entry(generator, call,
	           (struct record){.kind = KIND_CALL,
	                           .server = bytes_from_string(server),
	                           .tool = bytes_from_string(tool),
	                           .rpc_id = bytes_from_string(id),
	                           .transport = BYTES("stdio"),
	                           .endpoint = BYTES("node"),
	                           .protocol = BYTES("2025-11-25"),
	                           .client = BYTES("assistant/1.4.0"),
	                           .server_info = BYTES("orders/2.1.0"),
	                           .actor = BYTES("os:build"),
	                           .contract = digest_get_hex(&contract)});
	struct digest call_hash = generator->prev;
	size_t text_bytes = wire_bytes > 400 ? wire_bytes - 340 : 60;

	buffer_append_string(&outcome->content,
	                     "{\"result\":{\"content\":[{\"type\":\"text\",\"text\":");
	add_text(generator, &outcome->content, text_bytes - 50 + get_random_below(generator, 100),
	         get_random_below(generator, 2) == 0);
	buffer_printf(&outcome->content, "}]},\"jsonrpc\":\"2.0\",\"id\":%s}", id);
	sign_entry(generator, outcome,
	           (struct record){.kind = KIND_OUTCOME,
	                           .call = RECORD_NUMBER(call_seq),
	                           .call_hash = digest_get_hex(&call_hash),
	                           .operation = OPERATION_SUCCEEDED,
	                           .gaps = BYTES("[]"),
	                           .duration_us =
	                               RECORD_NUMBER(200 + get_random_below(generator, 90000))});
}

static void
flush_output(struct evidence_generator *generator, int fd)
{
	if (fd < 0 || !file_write_all(fd, buffer_get_bytes(&generator->out))) {
		perror("make_evidence");
		exit(EXIT_FAILURE);
	}
	generator->out.len = 0;
}

static void
write_file(struct evidence_generator *generator, int fd, uint64_t number, uint64_t receipt_count,
           size_t wire_bytes, bool as_document)
{
	static struct signed_entry boundary_entry, call, outcome;
	char after[ID_HEX_LEN];

	memcpy(after, generator->log, sizeof(after));
	generate_id(generator, generator->log);
	generator->seq = 0;
	sign_entry(
	    generator, &boundary_entry,
	    (struct record){.kind = KIND_OPEN,
	                    .recorder = BYTES("make_evidence/1"),
	                    .store = {generator->store, sizeof(generator->store)},
	                    .number = RECORD_NUMBER(number),
	                    .after = number > 0 ? (struct bytes){after, sizeof(after)} : NO_BYTES});
	if (as_document) {
		sign_receipt(generator, &call, &outcome, wire_bytes);
		document_write(&generator->out, &call.entry, &outcome.entry);
		flush_output(generator, fd);
		return;
	}
	add_line(generator, &boundary_entry);
	for (uint64_t i = 0; i < receipt_count; i++) {
		sign_receipt(generator, &call, &outcome, wire_bytes);
		add_line(generator, &call);
		add_line(generator, &outcome);
		if (generator->out.len > MIB)
			flush_output(generator, fd);
	}
	sign_entry(generator, &boundary_entry, (struct record){.kind = KIND_CLOSE});
	add_line(generator, &boundary_entry);
	flush_output(generator, fd);
}

int
main(int argc, char **argv)
{
	static struct evidence_generator generator = {.time_us = START_US};
	uint8_t seed[crypto_sign_SEEDBYTES] = {}, key[crypto_sign_PUBLICKEYBYTES];
	uint64_t file_count, receipt_count, wire_bytes;
	struct error err;

	program_init("make_evidence");
	if (argc != 7 || !bytes_parse_uint(bytes_from_string(argv[3]), UINT32_MAX, &file_count) ||
	    !bytes_parse_uint(bytes_from_string(argv[4]), UINT32_MAX, &receipt_count) ||
	    !bytes_parse_uint(bytes_from_string(argv[5]), MESSAGE_MAX_BYTES, &wire_bytes) ||
	    !bytes_parse_uint(bytes_from_string(argv[6]), UINT64_MAX, &generator.random_state) ||
	    !file_create_directory(argv[2], &err)) {
		log_error("usage: logs|tools|documents DIRECTORY FILES RECEIPTS_PER_FILE "
		          "WIRE_BYTES SEED");
		return EXIT_ERROR;
	}
	bool as_documents = strcmp(argv[1], "documents") == 0;

	generator.has_distinct_tools = strcmp(argv[1], "tools") == 0;
	crypto_sign_seed_keypair(key, generator.secret, seed);
	hex_encode(generator.key, key, sizeof(key));
	generate_id(&generator, generator.store);
	for (uint64_t i = 0; i < file_count; i++) {
		AUTO_FREE char *path = memory_printf("%s/%06" PRIu64 ".%s", argv[2], i,
		                                     as_documents ? "json" : "jsonl");
		int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC, 0644);

		write_file(&generator, fd, i, receipt_count, (size_t)wire_bytes, as_documents);
		close(fd);
	}
	printf("%.*s\n", (int)sizeof(generator.key), generator.key);
	return EXIT_SUCCESS;
}
