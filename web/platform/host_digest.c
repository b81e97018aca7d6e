/* SHA-256 by the host, which can use the processor's SHA instructions. WebAssembly has none. */
#include "formats/base/digest_parts.h"
#include "web/platform/host.h"

/* A call to the host costs about as much as hashing this many bytes in the module. */
constexpr size_t HOST_DIGEST_MIN_BYTES = 120;

struct digest compute_digest(const struct bytes *, size_t) __asm__("__wrap_digest_compute_parts");
struct digest compute_in_module(const struct bytes *,
                                size_t) __asm__("__real_digest_compute_parts");

struct digest
compute_digest(const struct bytes *parts, size_t count)
{
	static char joined[16 * KIB];
	static bool host_lacks_sha256;
	struct digest digest;
	uint64_t total_len = 0;

	for (size_t i = 0; i < count; i++)
		total_len += parts[i].len;
	if (host_lacks_sha256 || total_len < HOST_DIGEST_MIN_BYTES)
		return compute_in_module(parts, count);
	/* The host hashes one part in a third of the time that it needs for several small ones. */
	struct bytes whole = {joined, 0};
	bool is_joined = total_len <= sizeof(joined);

	for (size_t i = 0; is_joined && i < count; whole.len += parts[i++].len)
		if (parts[i].len > 0)
			memcpy(joined + whole.len, parts[i].ptr, parts[i].len);
	host_lacks_sha256 =
	    host_compute_sha256(is_joined ? &whole : parts, is_joined ? 1 : count, digest.hex) != 0;
	return host_lacks_sha256 ? compute_in_module(parts, count) : digest;
}
