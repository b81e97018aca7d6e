#include "capture/client_config/login_hint.h"

#include "capture/client_config/preview.h"
#include "capture/oauth/login_file.h"
#include "formats/base/escape.h"
#include "formats/base/shell_quote.h"
#include "formats/json/duplicate_keys.h"
#include "formats/os/xdg.h"

/* Appends a space and `text`, as one shell argument escaped for a terminal, to `out`. */
static void
append_argument(struct buffer *out, struct bytes text)
{
	[[gnu::cleanup(buffer_free)]] struct buffer quoted = {};

	shell_append_quoted(&quoted, text);
	buffer_append_char(out, ' ');
	escape_terminal(out, buffer_get_bytes(&quoted));
}

static struct span
get_client_id(struct span settings)
{
	struct span client_id = client_file_find_member(settings, "clientid").value;

	return span_is_set(client_id) ? client_id
	                              : client_file_find_member(settings, "client_id").value;
}

bool
login_hint_is_oauth_setting(struct config_member setting)
{
	if (setting.value.type != SPAN_OBJECT)
		return false;
	if (key_equals_ignore_case(setting.name, BYTES("oauth")))
		return true;
	return key_equals_ignore_case(setting.name, BYTES("auth")) &&
	       span_is_set(get_client_id(setting.value));
}

bool
login_hint_has_login(const char *state_directory, const struct url *url)
{
	struct error ignored;
	struct login_file *login = login_file_new(state_directory, url, &ignored);
	bool exists = login && login_file_exists(login);

	login_file_free(login);
	return exists;
}

static void
append_login_command(struct buffer *out, const char *state_directory, struct span client_id,
                     const struct url *url, struct arena *arena)
{
	struct error ignored;
	AUTO_FREE char *default_directory =
	    xdg_get_default_path(DEFAULT_PATH_GATEWAY_STATE, &ignored);

	buffer_append_string(out, "ardyn-capture login");
	if (state_directory &&
	    !bytes_equal_string(bytes_from_string(default_directory), state_directory)) {
		buffer_append_string(out, " --state");
		append_argument(out, bytes_from_string(state_directory));
	}
	if (client_id.type == SPAN_STRING) {
		buffer_append_string(out, " --client-id");
		append_argument(out, span_decode_string(client_id, arena));
	}
	AUTO_FREE char *resource =
	    url->text && preview_is_generic_path(url->path) ? oauth_format_resource(url) : nullptr;

	/* The URL that replaces the placeholder may need the quotes. */
	if (resource)
		append_argument(out, bytes_from_string(resource));
	else
		buffer_append_string(out, " 'SERVER_URL'");
	buffer_append_char(out, '\n');
}

/*
 * The client's OAuth login does not apply behind the proxy. Whether the server requires OAuth
 * cannot be determined without a request, so the hint may be conditional.
 */
void
login_hint_append(const char *state_directory, const struct client_server *server,
                  struct buffer *out)
{
	struct span settings = client_file_find_member(server->entry, "oauth").value, name, value;
	struct scanner headers = span_iterate(server->fields[FIELD_HEADERS].value);
	[[gnu::cleanup(arena_free)]] struct arena arena = {};
	[[gnu::cleanup(url_free)]] struct url url = {};
	struct error ignored;

	if (!span_is_set(settings))
		settings = client_file_find_member(server->entry, "auth").value;
	if (!span_is_set(settings) && span_next_member(&headers, &name, &value))
		return;
	struct bytes url_text =
	    arena_copy_bytes(&arena, span_decode_string(server->fields[FIELD_URL].value, &arena));
	struct span client_id = get_client_id(settings);

	if (strstr(url_text.ptr, "${") || !url_parse(url_text.ptr, &url, &ignored) ||
	    !login_hint_has_login(state_directory, &url)) {
		buffer_printf(out, "%17s%s: ", "",
		              span_is_set(settings) ? "login required"
		                                    : "login required if the server uses OAuth");
		append_login_command(out, state_directory, client_id, &url, &arena);
	}
}
