#include "capture/client_config/wrap_validation.h"

#include <strings.h>
#include <sys/stat.h>

#include "capture/client_config/login_hint.h"
#include "capture/client_config/proxy_args.h"
#include "capture/client_config/wrap.h"
#include "capture/transport/url.h"
#include "formats/json/duplicate_keys.h"

const char wrap_unsupported_setting[] = "wrap cannot preserve this setting";

static bool
has_http_scheme(const char *text)
{
	return strncasecmp(text, "http://", strlen("http://")) == 0 ||
	       strncasecmp(text, "https://", strlen("https://")) == 0;
}

/* Only the client can expand a variable, so only the text around it is validated. */
static bool
may_be_http_url(const char *text)
{
	const char *variable = strstr(text, "${"), *scheme_end = strstr(text, "://");
	const char *default_value = strstr(text, ":-");
	[[gnu::cleanup(url_free)]] struct url url = {};
	struct error ignored;

	if (variable == text && default_value && scheme_end && default_value < scheme_end &&
	    scheme_end < strchrnul(text, '}'))
		return has_http_scheme(default_value + strlen(":-"));
	if (variable)
		return has_http_scheme(text) || variable == text ||
		       (scheme_end && variable < scheme_end);
	return url_parse(text, &url, &ignored);
}

static bool
is_file(const char *path)
{
	struct stat status;

	return stat(path, &status) == 0 && !S_ISDIR(status.st_mode);
}

/*
 * Returns true if `text` includes arguments, which some clients split, each by its own rules. A
 * path that does not exist on this machine may contain spaces, but only in directory names.
 */
static bool
is_command_line(const char *text, struct arena *arena)
{
	size_t word_len = strcspn(text, " \t");
	const char *base_name = text;

	if (text[word_len] == '\0' || is_file(text))
		return false;
	for (const char *cursor = text; (cursor = strpbrk(cursor, "/\\"));)
		base_name = ++cursor;
	bool has_script_extension =
	    strchr(base_name, '.') && !bytes_ends_with_nocase(bytes_from_string(base_name), ".exe");

	return strcspn(text, "/\\$") >= word_len || strpbrk(base_name, " \t") ||
	       has_script_extension || strstr(text, " -") || strstr(text, " /") ||
	       strstr(text, " .") || strstr(text, " $") ||
	       is_file(arena_copy_bytes(arena, (struct bytes){text, word_len}).ptr);
}

static const char *
check_url(const char *text)
{
	return may_be_http_url(text) ? nullptr : "url is not a valid http:// or https:// URL";
}

static const char *
check_target(struct span target, bool is_url)
{
	[[gnu::cleanup(arena_free)]] struct arena arena = {};
	const char *reason = nullptr;

	if (target.type != SPAN_STRING)
		return "args specifies no server command or --url";
	const char *text = arena_copy_bytes(&arena, span_decode_string(target, &arena)).ptr;

	if (is_url)
		reason = check_url(text);
	if (!is_url && is_command_line(text, &arena))
		reason = "command contains a full command line; move the arguments to args";
	return reason;
}

static bool
is_name_in_list(struct span name, const char *const *names, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (key_equals_ignore_case(name, bytes_from_string(names[i])))
			return true;
	return false;
}

/*
 * Each .NET program defines its own setting names, and a client ignores its HTTP settings
 * (credentials, TLS, proxies) once an entry is a command. In those two cases, only allowlisted
 * names are accepted.
 */
