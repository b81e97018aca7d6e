/* The last head that a ledger has for each log. Initialize with HEAD_INDEX_EMPTY. */
#ifndef CAPTURE_CHECKPOINT_HEAD_INDEX_H
#define CAPTURE_CHECKPOINT_HEAD_INDEX_H

#include "formats/base/buffer.h"
#include "formats/base/map.h"
#include "formats/evidence/heads.h"

struct head_index {
	const struct head *cached; /* borrowed; sorted by log id */
	size_t cached_count;
	struct map updates; /* by log id; these replace the items of `cached` */
};

#define HEAD_INDEX_EMPTY ((struct head_index){.updates = MAP_OF(struct head)})

static inline struct bytes
head_get_log_id(const struct head *head)
{
	return (struct bytes){head->log, ID_HEX_LEN};
}

static inline bool
head_is_equal(const struct head *a, const struct head *b)
{
	return a->seq == b->seq && bytes_equal(head_get_log_id(a), head_get_log_id(b)) &&
	       bytes_equal(digest_get_hex(&a->hash), digest_get_hex(&b->hash));
}

/* Returns the borrowed head of `log_id`, which has ID_HEX_LEN digits, or nullptr. */
const struct head *head_index_find(const struct head_index *index, struct bytes log_id);
void head_index_put(struct head_index *index, const struct head *head);
/* Appends the heads of `index` to `out` as an array sorted by log id. Returns their count. */
size_t head_index_write(const struct head_index *index, struct buffer *out);
void head_index_free(struct head_index *index);

#endif
