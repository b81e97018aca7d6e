#include "capture/catalogue/search_terms.h"

#include <ctype.h>

#include "capture/catalogue/catalogue.h"
#include "formats/base/memory.h"

/* Each token costs one scan of the entries that contain it. */
constexpr size_t QUERY_TOKENS_MAX = 16;
/* A token of at least this length also matches as a prefix: postgres matches PostgreSQL. */
constexpr size_t PREFIX_MIN_BYTES = 5;
constexpr size_t TOKEN_MAX_BYTES = 40;

/* In each word list of this file, every word has a space before and after it. */
static const char stop_words[] =
    " a about all an and any anything are as at be by can could do does find for from get give has"
    " have help how i in into is it its let like looking me my need of on or our please s show so"
    " some something that the their them there these thing this to us use using want way we what"
    " which who with would you your mcp server tool ";

static const char *const synonym_groups[] = {
    " bug issue ticket defect ", " email mail inbox ",
    " database sql db ",         " chat messaging ",
    " calendar meeting ",        " payment billing invoice ",
    " image picture photo ",     " repo repository git ",
    " doc documentation wiki ",  " task todo ",
    " kubernetes k8s ",          " monitoring observability ",
    " spreadsheet sheet excel ", " scrape crawl ",
    " weather forecast ",
};

const char *const catalogue_categories[] = {
    "development",       "data & storage", "productivity",
    "communication",     "finance",        "cloud & infrastructure",
    "search & research", "AI & models",    "security",
    "media & design",    "other",          nullptr,
};

/* Indexed like catalogue_categories. */
static const char *const category_keywords[] = {
    " code coding git github gitlab repository repo bug issue debug debugging developer sdk"
    " compiler ide lint test testing ci npm package commit ",
    " database sql postgres postgresql mysql sqlite mongodb redis storage warehouse dataset"
    " analytics etl s3 file bucket table query ",
    " task todo calendar note document spreadsheet project workflow crm schedule scheduling wiki"
    " workspace meeting ",
    " email mail chat message messaging slack discord sms telegram whatsapp inbox phone social ",
    " payment finance financial bank banking stock invoice billing accounting crypto trading tax"
    " currency wallet blockchain ledger ",
    " cloud kubernetes docker aws azure gcp deploy deployment infrastructure terraform dns hosting"
    " monitoring observability container devops ",
    " search research paper scrape scraping crawl news arxiv wikipedia academic citation ",
    " llm embedding inference rag prompt openai huggingface ml neural ",
    " security vulnerability cve threat malware secret compliance encryption authentication"
    " firewall phishing ",
    " image video audio music design figma photo 3d podcast font icon diagram media ",
};

/* A lowercase word with a space on each side, for strstr() on the word lists. */
struct search_token {
	char padded[TOKEN_MAX_BYTES + 3];
	size_t len;
};

static bool
is_token_character(char character)
{
	return isalnum((uint8_t)character) || (uint8_t)character > 0x7F;
}

static bool
read_next_token(const char **cursor, struct search_token *token)
{
	while (**cursor && !is_token_character(**cursor))
		++*cursor;
	*token = (struct search_token){" ", 0};
	for (; is_token_character(**cursor); ++*cursor)
		if (token->len < TOKEN_MAX_BYTES)
			token->padded[++token->len] = (char)tolower((uint8_t)**cursor);
	token->padded[token->len + 1] = ' ';
	return token->len > 0;
}

/* Returns true if `list` contains `token`, with or without a plural "s". */
static bool
list_contains(const char *list, struct search_token token)
{
	if (strstr(list, token.padded))
		return true;
	if (token.len < 4 || token.padded[token.len] != 's')
		return false;
	memcpy(token.padded + token.len, " ", 2);
	return strstr(list, token.padded) != nullptr;
}

/* A token contains no quote, so a query cannot inject FTS5 syntax. */
static void
append_term(struct buffer *out, const struct search_token *token, bool is_prefix)
{
	AUTO_FREE char *term = memory_printf("\"%.*s\"", (int)token->len, token->padded + 1);

	if (!bytes_contains(buffer_get_bytes(out), bytes_from_string(term)))
		buffer_printf(out, "%s%s%s", out->len > 0 ? " OR " : "", term,
		              is_prefix ? "*" : "");
}

static void
append_terms(const char *text, const char *excluded_words, struct buffer *out)
{
	struct search_token token, synonym;

	for (size_t count = 0; count < QUERY_TOKENS_MAX && read_next_token(&text, &token);) {
		if (list_contains(excluded_words, token))
			continue;
		count++;
		append_term(out, &token, token.len >= PREFIX_MIN_BYTES);
		for (size_t i = 0; i < COUNT_OF(synonym_groups); i++)
			for (const char *cursor =
			         list_contains(synonym_groups[i], token) ? synonym_groups[i] : "";
			     read_next_token(&cursor, &synonym);)
				if (synonym.len + 1 < token.len ||
				    strncmp(synonym.padded, token.padded, synonym.len + 1) != 0)
					append_term(out, &synonym, false);
	}
}

void
search_terms_build_expression(const char *text, struct buffer *out)
{
	append_terms(text, stop_words, out);
	if (out->len == 0)
		append_terms(text, "", out);
	if (out->len == 0)
		buffer_append_string(out, "\"\"");
}

const char *
search_terms_guess_category(const char *text)
{
	size_t keyword_counts[COUNT_OF(category_keywords) + 1] = {},
	                                                    best_index =
	                                                        COUNT_OF(category_keywords);

	for (struct search_token token; read_next_token(&text, &token);)
		for (size_t i = 0; i < COUNT_OF(category_keywords); i++)
			keyword_counts[i] += list_contains(category_keywords[i], token);
	for (size_t i = 0; i < COUNT_OF(category_keywords); i++)
		if (keyword_counts[i] > keyword_counts[best_index])
			best_index = i;
	return catalogue_categories[best_index];
}

/* Returns true if every word of `text`, except "and", occurs in `category`. */
static bool
matches_category(const char *text, const char *category)
{
	AUTO_FREE char *list = memory_printf(" %s ", category);
	size_t matched_count = 0, token_count = 0;

	for (struct search_token token; read_next_token(&text, &token);) {
		token_count += strcmp(token.padded, " and ") != 0;
		matched_count += strcasestr(list, token.padded) != nullptr;
	}
	return matched_count > 0 && matched_count == token_count;
}

const char *
catalogue_find_category(const char *text)
{
	for (const char *const *category = catalogue_categories; *category; category++)
		if (matches_category(text, *category))
			return *category;
	return nullptr;
}

bool
search_terms_parse_category(const char *text, const char **category, struct error *err)
{
	[[gnu::cleanup(buffer_free)]] struct buffer category_list = {};

	*category = catalogue_find_category(text);
	if (*category)
		return true;
	for (const char *const *name = catalogue_categories; *name; name++)
		buffer_printf(&category_list, "%s%s", category_list.len > 0 ? ", " : "", *name);
	return FAIL(err, "the category must be one of: %s", buffer_get_string(&category_list));
}
