/* The messages of glibc, where those of wasi-libc differ, so that both builds report the same. */
#include <errno.h>

const char *get_error_message(int error) __asm__("__wrap_strerror");
const char *get_libc_error_message(int error) __asm__("__real_strerror");

const char *
get_error_message(int error)
{
	switch (error) {
	case EBUSY:
		return "Device or resource busy";
	case EDQUOT:
		return "Disk quota exceeded";
	case EIO:
		return "Input/output error";
	case ELOOP:
		return "Too many levels of symbolic links";
	case EMFILE:
		return "Too many open files";
	case ENAMETOOLONG:
		return "File name too long";
	case ENOMEM:
		return "Cannot allocate memory";
	case ENOTSUP:
		return "Operation not supported";
	case ESPIPE:
		return "Illegal seek";
	case EXDEV:
		return "Invalid cross-device link";
	default:
		return get_libc_error_message(error);
	}
}
