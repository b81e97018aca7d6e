#include "capture/checkpoint/head_index.h"

static int
compare_log_id(const void *log_id, const void *head)
{
	return memcmp(log_id, ((const struct head *)head)->log, ID_HEX_LEN);
}

const struct head *
head_index_find(const struct head_index *index, struct bytes log_id)
{
	const struct head *head = map_find(&index->updates, log_id);

	if (head || index->cached_count == 0)
		return head;
	return bsearch(log_id.ptr, index->cached, index->cached_count, sizeof(*head),
	               compare_log_id);
}

void
head_index_put(struct head_index *index, const struct head *head)
{
	*(struct head *)map_put(&index->updates, head_get_log_id(head), nullptr) = *head;
}

size_t
head_index_write(const struct head_index *index, struct buffer *out)
{
	AUTO_FREE const struct head **updates = map_sort_values(&index->updates, nullptr);
	size_t cached_index = 0, update_index = 0, count = 0;

	for (; cached_index < index->cached_count || update_index < index->updates.count; count++) {
		int order = cached_index == index->cached_count ? -1 : 1;

		if (cached_index < index->cached_count && update_index < index->updates.count)
			order = compare_log_id(updates[update_index]->log,
			                       &index->cached[cached_index]);
		const struct head *head =
		    order <= 0 ? updates[update_index] : &index->cached[cached_index];

		buffer_append(out, (struct bytes){(const char *)head, sizeof(*head)});
		update_index += order <= 0;
		cached_index += order >= 0;
	}
	return count;
}

void
head_index_free(struct head_index *index)
{
	map_clear(&index->updates);
}
