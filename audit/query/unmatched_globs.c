#include "audit/query/unmatched_globs.h"

static struct unmatched_glob *
append_glob(struct unmatched_globs *unmatched, const char *option_name, const char *glob)
{
	struct unmatched_glob *item = LIST_APPEND(unmatched);

	*item = (struct unmatched_glob){option_name, glob, FILTER_NONE};
	return item;
}

static struct glob_list
slice_glob(const struct glob_list *globs, size_t index)
{
	return (struct glob_list){.items = globs->items + index, .count = 1};
}

struct unmatched_globs
unmatched_globs_create(const struct filter *filter)
{
	struct unmatched_globs unmatched = {};

	for (size_t i = 0; i < filter->servers.count; i++)
		append_glob(&unmatched, "--server", filter->servers.items[i])->filter.servers =
		    slice_glob(&filter->servers, i);
	for (size_t i = 0; i < filter->tools.count; i++)
		append_glob(&unmatched, "--tool", filter->tools.items[i])->filter.tools =
		    slice_glob(&filter->tools, i);
	for (size_t i = 0; i < filter->actors.count; i++)
		append_glob(&unmatched, "--actor", filter->actors.items[i])->filter.actors =
		    slice_glob(&filter->actors, i);
	return unmatched;
}

void
unmatched_globs_remove_matches(struct unmatched_globs *unmatched, const struct record *record)
{
	size_t kept_count = 0;

	for (size_t i = 0; i < unmatched->count; i++)
		if (!filter_matches_names(&unmatched->items[i].filter, record))
			unmatched->items[kept_count++] = unmatched->items[i];
	unmatched->count = kept_count;
}
