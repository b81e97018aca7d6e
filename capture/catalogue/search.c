#include "capture/catalogue/search.h"

#include <math.h>

#include "capture/catalogue/database.h"
#include "capture/catalogue/search_terms.h"

/* FTS5 ranks this many matches in about 2 ms. Larger results use the scores of score_terms(). */
constexpr size_t BM25_MATCHES_MAX = 2000;
/* Approximates what the column weights in select_page_by_bm25() add for a name or title match. */
constexpr double HEADING_BONUS = 0.6;

struct search_match {
	double score; /* above zero for an entry that has any term */
	uint32_t id;
	bool is_in_category;
};

/* `items` is indexed by entry id until filter_matches() compacts it. */
struct ranking {
	struct database *db;
	struct search_match *items;
	size_t count;
};

/* Takes ownership of `rows`. */
static json_t *
build_page(json_t *rows, int64_t total)
{
	for (size_t i = 0; i < json_array_size(rows); i++)
		entry_add_derived_members(json_array_get(rows, i));
	return json_pack("{sI so}", "total", (json_int_t)total, "entries", rows);
}

#define PAGE_BY_NAME_SQL " ORDER BY name LIMIT ?2 OFFSET ?3"

/* Uses separate SQL with and without `category`; one statement would never use its index. */
static json_t *
list_entries(struct database *db, const char *category, const struct catalogue_query *query)
{
	const char *sql = category ? "SELECT " ENTRY_COLUMNS
	                             " FROM entries WHERE category = ?1" PAGE_BY_NAME_SQL
	                           : "SELECT " ENTRY_COLUMNS " FROM entries" PAGE_BY_NAME_SQL;
	int64_t total =
	    category ? database_query_int(db, "SELECT count(*) FROM entries WHERE category = ?",
	                                  "s", category)
	             : database_query_int(db, "SELECT count(*) FROM entries", "");

	return build_page(
	    database_query_rows(db, sql, "sii", category, query->limit, query->offset), total);
}

/* Consumes one id from the comma-separated `ids`. Skips ids that a concurrent sync has added. */
static bool
parse_next_id(const struct ranking *ranking, struct bytes *ids, uint64_t *id)
{
	for (struct bytes digits; bytes_split(ids, ',', &digits);)
		if (bytes_parse_uint(digits, ranking->count - 1, id))
			return true;
	return false;
}

static json_t *
find_entries_with_term(const struct ranking *ranking, const char *column_filter, struct bytes term)
{
	return database_query_row(
	    ranking->db,
	    "SELECT count(*) AS count, group_concat(rowid) AS ids FROM words WHERE "
	    "words MATCH ? || ?",
	    "sb", column_filter, term);
}

static void
add_score(struct ranking *ranking, const json_t *matches, double score)
{
	struct bytes ids = row_get_bytes(matches, "ids");

	for (uint64_t id; parse_next_id(ranking, &ids, &id);)
		ranking->items[id].score += score;
}

/* Approximates BM25 without document length normalization, which is most of its cost. */
static void
score_terms(struct ranking *ranking, struct bytes terms)
{
	double entry_count =
	    (double)database_query_int(ranking->db, "SELECT count(*) FROM entries", "");

	for (struct bytes term; bytes_split(&terms, ' ', &term);) {
		json_auto_t *all_matches = bytes_equal_string(term, "OR")
		                               ? nullptr
		                               : find_entries_with_term(ranking, "", term);
		double count = (double)row_get_int(all_matches, "count");

		if (count == 0)
			continue;
		json_auto_t *heading_matches =
		    find_entries_with_term(ranking, "{name title}:", term);
		double inverse_frequency =
		    log1p((fmax(entry_count - count, 0) + 0.5) / (count + 0.5));

		add_score(ranking, all_matches, inverse_frequency);
		add_score(ranking, heading_matches, inverse_frequency * HEADING_BONUS);
	}
}

