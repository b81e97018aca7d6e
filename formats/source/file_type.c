#include "formats/source/file_type.h"

struct bytes
file_name_get_base(struct bytes path)
{
	const char *slash = path.len > 0 ? memrchr(path.ptr, '/', path.len) : nullptr;

	return slash ? bytes_from_range(slash + 1, path.ptr + path.len) : path;
}

bool
file_name_is_apple_double(struct bytes base_name)
{
	return bytes_starts_with(base_name, BYTES("._"));
}

struct bytes
file_name_strip_supported_compression(struct bytes path)
{
	static const char *const extensions[] = {".gz", ".gzip", ".xz", ".zst", ".zstd"};

	for (size_t i = 0; i < COUNT_OF(extensions); i++)
		if (bytes_ends_with_nocase(path, extensions[i]))
			return file_name_strip_supported_compression(
			    (struct bytes){path.ptr, path.len - strlen(extensions[i])});
	return path;
}

static struct bytes
strip_compression(struct bytes name)
{
	/* A download may have been decompressed without being renamed. */
	static const char *const extensions[] = {".bz2", ".lz4", ".lzma", ".br"};

	name = file_name_strip_supported_compression(name);
	for (size_t i = 0; i < COUNT_OF(extensions); i++)
		if (bytes_ends_with_nocase(name, extensions[i]))
			return strip_compression(
			    (struct bytes){name.ptr, name.len - strlen(extensions[i])});
	return name;
}

enum file_type
file_name_get_type(struct bytes path)
{
	static const struct {
		const char *extension;
		enum file_type type;
	} extensions[] = {
	    {".jsonl", FILE_TYPE_LOG},      {".ndjson", FILE_TYPE_LOG},
	    {".json", FILE_TYPE_JSON},      {".tar", FILE_TYPE_ARCHIVE},
	    {".tgz", FILE_TYPE_ARCHIVE},    {".txz", FILE_TYPE_ARCHIVE},
	    {".tzst", FILE_TYPE_ARCHIVE},   {".zip", FILE_TYPE_ARCHIVE},
	    {".docx", FILE_TYPE_OFFICE},    {".xlsx", FILE_TYPE_OFFICE},
	    {".xlsm", FILE_TYPE_OFFICE},    {".pptx", FILE_TYPE_OFFICE},
	    {".odt", FILE_TYPE_OFFICE},     {".ods", FILE_TYPE_OFFICE},
	    {".odp", FILE_TYPE_OFFICE},     {".pages", FILE_TYPE_OFFICE},
	    {".numbers", FILE_TYPE_OFFICE},
	};
	struct bytes name = file_name_get_base(path);

	if (file_name_is_apple_double(name))
		return FILE_TYPE_OTHER;
	if (bytes_ends_with_nocase(name, ".tmp"))
		return FILE_TYPE_TEMPORARY;
	name = strip_compression(name);
	for (size_t i = 0; i < COUNT_OF(extensions); i++)
		if (bytes_ends_with_nocase(name, extensions[i].extension))
			return extensions[i].type;
	return FILE_TYPE_OTHER;
}

bool
file_name_covers_link(struct bytes target, struct bytes link)
{
	enum file_type target_type = file_name_get_type(target);
	enum file_type link_type = file_name_get_type(link);

	if (link_type == target_type || link_type == FILE_TYPE_TEMPORARY)
		return true;
	if (target_type == FILE_TYPE_TEMPORARY || target_type == FILE_TYPE_OFFICE)
		return false;
	return link_type == FILE_TYPE_OTHER || link_type == FILE_TYPE_OFFICE ||
	       target_type == FILE_TYPE_LOG;
}

bool
file_name_append_normalized(struct buffer *base, struct bytes path)
{
	struct bytes component;
	bool is_inside = true;

	while (bytes_split(&path, '/', &component)) {
		if (component.len == 0 || bytes_equal_string(component, "."))
			continue;
		if (bytes_equal_string(component, "..")) {
			is_inside = is_inside && base->len > 0;
			/* Remove the last component and its slash. */
			base->len -= file_name_get_base(buffer_get_bytes(base)).len;
			if (base->len > 0)
				base->len--;
			continue;
		}
		if (base->len > 0)
			buffer_append_char(base, '/');
		buffer_append(base, component);
	}
	return is_inside;
}
