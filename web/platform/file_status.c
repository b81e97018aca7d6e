/* File metadata that WASI omits: permissions, owners and the file system type. */
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "web/platform/host.h"

/* The linker redirects calls to these; see WEB_WRAPPED_FUNCTIONS. */
int get_status_at(int fd, const char *path, struct stat *out, int flags) __asm__("__wrap_fstatat");
int get_fd_status(int fd, struct stat *out) __asm__("__wrap_fstat");
int get_path_status(const char *path, struct stat *out) __asm__("__wrap_stat");
int get_link_status(const char *path, struct stat *out) __asm__("__wrap_lstat");
int check_access(const char *path, int mode) __asm__("__wrap_access");

int
get_status_at(int fd, const char *path, struct stat *out, int flags)
{
	struct host_file_status status = {};
	int error = host_get_status(fd == AT_FDCWD ? HOST_WORKING_DIRECTORY_FD : fd, path,
	                            !(flags & AT_SYMLINK_NOFOLLOW), &status);

	*out = (struct stat){.st_dev = status.device,
	                     .st_ino = status.inode,
	                     .st_size = (off_t)status.size,
	                     .st_mode = status.mode,
	                     .st_uid = status.owner,
	                     .st_gid = status.group};
	return host_set_errno(error);
}

int
get_fd_status(int fd, struct stat *out)
{
	return get_status_at(fd, nullptr, out, 0);
}

int
get_path_status(const char *path, struct stat *out)
{
	return get_status_at(AT_FDCWD, path, out, 0);
}

int
get_link_status(const char *path, struct stat *out)
{
	return get_status_at(AT_FDCWD, path, out, AT_SYMLINK_NOFOLLOW);
}

int
check_access(const char *path, int mode)
{
	return host_set_errno(host_check_access(path, mode));
}

int
statfs(const char *path, struct statfs *status)
{
	return host_set_errno(host_get_file_system_type(path, &status->f_type));
}

int
fchmod(int fd, mode_t mode)
{
	return host_set_errno(host_set_mode(fd, mode));
}

int
fchown(int fd, uid_t owner, gid_t group)
{
	return host_set_errno(host_set_owner(fd, owner, group));
}

uid_t
getuid(void)
{
	uint32_t user_id = 0;

	host_get_user_id(&user_id);
	return user_id;
}

uid_t
geteuid(void)
{
	return getuid();
}

int
flock(int fd, int operation)
{
	return host_set_errno(operation == LOCK_EX ? host_lock_directory(fd) : EINVAL);
}
