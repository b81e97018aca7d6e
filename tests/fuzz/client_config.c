/* Property: wrapping and unwrapping a client configuration preserves its JSON and servers. */
#include "tests/fuzz/fuzz.h"

#include "capture/client_config/edits.h"
#include "capture/client_config/unwrap.h"
#include "capture/client_config/wrap.h"

static void
unwrap_and_check(struct bytes text, const struct client_file *file)
{
	[[gnu::cleanup(buffer_free)]] struct buffer restored = {};
	struct client_file reparsed;
	struct error err;

	unwrap_all_servers(text, file, &restored);
	REQUIRE(client_file_parse(buffer_get_bytes(&restored), &reparsed, &err) &&
	        reparsed.count == file->count);
	client_file_free(&reparsed);
}

static void
wrap_all_servers(struct bytes text, const struct client_file *file, struct buffer *out)
{
	static const struct wrap_options wrap_options = {WRAP_PROGRAM, "store", "key", "state"};
	struct edit_list edits = {};
	[[gnu::cleanup(buffer_free)]] struct buffer entry = {};

	for (size_t i = 0; i < file->count; i++, entry.len = 0)
		if (!wrap_server(&file->items[i], &wrap_options, &entry))
			edits_replace_text(&edits, file->items[i].entry.raw,
			                   buffer_get_bytes(&entry));
	edits_apply(&edits, text, out);
	edits_free(&edits);
}

static void
fuzz_input(struct bytes input)
{
	struct client_file file, wrapped;
	[[gnu::cleanup(buffer_free)]] struct buffer text = {};
	struct error err;

	if (!client_file_parse(input, &file, &err))
		return;
	unwrap_and_check(input, &file);
	wrap_all_servers(input, &file, &text);
	REQUIRE(client_file_parse(buffer_get_bytes(&text), &wrapped, &err) &&
	        wrapped.count == file.count);
	unwrap_and_check(buffer_get_bytes(&text), &wrapped);
	client_file_free(&file);
	client_file_free(&wrapped);
}
