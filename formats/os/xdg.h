/* Default paths, following the XDG Base Directory Specification. */
#ifndef FORMATS_OS_XDG_H
#define FORMATS_OS_XDG_H

#include "formats/base/error.h"

enum default_path {
	DEFAULT_PATH_STORE,
	DEFAULT_PATH_SIGNING_KEY,
	DEFAULT_PATH_TRUST,
	DEFAULT_PATH_GATEWAY_STATE,
};

/* Returns the default path for `type`, which the caller frees; nullptr without a home directory. */
char *xdg_get_default_path(enum default_path type, struct error *err);

#endif
