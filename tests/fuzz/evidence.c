/* Runs the input through the verifier engine and every report format. */
#include "formats/archive/file_source.h"
#include "tests/fuzz/fuzz.h"

#include "verify/cli/file_output.h"
#include "verify/engine/engine.h"
#include "verify/report/report.h"

/* The public key that signed fixtures/cases. */
#define TRUSTED_KEY "5b15eaf494ba25afeaa5d1f63971fa5109f0950c3ef0a8cbff667f6b1162ac88"

/* The fuzzer cannot sign, so a supported receipt must have a valid signature by TRUSTED_KEY. */
static void
on_receipt(struct sink *, const struct receipt *receipt)
{
	if (receipt->verdict != VERDICT_SUPPORTED)
		return;
	struct digest digest = entry_compute_content_digest(&receipt->outcome->entry);

	REQUIRE(bytes_equal_string(receipt->call->entry.record.key, TRUSTED_KEY));
	REQUIRE(bytes_equal(digest_get_hex(&digest), receipt->outcome->entry.record.body_digest));
	REQUIRE(entry_signature_is_valid(&receipt->outcome->entry));
}

static void
fuzz_input(struct bytes input)
{
	static report_open_fn *const formats[] = {
	    report_open_json,  report_open_jsonl,  report_open_sarif,    report_open_text,
	    report_open_junit, report_open_github, report_open_markdown,
	};
	constexpr size_t json_format_count = 3;
	char name[] = "input", *paths[] = {name};
	struct output outputs[COUNT_OF(formats)];
	struct sink checker = {.receipt = on_receipt}, *sinks = &checker;
	struct trust_store trust = {};
	struct error err;

	REQUIRE(trust_file_parse(&trust, BYTES(TRUSTED_KEY), &err));
	for (size_t i = 0; i < COUNT_OF(formats); i++) {
		outputs[i] = output_from_fd(-1, name);
		struct sink *sink = formats[i](&outputs[i]);

		sink->next = sinks;
		sinks = sink;
	}
	engine_run(&(struct engine_options){.input = {.open = source_open_files,
	                                              .paths = paths,
	                                              .path_count = 1,
	                                              .memory = input},
	                                    .trust = &trust,
	                                    .thread_count = 1},
	           sinks);
	for (size_t i = 0; i < COUNT_OF(formats); i++) {
		struct scanner scanner = scanner_create(buffer_get_bytes(&outputs[i].text));
		struct span value;

		REQUIRE(!bytes_contains(buffer_get_bytes(&outputs[i].text), BYTES("\033")));
		while (i < json_format_count && scanner_peek(&scanner) != SPAN_ABSENT)
			scanner_read_value(&scanner, &value);
		REQUIRE(i >= json_format_count || scanner_finish(&scanner));
		REQUIRE(output_close(&outputs[i], &err));
	}
	trust_store_free(&trust);
}