static void
filter_matches(struct ranking *ranking, const char *category)
{
	json_auto_t *category_row =
	    category
	        ? database_query_row(
	              ranking->db, "SELECT group_concat(id) AS ids FROM entries WHERE category = ?",
	              "s", category)
	        : nullptr;
	struct bytes ids = row_get_bytes(category_row, "ids");
	size_t match_count = 0;

	for (uint64_t id; parse_next_id(ranking, &ids, &id);)
		ranking->items[id].is_in_category = true;
	for (size_t id = 0; id < ranking->count; id++)
		if (ranking->items[id].score > 0 &&
		    (!category || ranking->items[id].is_in_category))
			ranking->items[match_count++] =
			    (struct search_match){ranking->items[id].score, (uint32_t)id, true};
	ranking->count = match_count;
}

static int
compare_scores_descending(const void *left, const void *right)
{
	const struct search_match *a = left, *b = right;

	if (a->score != b->score)
		return a->score > b->score ? -1 : 1;
	return a->id < b->id ? -1 : 1;
}

static json_t *
select_page_by_score(struct ranking *ranking, const struct catalogue_query *query)
{
	[[gnu::cleanup(buffer_free)]] struct buffer ids = {};

	qsort(ranking->items, ranking->count, sizeof(struct search_match),
	      compare_scores_descending);
	for (int64_t i = query->offset;
	     i < (int64_t)ranking->count && i - query->offset < query->limit; i++)
		buffer_printf(&ids, "%s%u", ids.len > 0 ? "," : "", (unsigned)ranking->items[i].id);
	return database_query_rows(ranking->db,
	                           "SELECT " ENTRY_COLUMNS " FROM json_each('[' || ? || ']')"
	                           " CROSS JOIN entries ON entries.id = value ORDER BY key",
	                           "b", buffer_get_bytes(&ids));
}

/* The unary + stops SQLite from repeating the MATCH for each entry of the category. */
static json_t *
select_page_by_bm25(struct database *db, struct bytes terms, const char *category,
                    const struct catalogue_query *query)
{
	return database_query_rows(
	    db,
	    "SELECT " ENTRY_COLUMNS " FROM (SELECT rowid AS id, bm25(words, 2, 3, 1) AS score"
	    " FROM words WHERE words MATCH ?1"
	    " AND (?2 IS NULL OR +rowid IN (SELECT id FROM entries WHERE category = ?2))"
	    " ORDER BY score, rowid LIMIT ?3 OFFSET ?4)"
	    " CROSS JOIN entries USING (id) ORDER BY score, id",
	    "bsii", terms, category, query->limit, query->offset);
}

static json_t *
search_entries(struct database *db, const char *category, const struct catalogue_query *query)
{
	size_t slot_count = 1 + (size_t)database_query_int(db, "SELECT max(id) FROM entries", "");
	struct ranking ranking = {db, memory_calloc(slot_count * sizeof(struct search_match)),
	                          slot_count};
	[[gnu::cleanup(buffer_free)]] struct buffer terms = {};

	search_terms_build_expression(query->text, &terms);
	score_terms(&ranking, buffer_get_bytes(&terms));
	filter_matches(&ranking, category);
	json_t *rows = ranking.count > BM25_MATCHES_MAX
	                   ? select_page_by_score(&ranking, query)
	                   : select_page_by_bm25(db, buffer_get_bytes(&terms), category, query);

	free(ranking.items);
	return build_page(rows, (int64_t)ranking.count);
}

json_t *
catalogue_search(struct catalogue *catalogue, const struct catalogue_query *query,
                 struct error *err)
{
	struct bytes text = bytes_trim(bytes_from_string(query->text ? query->text : ""));
	const char *category = nullptr;

	if (query->category && !search_terms_parse_category(query->category, &category, err))
		return nullptr;
	if (text.len > CATALOGUE_QUERY_MAX_BYTES) {
		error_set(err, "the search text is longer than %zu bytes",
		          CATALOGUE_QUERY_MAX_BYTES);
		return nullptr;
	}
	return (text.len > 0 ? search_entries : list_entries)(catalogue->db, category, query);
}
