/* The first line of the input is a JSON Schema, and the remainder is an instance to validate. */
#include "tests/fuzz/fuzz.h"

#include "formats/base/utf8.h"
#include "formats/schema/validate.h"

static void
fuzz_input(struct bytes input)
{
	struct schema_failure failure = {};
	struct error err = {};
	struct bytes text;

	if (!bytes_split(&input, '\n', &text))
		return;
	struct schema *schema = schema_compile(text, nullptr, &err);

	REQUIRE(schema || err.message[0]);
	if (schema && !schema_validate(schema, input, &failure))
		REQUIRE(failure.reason.message[0] &&
		        utf8_is_valid(buffer_get_bytes(&failure.schema_path)) &&
		        utf8_is_valid(buffer_get_bytes(&failure.instance_path)));
	schema_failure_free(&failure);
	schema_free(schema);
}