static bool
may_affect_connection(const struct client_server *server, struct config_member setting,
                      bool is_remote)
{
	static const char *const transports[] = {"transport", "transporttype", "transportmode"};
	static const char *const authentication[] = {"auth", "oauth"};
	static const char *const connection_settings[] = {
	    "arguments",         "argv",        "commandargs", "commandarguments", "parameters",
	    "endpoint",          "serverurl",   "httpurl",     "baseurl",          "uri",
	    "additionalheaders", "httpheaders", "requestinit"};
	static const char *const neutral_settings[] = {"name",
	                                               "id",
	                                               "displayname",
	                                               "description",
	                                               "enabled",
	                                               "disabled",
	                                               "cwd",
	                                               "workingdirectory",
	                                               "timeout",
	                                               "timeoutseconds",
	                                               "shutdowntimeout",
	                                               WRAP_SAVED_OPTIONS};
	static const char *const transport_independent[] = {
	    "alwaysallow", "alwaysload",    "autoapprove",  "comment",      "dev",
	    "directtools", "disabledtools", "enabledtools", "envfile",      "excludetools",
	    "gallery",     "icon",          "idletimeout",  "includetools", "lifecycle",
	    "source",      "title",         "tools",        "trust",        "version"};

	for (enum config_field field = 0; field < FIELD_COUNT; field++)
		if (server->fields[field].name.raw.ptr == setting.name.raw.ptr)
			return false;
	if (!span_is_set(setting.value) ||
	    bytes_starts_with(span_strip_quotes(setting.name), BYTES("//")) ||
	    bytes_ends_with_nocase(span_strip_quotes(setting.name), WRAP_BACKUP_SUFFIX))
		return false;
	if (is_name_in_list(setting.name, transports, COUNT_OF(transports)))
		return client_server_is_remote(server) || setting.value.type != SPAN_STRING ||
		       !key_equals_ignore_case(setting.value, BYTES("stdio"));
	if (is_name_in_list(setting.name, neutral_settings, COUNT_OF(neutral_settings)))
		return false;
	if (server->is_pascal_case)
		return true;
	if (!is_remote)
		return is_name_in_list(setting.name, connection_settings,
		                       COUNT_OF(connection_settings));
	if (is_name_in_list(setting.name, authentication, COUNT_OF(authentication)))
		return setting.value.type != SPAN_FALSE && !login_hint_is_oauth_setting(setting);
	return !is_name_in_list(setting.name, transport_independent,
	                        COUNT_OF(transport_independent));
}

static bool
is_wrapped_remote(const struct client_server *server)
{
	if (!wrap_is_applied(server))
		return false;
	[[gnu::cleanup(proxy_args_free)]] struct proxy_args args = proxy_args_parse(server);

	return proxy_args_find_option(&args, "--url") != nullptr;
}

struct span
wrap_find_unsupported_setting(const struct client_server *server)
{
	struct scanner items = span_iterate(server->entry);
	bool is_remote = client_server_is_remote(server) || is_wrapped_remote(server);

	for (struct config_member member; span_next_member(&items, &member.name, &member.value);)
		if (may_affect_connection(server, member, is_remote))
			return member.name;
	return NO_SPAN;
}

static const char *
check_settings(const struct client_server *server)
{
	return span_is_set(wrap_find_unsupported_setting(server)) ? wrap_unsupported_setting
	                                                          : nullptr;
}

/* Returns true if `value` consists only of variables with an empty default, such as ${NAME:-}. */
static bool
may_expand_to_empty(struct span value)
{
	struct bytes rest =
	    value.type == SPAN_STRING ? bytes_trim(span_strip_quotes(value)) : NO_BYTES;
	bool has_text = rest.len > 0;

	for (struct bytes part; bytes_split(&rest, '}', &part);)
		if (!bytes_starts_with(bytes_trim(part), BYTES("${")) ||
		    !bytes_ends_with_nocase(bytes_trim(part), ":-"))
			return false;
	return has_text;
}

/* The proxy rejects an empty header at startup, so that a CI job with a missing secret fails. */
static const char *
check_headers(struct span object, struct bytes name_prefix)
{
	struct scanner items = span_iterate(object);

	for (struct span name, value; span_next_member(&items, &name, &value);)
		if (bytes_starts_with(span_strip_quotes(name), name_prefix) &&
		    may_expand_to_empty(value))
			return "a header may expand to an empty string; remove the header or its "
			       "empty default";
	return nullptr;
}

const char *
wrap_validate_unwrapped(const struct client_server *server)
{
	bool is_remote = client_server_is_remote(server);
	const char *reason = check_settings(server);

	if (!reason && is_remote)
		reason = check_headers(server->fields[FIELD_HEADERS].value, BYTES(""));
	return reason ? reason
	              : check_target(server->fields[is_remote ? FIELD_URL : FIELD_COMMAND].value,
	                             is_remote);
}

const char *
wrap_validate_wrapped(const struct client_server *server)
{
	[[gnu::cleanup(proxy_args_free)]] struct proxy_args args = proxy_args_parse(server);
	const struct proxy_option *url = proxy_args_find_option(&args, "--url");
	const char *reason = check_settings(server);

	if (!reason)
		reason = check_headers(server->fields[FIELD_ENV].value, BYTES(WRAP_HEADER_PREFIX));
	if (reason)
		return reason;
	if (proxy_args_find_option(&args, "--help") || proxy_args_find_option(&args, "-h"))
		return check_target(NO_SPAN, false);
	if (!url || !url->value.ptr)
		return check_target(args.command, false);
	if (args.command.type != SPAN_ABSENT)
		return "args contains both --url and a command";
	return check_url(url->value.ptr);
}
