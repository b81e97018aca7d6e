/* The SARIF 2.1.0 report, within the limits of GitHub code scanning. */
#include "verify/report/sarif.h"

#include <inttypes.h>

#include "formats/base/digest.h"
#include "formats/base/program.h"
#include "formats/json/jansson_util.h"
#include "verify/report/location.h"
#include "verify/report/messages.h"

/* GitHub shows at most this many results per run. */
constexpr size_t RESULTS_MAX = 5000;
constexpr int FINGERPRINT_LEN = 32;

struct sarif_report {
	struct issue_collector collector;
	struct buffer text;
	json_t *rules;
	struct map rule_indexes, fingerprint_counts;
};

/* Returns report->text as a JSON string, and clears the buffer. */
static json_t *
move_text_to_json(struct sarif_report *report)
{
	json_t *string = jansson_new_string(buffer_get_bytes(&report->text));

	report->text.len = 0;
	return string;
}

static const char *
get_level(const struct rule *rule, bool is_allowed)
{
	return is_allowed                                  ? "note"
	       : rule->issue_class < FIRST_ALLOWABLE_CLASS ? "error"
	                                                   : "warning";
}

static json_int_t
get_rule_index(struct sarif_report *report, const struct rule *rule)
{
	bool is_new;
	json_int_t *index = map_put(&report->rule_indexes, bytes_from_string(rule->code), &is_new);

	if (!is_new)
		return *index;
	*index = (json_int_t)json_array_size(report->rules);
	format_advice(&report->text, rule);
	json_array_append_new(report->rules,
	                      json_pack("{s:s,s:{s:s},s:{s:s},s:{s:o},s:{s:s}}", "id", rule->code,
	                                "shortDescription", "text", rule->meaning,
	                                "fullDescription", "text", rule->meaning, "help", "text",
	                                move_text_to_json(report), "defaultConfiguration", "level",
	                                get_level(rule, false)));
	return *index;
}

/* GitHub rejects a result without a location, so one about the entire input uses ".". */
static json_t *
build_location(struct sarif_report *report, const struct source_location *location)
{
	struct buffer *path = &report->collector.scratch;

	path->len = 0;
	uint64_t line =
	    location_append_path(path, location, report->collector.output->working_directory);

	for (size_t i = 0; i < path->len; i++) {
		char c = path->ptr[i];
		bool is_unreserved =
		    (c >= '-' && c <= '9') || c == '_' || ((c | 0x20) >= 'a' && (c | 0x20) <= 'z');

		buffer_printf(&report->text, is_unreserved ? "%c" : "%%%02X", (uint8_t)c);
	}
	if (path->len == 0)
		buffer_append_char(&report->text, '.');
	return json_pack("{s:{s:{s:o},s:{s:I}}}", "physicalLocation", "artifactLocation", "uri",
	                 move_text_to_json(report), "region", "startLine", (json_int_t)line);
}

/* Escapes brackets (links) and braces (placeholders); see SARIF sections 3.11.5 and 3.11.6. */
static json_t *
build_message(struct sarif_report *report, const struct issue *issue)
{
	struct buffer *plain = &report->collector.scratch;

	plain->len = 0;
	location_append_message(plain, issue);
	for (size_t i = 0; i < plain->len; i++) {
		char c = plain->ptr[i];

		if (c == '[' || c == ']' || c == '\\')
			buffer_append_char(&report->text, '\\');
		else if (c == '{' || c == '}')
			buffer_append_char(&report->text, c);
		buffer_append_char(&report->text, c);
	}
	return json_pack("{s:o}", "text", move_text_to_json(report));
}

