/* Decides whether the value of a credential name is a secret, or a placeholder, path or word. */
#ifndef CAPTURE_RECORDER_CREDENTIAL_VALUES_H
#define CAPTURE_RECORDER_CREDENTIAL_VALUES_H

#include "capture/recorder/credential_names.h"

/* Returns true if `value` mixes digits and letter cases as generated text does. */
bool credential_is_random(struct bytes value);
/* Returns true for a placeholder `value`: ${NAME}, <password>, xxxx, your-api-key, null. */
bool credential_is_placeholder(struct bytes value);
/* Returns true if `value`, a literal in text that is assigned to a name of `kind`, is a secret. */
bool credential_is_secret_literal(enum credential_kind kind, struct bytes value);
/* Returns true if `value`, the string of a JSON member with a name of `kind`, is a secret. */
bool credential_is_secret_member(enum credential_kind kind, struct bytes value);
/* Returns true if the `value` of variable or option `name` must be masked wherever it occurs. */
bool credential_is_secret_variable(struct bytes name, struct bytes value);

#endif
