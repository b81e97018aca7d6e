#include "web/explorer/json_values.h"

#include "audit/query/filter.h"
#include "formats/base/timestamp.h"

/* The range of timestamp_format(). The bounds of a chart bucket can exceed it. */
constexpr int64_t YEAR_0_START_US = -62167219200 * SECOND_US;
constexpr int64_t YEAR_9999_END_US = 253402300800 * SECOND_US - 1;

void
operation_counts_add(struct operation_counts *counts, enum verdict verdict,
                     enum operation_status operation)
{
	counts->counts[verdict_is_failure(verdict) ? OPERATION_NONE : operation]++;
}

json_t *
json_values_build_count(uint64_t count)
{
	return json_integer((json_int_t)count);
}

json_t *
json_values_build_time(int64_t time_us)
{
	if (time_us == INT64_MIN || time_us == INT64_MAX)
		return json_null();
	struct timestamp_text time =
	    timestamp_format(time_us < YEAR_0_START_US    ? YEAR_0_START_US
	                     : time_us > YEAR_9999_END_US ? YEAR_9999_END_US
	                                                  : time_us);

	return json_string(time.text);
}

json_t *
json_values_take_string(struct buffer *text)
{
	json_t *string = jansson_new_string(buffer_get_bytes(text));

	text->len = 0;
	return string;
}

json_t *
json_values_build_operation_counts(const struct operation_counts *counts)
{
	json_t *object = json_object();

	for (enum operation_status operation = 0; operation <= OPERATION_UNKNOWN; operation++)
		json_object_set_new(object,
		                    operation == OPERATION_NONE
		                        ? "unverified"
		                        : json_values_get_operation_name(operation),
		                    json_values_build_count(counts->counts[operation]));
	return object;
}

const char *
json_values_get_verdict_name(enum verdict verdict)
{
	return verdict == VERDICT_UNKNOWN ? "UNKNOWN" : verdict_get_name(verdict);
}

const char *
json_values_get_operation_name(enum operation_status operation)
{
	return operation == OPERATION_UNKNOWN ? "unknown" : operation_to_string(operation);
}

const char *
json_values_get_trust_name(enum trust_status trust_status)
{
	static const char *const names[] = {[KEY_UNKNOWN] = "unknown",
	                                    [KEY_REVOKED] = "revoked",
	                                    [KEY_OUTSIDE_VALIDITY] = "outside-validity",
	                                    [KEY_TRUSTED] = "trusted"};

	return names[trust_status];
}
