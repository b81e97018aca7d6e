#include "capture/gateway/model/receipt_search.h"

#include "formats/evidence/record.h"

static constexpr int PAGE_SIZE_DEFAULT = 50;
static constexpr int PAGE_SIZE_MAX = 500;
/* Rows per block, which take about 0.1 ms to read. Stored indexes depend on this value. */
static constexpr int64_t BLOCK_LEN = 256;
/* The end of the year 9999, past which a time no longer sorts as text. */
static constexpr int64_t TIME_MAX_US = INT64_C(253402300800) * SECOND_US - 1;

struct search_filter {
	const char *owner; /* nullptr for an admin */
	const char *server, *tool, *operation, *actor;
	int64_t since_us, until_us;
	uint64_t limit, before_rowid;
};

static int64_t
get_first_unsummarized(struct database *db)
{
	return database_query_int(db, "SELECT max(start) + ? FROM blocks", "i", BLOCK_LEN);
}

/* The last complete block is deferred, because some of its calls are probably still in flight. */
void
receipt_search_summarize_blocks(struct database *db)
{
	int64_t last_rowid = database_query_int(db, "SELECT max(place) FROM receipts", "");

	for (int64_t start = get_first_unsummarized(db); start + 2 * BLOCK_LEN <= last_rowid;
	     start += BLOCK_LEN)
		if (database_execute(
		        db,
		        "INSERT INTO blocks SELECT ?1, min(time), max(time),"
		        " lower(group_concat(DISTINCT actor)), "
		        "lower(group_concat(DISTINCT server)),"
		        " group_concat(DISTINCT tool), group_concat(DISTINCT operation)"
		        " FROM receipts WHERE place >= ?1 AND place < ?2",
		        "ii", start, start + BLOCK_LEN) < 0)
			return;
}

static bool
parse_time_member(const json_t *filter, const char *name, int64_t *out, struct api_error *api_err)
{
	struct bytes text = row_get_bytes(filter, name);
	AUTO_FREE char *midnight = memory_printf("%.*sT00:00:00Z", BYTES_ARG(text));
	bool valid = !json_object_get(filter, name) ||
	             (text.ptr && timestamp_parse_rfc3339(text, out)) ||
	             timestamp_parse_rfc3339(bytes_from_string(midnight), out);

	*out = *out < 0 ? 0 : *out > TIME_MAX_US ? TIME_MAX_US : *out;
	return valid || API_FAIL(api_err, INVALID_REQUEST,
	                         "%s must be a date such as 2027-01-31, or an RFC 3339 time", name);
}

/*
 * Rejects an unknown `name`, because an empty result for a typo would suggest that no call failed.
 */
static bool
check_operation(const char *name, struct api_error *api_err)
{
	for (enum operation_status operation = OPERATION_SUCCEEDED;
	     name && operation <= OPERATION_UNKNOWN; operation++)
		if (strcmp(name, operation_to_string(operation)) == 0)
			return true;
	return !name ||
	       API_FAIL(api_err, INVALID_REQUEST,
	                "operation must be succeeded, failed, input_required or outcome_unknown");
}

static bool
parse_filter(const json_t *filter, const struct actor *actor, struct search_filter *out,
             struct api_error *api_err)
{
	*out = (struct search_filter){.owner = actor->is_admin ? nullptr : actor->label,
	                              .server = row_get_text(filter, "server"),
	                              .tool = row_get_text(filter, "tool"),
	                              .operation = row_get_text(filter, "operation"),
	                              .actor = row_get_text(filter, "actor"),
	                              .until_us = TIME_MAX_US,
	                              .limit = PAGE_SIZE_DEFAULT,
	                              .before_rowid = INT64_MAX};
	return members_check_allowed(filter, "the filter",
	                             "server, tool, actor, operation, since, until, limit, cursor",
	                             api_err) &&
	       check_operation(out->operation, api_err) &&
	       member_parse_number(filter, "limit", 1, PAGE_SIZE_MAX, &out->limit, api_err) &&
	       member_parse_number(filter, "cursor", 1, INT64_MAX, &out->before_rowid, api_err) &&
	       parse_time_member(filter, "since", &out->since_us, api_err) &&
	       parse_time_member(filter, "until", &out->until_us, api_err);
}

