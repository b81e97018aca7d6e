/* Prints the `ardyn-capture login` command for each wrapped server that needs it. */
#ifndef CAPTURE_CLIENT_CONFIG_LOGIN_HINT_H
#define CAPTURE_CLIENT_CONFIG_LOGIN_HINT_H

#include "capture/client_config/client_file.h"
#include "capture/transport/url.h"

/*
 * Appends the `login` command for `server` to `out`, unless the server has a header credential or a
 * stored login. `state_directory` is nullptr for the default.
 */
void login_hint_append(const char *state_directory, const struct client_server *server,
                       struct buffer *out);
/* Returns true if `setting`, a member of a server's entry, configures OAuth in the client. */
bool login_hint_is_oauth_setting(struct config_member setting);
/* Returns true if `state_directory` (nullptr for the default) contains a login for `url`. */
bool login_hint_has_login(const char *state_directory, const struct url *url);

#endif
