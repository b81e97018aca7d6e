#include "audit/html/page.h"

#include <sodium.h>

#include "formats/base/digest.h"
#include "formats/base/escape.h"
#include "formats/base/program.h"
#include "formats/base/utf8.h"

static const char style[] = {
#embed "report.css" suffix(, )
    0};
static const char script[] = {
#embed "report.js" suffix(, )
    0};

static void
append_csp_hash(struct buffer *out, const char *directive, const char *source)
{
	struct digest digest = digest_compute(bytes_from_string(source));
	uint8_t hash[DIGEST_HEX_LEN / 2];
	char base64[sodium_base64_ENCODED_LEN(sizeof(hash), sodium_base64_VARIANT_ORIGINAL)];

	hex_decode(hash, digest_get_hex(&digest));
	sodium_bin2base64(base64, sizeof(base64), hash, sizeof(hash),
	                  sodium_base64_VARIANT_ORIGINAL);
	buffer_printf(out, "; %s 'sha256-%s'", directive, base64);
}

void
page_begin(struct buffer *out, const char *title)
{
	buffer_append_string(
	    out, "<!DOCTYPE html>\n<html lang=en>\n<meta charset=utf-8>\n"
	         "<meta http-equiv=Content-Security-Policy content=\"default-src 'none'; "
	         "base-uri 'none'; form-action 'none'");
	append_csp_hash(out, "style-src", style);
	append_csp_hash(out, "script-src", script);
	buffer_printf(out,
	              "\">\n<meta name=viewport content=\"width=device-width, initial-scale=1\">\n"
	              "<meta name=generator content=\"ardyn-audit " PROGRAM_VERSION "\">\n"
	              "<title>%s</title>\n<style>%s</style>\n<main>\n",
	              title, style);
}

void
page_end(struct buffer *out)
{
	buffer_printf(out, "</main>\n<script>%s</script>\n</html>\n", script);
}

void
page_append_text(struct buffer *out, struct bytes text, size_t max_bytes)
{
	[[gnu::cleanup(buffer_free)]] struct buffer truncated = {};

	utf8_append_truncated(&truncated, text, max_bytes);
	escape_markup(out, buffer_get_bytes(&truncated));
}

void
page_append_term(struct buffer *out, const char *term, struct bytes text, size_t max_bytes)
{
	if (!text.ptr)
		return;
	buffer_printf(out, "<dt>%s<dd>", term);
	page_append_text(out, text, max_bytes);
	buffer_append_char(out, '\n');
}

void
page_append_count(struct buffer *out, uint64_t count)
{
	if (count < 1000) {
		buffer_append_uint(out, count);
		return;
	}
	page_append_count(out, count / 1000);
	buffer_printf(out, ",%03u", (unsigned)(count % 1000));
}

void
page_append_omitted_notice(struct buffer *out, uint64_t count, const char *description,
                           const char *commands_html)
{
	if (count == 0)
		return;
	buffer_append_string(out, "<p class=omitted>Omitted to limit the file size: ");
	page_append_count(out, count);
	buffer_printf(out, " %s. Run %s.</p>\n", description, commands_html);
}
