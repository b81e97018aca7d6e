/* The results of jansson's `configure` for wasm32-wasi. */
#include <stdlib.h>
#include <unistd.h>

#define HAVE_STDINT_H 1
#define HAVE_UNISTD_H 1

/* jansson seeds its hash tables from the process ID, and WASI has none. */
#define HAVE_GETPID 1
#define getpid() arc4random()
