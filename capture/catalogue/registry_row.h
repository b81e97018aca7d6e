/* Rows are read with the scanner, so that one row that jansson rejects cannot fail its page. */
#ifndef CAPTURE_CATALOGUE_REGISTRY_ROW_H
#define CAPTURE_CATALOGUE_REGISTRY_ROW_H

#include "capture/catalogue/entry.h"

/* One version of one server, as the registry lists it. */
struct registry_row {
	bool is_deleted, is_latest;
	bool is_malformed; /* it has remotes, but none with an https URL */
	json_t *entry;     /* owned; has no "url" if is_malformed or package-only */
};

/* Parses the registry's `row` into `out`. Returns false if it has no valid server name. */
[[nodiscard]] bool registry_row_parse(struct span row, struct registry_row *out);

#endif
