/* Access to the catalogue's tables. Private to this directory. */
#ifndef CAPTURE_CATALOGUE_DATABASE_H
#define CAPTURE_CATALOGUE_DATABASE_H

#include "capture/catalogue/entry.h"
#include "capture/database/database.h"

#define ENTRY_COLUMNS                                                                              \
	"name, title, description, version, url, host, website, category, status, credential,"     \
	" header, header_template, public_headers, unusable, is_local, edited"

struct catalogue {
	struct database *db;
};

#endif
