/* The values of statfs.f_type for the file systems that are kernel interfaces on Linux. */
#ifndef WEB_PLATFORM_INCLUDE_LINUX_MAGIC_H
#define WEB_PLATFORM_INCLUDE_LINUX_MAGIC_H

#define DEBUGFS_MAGIC 0x64626720
#define PROC_SUPER_MAGIC 0x9fa0
#define SYSFS_MAGIC 0x62656572
#define TRACEFS_MAGIC 0x74726163

#endif