/* The fingerprint excludes the line number, so that it is stable when a file is re-indented. */
static json_t *
build_fingerprints(struct sarif_report *report, const struct issue *issue)
{
	buffer_printf(&report->text, "%s:", issue->rule->code);
	buffer_append(&report->text, issue->subject.ptr ? issue->subject : issue->location.source);
	struct digest digest = digest_compute(buffer_get_bytes(&report->text));
	uint64_t *use_count =
	    map_put(&report->fingerprint_counts, digest_get_hex(&digest), nullptr);

	report->text.len = 0;
	buffer_printf(&report->text, "%.*s:%" PRIu64, FINGERPRINT_LEN, digest.hex, ++*use_count);
	return json_pack("{s:o}", "primaryLocationLineHash", move_text_to_json(report));
}

static json_t *
build_result(struct sarif_report *report, const struct issue *issue)
{
	json_t *object = json_pack("{s:s,s:I,s:s}", "ruleId", issue->rule->code, "ruleIndex",
	                           get_rule_index(report, issue->rule), "level",
	                           get_level(issue->rule, issue->is_allowed));

	json_object_set_new(object, "message", build_message(report, issue));
	json_object_set_new(object, "locations",
	                    json_pack("[o]", build_location(report, &issue->location)));
	json_object_set_new(object, "partialFingerprints", build_fingerprints(report, issue));
	return object;
}

static json_t *
build_invocation(struct sarif_report *report, uint64_t omitted_count, const struct summary *summary)
{
	json_t *object =
	    json_pack("{s:b,s:i}", "executionSuccessful", !(summary->classes & CLASS_NOT_CHECKED),
	              "exitCode", (int)summary->exit_status);

	if (omitted_count == 0)
		return object;
	buffer_printf(&report->text, "%" PRIu64 " more exceptions are not listed.", omitted_count);
	json_object_set_new(object, "toolExecutionNotifications",
	                    json_pack("[{s:s,s:{s:o}}]", "level", "warning", "message", "text",
	                              move_text_to_json(report)));
	return object;
}

static void
write_sarif_report(struct issue_collector *collector, const struct issue_list *issues,
                   uint64_t omitted_count, const struct summary *summary)
{
	struct sarif_report *report = (struct sarif_report *)collector;
	struct buffer *out = &collector->output->text;

	report->rules = json_array();
	report->rule_indexes = MAP_OF(json_int_t);
	report->fingerprint_counts = MAP_OF(uint64_t);
	/* Results are streamed: as one jansson tree they would dominate the memory use. */
	buffer_append_string(out, "{\"$schema\":\"https://json.schemastore.org/sarif-2.1.0.json\","
	                          "\"version\":\"2.1.0\",\"runs\":[{\"results\":[");
	for (size_t i = 0; i < issues->count; i++) {
		buffer_append_string(out, i > 0 ? ",\n" : "\n");
		jansson_append(out, build_result(report, &issues->items[i]), JSON_COMPACT);
		output_flush_if_full(collector->output);
	}
	buffer_append_string(out, "],\n");
	messages_append_witness_statement(&report->text, summary);
	json_t *statement = move_text_to_json(report);

	jansson_append(out,
	               json_pack("{s:{s:{s:s,s:s,s:o}},s:[o],s:{s:I,s:I,s:o,s:o*}}", "tool",
	                         "driver", "name", program_get_name(), "semanticVersion",
	                         PROGRAM_VERSION, "rules", report->rules, "invocations",
	                         build_invocation(report, omitted_count, summary), "properties",
	                         "receipts", (json_int_t)summary->receipt_count, "resultsNotListed",
	                         (json_int_t)omitted_count, "witnessStatement", statement,
	                         "conclusion",
	                         jansson_new_string(bytes_from_string(summary->conclusion))),
	               JSON_COMPACT | JSON_EMBED);
	buffer_append_string(out, "}]}\n");
	buffer_free(&report->text);
	map_clear(&report->rule_indexes);
	map_clear(&report->fingerprint_counts);
}

struct sink *
report_open_sarif(struct output *output)
{
	return &issue_collector_new(sizeof(struct sarif_report), output, RESULTS_MAX,
	                            write_sarif_report)
	            ->sink;
}