#define FILTER_TYPES "sttssss"
#define FILTER_ARGS(filter)                                                                        \
	(filter)->owner, (filter)->since_us, (filter)->until_us, (filter)->server, (filter)->tool, \
	    (filter)->operation, (filter)->actor

/*
 * Returns the end of the newest block below `before_rowid` that may contain a match, or 0.
 * Summaries are never updated, so `outcome_unknown` matches every operation.
 */
static int64_t
find_next_block_end(struct database *db, const struct search_filter *search, int64_t before_rowid)
{
	return database_query_int(
	    db,
	    "SELECT start + ?9 FROM blocks WHERE start < ?8 AND latest >= ?2 AND earliest < ?3"
	    " AND (?1 IS NULL OR instr(actors, lower(?1))) AND (?7 IS NULL OR instr(actors, "
	    "lower(?7)))"
	    " AND (?4 IS NULL OR instr(servers, lower(?4))) AND (?5 IS NULL OR instr(tools, ?5))"
	    " AND (?6 IS NULL OR instr(operations, ?6) OR instr(operations, 'outcome_unknown'))"
	    " ORDER BY start DESC LIMIT 1",
	    FILTER_TYPES "ii", FILTER_ARGS(search), before_rowid, BLOCK_LEN);
}

#define SELECT_MATCHES(condition)                                                                  \
	"SELECT place, id || '-' || seq AS id, time, actor, server, tool, capability,"             \
	" effect_class, operation, reason FROM receipts CROSS JOIN logs ON number = log"           \
	" WHERE " condition " AND place >= ?8 AND place < ?9 AND time >= ?2 AND time < ?3"         \
	" AND ifnull(server = ?4 COLLATE NOCASE, 1) AND ifnull(tool = ?5, 1)"                      \
	" AND ifnull(operation = ?6, 1)"                                                           \
	" AND (?7 IS NULL OR ?7 COLLATE NOCASE IN (actor, substr(actor, 6)))"                      \
	" ORDER BY place DESC LIMIT ?10"

/* Appends matches to `rows`, up to search->limit + 1; the extra row indicates a next page. */
static void
add_matches(json_t *rows, struct database *db, const struct search_filter *search, int64_t start,
            int64_t end)
{
	json_auto_t *matches = database_query_rows(
	    db, search->owner ? SELECT_MATCHES("actor = ?1") : SELECT_MATCHES("1"),
	    FILTER_TYPES "iii", FILTER_ARGS(search), start, end,
	    (int64_t)(search->limit + 1 - json_array_size(rows)));

	json_array_extend(rows, matches);
}

json_t *
receipt_search_run(struct database *db, const struct actor *actor, const json_t *filter,
                   struct api_error *api_err)
{
	struct search_filter search;

	if (!parse_filter(filter, actor, &search, api_err))
		return nullptr;
	int64_t start = get_first_unsummarized(db), before_rowid = (int64_t)search.before_rowid,
	        end;
	json_t *rows = json_array(), *cursor = nullptr;

	add_matches(rows, db, &search, start, before_rowid);
	while (json_array_size(rows) <= search.limit &&
	       (end = find_next_block_end(db, &search,
	                                  start < before_rowid ? start : before_rowid)) > 0) {
		start = end - BLOCK_LEN;
		add_matches(rows, db, &search, start, end < before_rowid ? end : before_rowid);
	}
	if (json_array_remove(rows, search.limit) == 0)
		cursor = json_sprintf("%lld", (long long)row_get_int(
		                                  json_array_get(rows, search.limit - 1), "place"));
	for (size_t i = 0; i < json_array_size(rows); i++)
		json_object_del(json_array_get(rows, i), "place");
	return json_pack("{s:o, s:o*}", "receipts", rows, "next_cursor", cursor);
}
