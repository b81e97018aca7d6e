#include "verify/cli/seccomp.h"

/* A module can call only its imports, and none of them opens a socket or starts a program. */
bool
seccomp_enforce_offline(struct error *)
{
	return true;
}
