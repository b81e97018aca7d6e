/* UTF-8 as defined by RFC 3629: no overlong forms, surrogates or code points above U+10FFFF. */
#ifndef FORMATS_BASE_UTF8_H
#define FORMATS_BASE_UTF8_H

#include "formats/base/buffer.h"
#include "formats/base/error.h"

#define UTF8_BOM "\xEF\xBB\xBF"
#define UTF16_ERROR_MESSAGE "the file is saved as UTF-16; save it as UTF-8"
constexpr uint32_t UTF8_REPLACEMENT = 0xFFFD;

/* Decodes the first character of `text`. Returns its length, or 0 if invalid or truncated. */
size_t utf8_decode(struct bytes text, uint32_t *code_point);
/* Encodes `code_point` into `out`, and returns its length, which is at most 4. */
size_t utf8_encode(char *out, uint32_t code_point);
bool utf8_is_valid(struct bytes text);
bool utf8_is_ascii(struct bytes text);
size_t utf8_count_leading_ascii(struct bytes text);
/* Appends `text` to `out`, replacing each invalid byte with U+FFFD. */
void utf8_append_lossy(struct buffer *out, struct bytes text);
/* Truncates `text`, which is valid UTF-8, to at most `max_len` bytes at a character boundary. */
struct bytes utf8_truncate(struct bytes text, size_t max_len);
/* Appends utf8_truncate(text, max_len) to `out`, followed by "..." if `text` was truncated. */
void utf8_append_truncated(struct buffer *out, struct bytes text, size_t max_len);
struct bytes utf8_strip_bom(struct bytes text);
/* Returns true if `text` starts with a UTF-16 BOM. UTF-16 is detected only to report an error. */
bool utf8_has_utf16_bom(struct bytes text);
/* Removes a UTF-8 BOM from *text. Fails with UTF16_ERROR_MESSAGE if *text has a UTF-16 BOM. */
[[nodiscard]] bool utf8_check_bom(struct bytes *text, struct error *err);

#endif
