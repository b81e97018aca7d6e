/* Text output of the `catalogue` command. */
#ifndef CAPTURE_CLI_CATALOGUE_TEXT_H
#define CAPTURE_CLI_CATALOGUE_TEXT_H

#include "capture/catalogue/sync.h"

void catalogue_print_page(const json_t *page);
void catalogue_print_entry(const json_t *entry);
void catalogue_print_sync_summary(const struct sync_counts *counts, const json_t *summary);

#endif
