#include "formats/schema/unicode_names.h"

#include "formats/base/ascii.h"

/* General categories. The first name in each row is PCRE2's, and the others are aliases. */
static const char *const categories[][3] = {{"L", "Letter"},
                                            {"L&", "LC", "Cased_Letter"},
                                            {"Lu", "Uppercase_Letter"},
                                            {"Ll", "Lowercase_Letter"},
                                            {"Lt", "Titlecase_Letter"},
                                            {"Lm", "Modifier_Letter"},
                                            {"Lo", "Other_Letter"},
                                            {"M", "Mark", "Combining_Mark"},
                                            {"Mn", "Nonspacing_Mark"},
                                            {"Mc", "Spacing_Mark"},
                                            {"Me", "Enclosing_Mark"},
                                            {"N", "Number"},
                                            {"Nd", "Decimal_Number", "digit"},
                                            {"Nl", "Letter_Number"},
                                            {"No", "Other_Number"},
                                            {"P", "Punctuation", "punct"},
                                            {"Pc", "Connector_Punctuation"},
                                            {"Pd", "Dash_Punctuation"},
                                            {"Ps", "Open_Punctuation"},
                                            {"Pe", "Close_Punctuation"},
                                            {"Pi", "Initial_Punctuation"},
                                            {"Pf", "Final_Punctuation"},
                                            {"Po", "Other_Punctuation"},
                                            {"S", "Symbol"},
                                            {"Sm", "Math_Symbol"},
                                            {"Sc", "Currency_Symbol"},
                                            {"Sk", "Modifier_Symbol"},
                                            {"So", "Other_Symbol"},
                                            {"Z", "Separator"},
                                            {"Zs", "Space_Separator"},
                                            {"Zl", "Line_Separator"},
                                            {"Zp", "Paragraph_Separator"},
                                            {"C", "Other"},
                                            {"Cc", "Control", "cntrl"},
                                            {"Cf", "Format"},
                                            {"Cs", "Surrogate"},
                                            {"Co", "Private_Use"},
                                            {"Cn", "Unassigned"}};

/* Properties with the same name in ECMA-262 and PCRE2. */
static const char *const binary_properties[] = {"Any",
                                                "ASCII",
                                                "ASCII_Hex_Digit",
                                                "Alphabetic",
                                                "Alpha",
                                                "Cased",
                                                "Dash",
                                                "Diacritic",
                                                "Emoji",
                                                "Emoji_Component",
                                                "Emoji_Modifier",
                                                "Emoji_Modifier_Base",
                                                "Emoji_Presentation",
                                                "Extended_Pictographic",
                                                "Hex_Digit",
                                                "ID_Continue",
                                                "ID_Start",
                                                "Ideographic",
                                                "Lowercase",
                                                "Lower",
                                                "Math",
                                                "Quotation_Mark",
                                                "Regional_Indicator",
                                                "Unified_Ideograph",
                                                "Uppercase",
                                                "Upper",
                                                "Variation_Selector",
                                                "White_Space",
                                                "XID_Continue",
                                                "XID_Start"};

static bool
append_category(struct bytes name, struct buffer *out)
{
	for (size_t i = 0; i < COUNT_OF(categories); i++)
		for (size_t j = 0; j < COUNT_OF(categories[i]) && categories[i][j]; j++)
			if (bytes_equal_string(name, categories[i][j])) {
				buffer_append_string(out, categories[i][0]);
				return true;
			}
	return false;
}

/* Checks only the syntax of `name`, because PCRE2 rejects unknown scripts. */
static bool
append_script(const char *prefix, struct bytes name, struct buffer *out)
{
	for (size_t i = 0; i < name.len; i++)
		if (!ascii_is_alpha(name.ptr[i]) && name.ptr[i] != '_')
			return false;
	buffer_append_string(out, prefix);
	buffer_append(out, name);
	return true;
}

bool
unicode_names_translate(struct bytes property, struct buffer *out)
{
	struct bytes value = property, name;

	if (!bytes_split(&value, '=', &name))
		return false;
	if (bytes_equal_string(name, "General_Category") || bytes_equal_string(name, "gc"))
		return append_category(value, out);
	if (bytes_equal_string(name, "Script") || bytes_equal_string(name, "sc"))
		return append_script("sc:", value, out);
	if (bytes_equal_string(name, "Script_Extensions") || bytes_equal_string(name, "scx"))
		return append_script("scx:", value, out);
	for (size_t i = 0; i < COUNT_OF(binary_properties); i++)
		if (bytes_equal_string(property, binary_properties[i])) {
			buffer_append(out, property);
			return true;
		}
	return append_category(property, out);
}
