#include "formats/schema/discriminator_index.h"

/* Schema generators nest a discriminator under at most a few `$ref` and `allOf` keywords. */
constexpr unsigned DISCRIMINATOR_MAX_DEPTH = 8;

struct discriminator_list {
	struct discriminator *items;
	size_t count, capacity;
	struct step_budget *budget;
};

/* Appends to `candidates` the discriminators that every valid instance of `node` has. */
static void
collect_discriminators(struct discriminator_list *candidates, const struct schema_node *node,
                       struct discriminator prototype, unsigned depth)
{
	for (size_t keyword_index = 0;
	     keyword_index < node->keyword_count && depth < DISCRIMINATOR_MAX_DEPTH;
	     keyword_index++) {
		const struct compiled_keyword *keyword = &node->keywords[keyword_index];
		bool is_properties = keyword->id == KEYWORD_PROPERTIES && !prototype.member;
		struct discriminator next = prototype;

		if (!budget_consume(candidates->budget, 1))
			return;
		if (keyword->id == KEYWORD_CONST ||
		    (keyword->id == KEYWORD_ENUM && keyword->value->count == 1)) {
			next.value =
			    keyword->id == KEYWORD_CONST ? keyword->value : keyword->value->items;
			*LIST_APPEND(candidates) = next;
		}
		if (!is_properties && keyword->id != KEYWORD_REF && keyword->id != KEYWORD_ALL_OF)
			continue;
		for (size_t i = 0;
		     i < keyword->subschema_count && budget_consume(candidates->budget, 1); i++) {
			next.member = is_properties ? &keyword->value->items[i] : prototype.member;
			collect_discriminators(candidates, keyword->subschemas[i], next, depth + 1);
		}
	}
}

static int
compare_members(const struct discriminator *a, const struct discriminator *b,
                struct step_budget *budget)
{
	if (!a->member || !b->member)
		return !b->member - !a->member;
	return json_node_compare_text(a->member->name, b->member->name, budget);
}

static int
compare_discriminators(const void *left, const void *right, void *budget)
{
	const struct discriminator *a = left, *b = right;
	int order = compare_members(a, b, budget);

	if (order == 0)
		order = json_node_compare(a->value, b->value, budget);
	return order != 0 ? order
	                  : (a->alternative > b->alternative) - (a->alternative < b->alternative);
}

/*
 * Finds the member with the most distinct values in the sorted `candidates`. Sets *first to its
 * first discriminator and returns their count, or 0 if no member has two values.
 */
static size_t
find_most_selective_member(const struct discriminator_list *candidates,
                           const struct discriminator **first)
{
	const struct discriminator *discriminators = candidates->items;
	size_t best_count = 0, max_distinct_count = 1;

	for (size_t start = 0, end; start < candidates->count; start = end) {
		size_t distinct_count = 1;

		for (end = start + 1; end < candidates->count &&
		                      compare_members(&discriminators[start], &discriminators[end],
		                                      candidates->budget) == 0;
		     end++)
			distinct_count +=
			    json_node_compare(discriminators[end - 1].value,
			                      discriminators[end].value, candidates->budget) != 0;
		if (distinct_count > max_distinct_count) {
			max_distinct_count = distinct_count;
			best_count = end - start;
			*first = &discriminators[start];
		}
	}
	return best_count;
}

/* Each alternative is indexed only once, or `oneOf` could count it twice. */
static struct discriminator_index *
build_index(const struct discriminator *discriminators, size_t count, size_t alternative_count,
            struct arena *arena)
{
	struct discriminator_index *index = arena_alloc(arena, sizeof(*index));
	AUTO_FREE bool *is_indexed = memory_calloc(alternative_count);

	*index = (struct discriminator_index){
	    .discriminators = arena_alloc(arena, alternative_count * sizeof(struct discriminator)),
	    .unindexed = arena_alloc(arena, alternative_count * sizeof(size_t))};
	for (size_t i = 0; i < count; i++) {
		if (!is_indexed[discriminators[i].alternative])
			index->discriminators[index->discriminator_count++] = discriminators[i];
		is_indexed[discriminators[i].alternative] = true;
	}
	for (size_t i = 0; i < alternative_count; i++)
		if (!is_indexed[i])
			index->unindexed[index->unindexed_count++] = i;
	return index;
}

const struct discriminator_index *
discriminator_index_new(const struct compiled_keyword *keyword, struct arena *arena,
                        struct step_budget *budget)
{
	struct discriminator_list candidates = {.budget = budget};
	const struct discriminator_index *index = nullptr;
	const struct discriminator *best = nullptr;

	for (size_t i = 0; i < keyword->subschema_count; i++)
		collect_discriminators(&candidates, keyword->subschemas[i],
		                       (struct discriminator){.alternative = i}, 0);
	if (candidates.count > 0 && budget_consume(budget, 0))
		qsort_r(candidates.items, candidates.count, sizeof(struct discriminator),
		        compare_discriminators, budget);
	size_t count =
	    budget_consume(budget, 0) ? find_most_selective_member(&candidates, &best) : 0;

	/* The sort order is undefined once the budget is exhausted. */
	if (count > 0 && budget_consume(budget, 0))
		index = build_index(best, count, keyword->subschema_count, arena);
	free(candidates.items);
	return index;
}

size_t
discriminator_index_find(const struct discriminator_index *index, const struct json_node *value,
                         struct step_budget *budget, const struct discriminator **first)
{
	size_t low = 0, end;

	for (size_t high = index->discriminator_count; low < high;) {
		size_t middle = low + (high - low) / 2;

		if (json_node_compare(index->discriminators[middle].value, value, budget) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	for (end = low; end < index->discriminator_count &&
	                json_node_compare(index->discriminators[end].value, value, budget) == 0;)
		end++;
	*first = &index->discriminators[low];
	return end - low;
}
