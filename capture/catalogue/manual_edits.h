/* Entries that a user adds, edits or removes. */
#ifndef CAPTURE_CATALOGUE_MANUAL_EDITS_H
#define CAPTURE_CATALOGUE_MANUAL_EDITS_H

#include "capture/catalogue/catalogue.h"

/*
 * Manual edits of the entry `name`, which a sync preserves. `fields` may have the string members
 * title, description, url, category, credential and header. A new entry requires url.
 */
[[nodiscard]] bool catalogue_add(struct catalogue *catalogue, const char *name,
                                 const json_t *fields, struct error *err);
[[nodiscard]] bool catalogue_edit(struct catalogue *catalogue, const char *name,
                                  const json_t *fields, struct error *err);
[[nodiscard]] bool catalogue_remove(struct catalogue *catalogue, const char *name,
                                    struct error *err);

#endif
