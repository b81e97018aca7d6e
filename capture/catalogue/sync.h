/* Synchronizes the catalogue with a registry. Changes are committed after the last page. */
#ifndef CAPTURE_CATALOGUE_SYNC_H
#define CAPTURE_CATALOGUE_SYNC_H

#include "capture/catalogue/catalogue.h"
#include "capture/transport/http_client.h"

#define SYNC_DEFAULT_REGISTRY "https://registry.modelcontextprotocol.io"

struct sync_counts {
	size_t page_count, row_count;
	size_t stored_count, removed_count; /* set by the commit */
	size_t package_only_count, malformed_count;
	bool is_incremental;
	/* The listing may be incomplete, so entries missing from it were not deleted. */
	bool has_repeated_cursor;
};

struct sync_events {
	/* Optional. Called after each page, and with `retry_reason` before each retry. */
	void (*progress)(void *context, const struct sync_counts *counts, const char *retry_reason);
	/*
	 * Called once from the event loop, before the sync is freed. `failure` is nullptr on
	 * success.
	 */
	void (*done)(void *context, const struct sync_counts *counts, const char *failure);
};

struct catalogue_sync;

/*
 * Starts a sync from the base URL `registry`, with or without /v0.1/servers. Unless `is_full`, it
 * fetches only the changes since the last sync from that URL. Borrows the other arguments until
 * events->done. Returns nullptr, with `err` set, if the URL is invalid.
 */
struct catalogue_sync *sync_start(struct event_base *base, struct http_client *http,
                                  struct catalogue *catalogue, const char *registry, bool is_full,
                                  const struct sync_events *events, void *context,
                                  struct error *err);
/* Aborts and frees `sync`, which may be nullptr. No callback is called afterwards. */
void sync_cancel(struct catalogue_sync *sync);

#endif
