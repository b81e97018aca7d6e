#include "capture/gateway/http/auth/scopes.h"

const struct scope_info scope_table[] = {
    {SCOPE_TOOLS_READ, "ardyn:tools.read", "Call read-only tools"},
    {SCOPE_TOOLS_WRITE, "ardyn:tools.write", "Call tools that modify data"},
    {SCOPE_RECEIPTS_READ, "ardyn:receipts.read", "Read the receipts that you have access to"},
    {SCOPE_PROMPTS_READ, "ardyn:prompts.read", "Read the gateway's prompts"},
    {},
};

bool
scopes_parse(const char *text, unsigned *bits)
{
	*bits = 0;
	for (struct bytes remaining = bytes_from_string(text), name;
	     remaining.ptr && bytes_split(&remaining, ' ', &name);) {
		const struct scope_info *scope = scope_table;

		while (scope->name && !bytes_equal_string(name, scope->name))
			scope++;
		if (!scope->name && name.len > 0 && !bytes_equal_string(name, "offline_access") &&
		    !bytes_equal_string(name, "openid"))
			return false;
		*bits |= scope->bit;
	}
	return true;
}

char *
scopes_format(unsigned bits)
{
	struct buffer text = {};

	for (const struct scope_info *scope = scope_table; scope->name; scope++)
		if (bits & scope->bit)
			buffer_printf(&text, "%s%s", text.len ? " " : "", scope->name);
	return buffer_get_string(&text);
}
