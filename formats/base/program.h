/* The name and version of the running program, for messages and reports. */
#ifndef FORMATS_BASE_PROGRAM_H
#define FORMATS_BASE_PROGRAM_H

/* packaging/build.mk reads this line. */
#define PROGRAM_VERSION "0.2.0"

/* Borrows `name`. Call it before starting any thread. */
void program_set_name(const char *name);
const char *program_get_name(void);

#endif
