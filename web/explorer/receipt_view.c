#include "web/explorer/receipt_view.h"

#include "verify/rules/explain.h"
#include "web/explorer/body_view.h"
#include "web/explorer/issue_groups.h"
#include "web/explorer/json_values.h"

static void
append_gap(struct bytes gap, void *gaps)
{
	if (((struct buffer *)gaps)->len > 0)
		buffer_append_string(gaps, ", ");
	buffer_append(gaps, gap);
}

static json_t *
build_fields(const struct receipt *receipt)
{
	[[gnu::cleanup(buffer_free)]] struct buffer gaps = {}, http_status = {};
	const struct record *call = receipt_get_record(receipt);
	const struct record *outcome =
	    receipt->outcome ? &receipt->outcome->entry.record : &(struct record){};
	json_t *list = json_array();

	receipt_for_each_gap(receipt, append_gap, &gaps);
	if (outcome->http_status.is_present)
		buffer_append_uint(&http_status, outcome->http_status.value);
	const struct {
		const char *label;
		struct bytes value;
	} fields[] = {
	    {"Gaps", buffer_get_bytes(&gaps)},
	    {"HTTP status", buffer_get_bytes(&http_status)},
	    {"Task", outcome->task},
	    {"Effect", call->effect_class},
	    {"Capability", call->capability},
	    {"Client", call->client},
	    {"Server info", call->server_info},
	    {"Transport", call->transport},
	    {"Endpoint", call->endpoint},
	    {"Protocol", call->protocol},
	    {"Session", call->session},
	    {"Contract", call->contract},
	};

	for (size_t i = 0; i < COUNT_OF(fields); i++)
		if (fields[i].value.len > 0)
			json_array_append_new(list, json_pack("{s:s,s:o}", "label", fields[i].label,
			                                      "value",
			                                      jansson_new_string(fields[i].value)));
	return list;
}

json_t *
receipt_view_build(const struct receipt *receipt)
{
	[[gnu::cleanup(buffer_free)]] struct buffer explanation = {};
	const struct rule *rule = receipt_get_rule(receipt);

	explain_receipt(&explanation, receipt);
	return json_pack("{s:s,s:s,s:b,s:o,s:s?,s:{s:o,s:s},s:o,s:o,s:o}", "verdict",
	                 json_values_get_verdict_name(receipt->verdict), "verdictLabel",
	                 receipt_get_verdict_label(receipt), "isVerified",
	                 !verdict_is_failure(receipt->verdict), "explanation",
	                 json_values_take_string(&explanation), "advice",
	                 rule ? issue_groups_get_advice(rule) : nullptr, "signer", "fingerprint",
	                 jansson_new_string(receipt_get_record(receipt)->key), "status",
	                 json_values_get_trust_name(receipt->trust_status), "fields",
	                 build_fields(receipt), "request", body_view_build_for_entry(receipt->call),
	                 "reply", body_view_build_for_entry(receipt->outcome));
}
