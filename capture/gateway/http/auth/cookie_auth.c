#include "capture/gateway/http/auth/cookie_auth.h"

#include <ctype.h>

#include "capture/gateway/http/auth/redirects.h"
#include "capture/gateway/model/transaction.h"
#include "capture/gateway/web/cookie.h"
#include "capture/gateway/web/html.h"
#include "capture/transport/thread_pool.h"
#include "formats/base/random.h"
#include "formats/os/clock.h"

static constexpr int64_t SESSION_LIFETIME_US = 12 * 3600 * SECOND_US;
/* After this many failed sign-ins, the delay doubles from 1 s to 256 s: 340 attempts a day. */
static constexpr unsigned ATTEMPTS_BEFORE_BACKOFF = 5;
static constexpr unsigned BACKOFF_EXPONENT_MAX = 8;
/* Evicting one user name's backoff entry costs an attacker this many password hashes. */
static constexpr size_t TRACKED_NAMES_MAX = 50000;

struct sign_in_job {
	struct request_context *request;
	json_t *user; /* nullptr if no active user has this name */
	char *name;   /* in lower case */
	bool password_is_correct;
};

void
cookie_auth_expire_for_redirect(struct request_context *request, const char *target_url)
{
	[[gnu::cleanup(url_free)]] struct url gateway = {}, target = {};
	struct error ignored;

	if (!url_parse(request->origin, &gateway, &ignored))
		return;
	if (!url_parse(target_url, &target, &ignored))
		return;
	if (strcasecmp(gateway.host, target.host) == 0)
		cookie_set_value(request, "");
}

static bool
read_form_and_check_csrf(struct request_context *request, struct api_error *api_err)
{
	if (!request_read_form(request, api_err))
		return false;
	struct digest expected = cookie_get_csrf_token(request);
	struct bytes actual = row_get_bytes(request->fields, "csrf");

	return (actual.len == sizeof(expected.hex) &&
	        sodium_memcmp(actual.ptr, expected.hex, actual.len) == 0) ||
	       API_FAIL(api_err, FORBIDDEN,
	                "invalid CSRF token: the form has expired or came from another site; go "
	                "back and reload the page");
}

static void
send_sign_in_page(struct request_context *request, int status, const char *next_path,
                  const char *error_message)
{
	const char *name = status == 200 ? nullptr : request_get_field(request, "username");
	struct buffer content = {};

	html_format(&content, "<h1>Sign in</h1>");
	if (error_message)
		html_format(&content, "<p class=\"notice error\" role=alert>%s</p>", error_message);
	html_format(&content, "<section class=card>");
	html_open_form(&content, request, "/sign-in", nullptr);
	html_format(
	    &content,
	    "<input type=hidden name=next value=\"%s\"><label class=field>User name"
	    "<input name=username value=\"%s\" autocomplete=username autocapitalize=none required "
	    "autofocus>"
	    "</label><label class=field>Password"
	    "<input type=password name=password autocomplete=current-password required></label>"
	    "<button class=primary>Sign in</button></form></section>"
	    "<p class=muted>The gateway's administrator creates accounts with <code>ardyn-capture "
	    "user add</code>. No account is needed to <a href=\"/verify\">verify a "
	    "receipt</a>.</p>",
	    next_path ? next_path : "/", name ? name : "");
	html_send_page(request, status, "Sign in", PAGE_NARROW, &content);
}

bool
cookie_auth_require_user(struct request_context *request)
{
	bool is_get = strcmp(http_get_method(request->http), "GET") == 0;
	const char *query = http_get_query(request->http);
	struct api_error api_err;

	if (!is_get && !read_form_and_check_csrf(request, &api_err)) {
		html_send_error(request, &api_err);
		return false;
	}
	if (token_authenticate(&request->gateway->state, TOKEN_BROWSER, cookie_get_value(request),
	                       nullptr, &request->actor))
		return true;
	AUTO_FREE char *current_path = memory_printf("%s%s%s", http_get_path(request->http),
	                                             query ? "?" : "", query ? query : "");
	send_sign_in_page(request, is_get ? 200 : 401, is_get ? current_path : nullptr,
	                  is_get ? nullptr : "Your session has ended. Sign in again.");
	return false;
}

static void
send_sign_in_error(struct request_context *request, int status, const char *error_message)
{
	send_sign_in_page(request, status, request_get_field(request, "next"), error_message);
}

static void
create_login_cookie(struct request_context *request, int64_t user)
{
	struct state *state = &request->gateway->state;
	const char *next_path = request_get_field(request, "next");
	char family[FAMILY_HEX_LEN + 1];
	struct api_error api_err;

	generate_random_hex(family, FAMILY_HEX_LEN);
	database_begin(state->db);
	struct secret_text token =
	    token_issue(state, &(struct token_params){.kind = TOKEN_BROWSER,
	                                              .user_id = user,
	                                              .lifetime_us = SESSION_LIFETIME_US,
	                                              .family = family});
	if (!gateway_commit(request->gateway, &api_err)) {
		html_send_error(request, &api_err);
		return;
	}
	cookie_set_value(request, token.text);
	request_send_redirect(request,
	                      next_path && redirect_is_local_path(next_path) ? next_path : "/");
}

static void
check_password(void *context)
{
	struct sign_in_job *attempt = context;

	attempt->password_is_correct =
	    password_matches(row_get_text(attempt->user, "password"),
	                     row_get_bytes(attempt->request->fields, "password"));
}

static void
free_attempt(struct sign_in_job *attempt)
{
	json_decref(attempt->user);
	free(attempt->name);
	free(attempt);
}

static void
on_password_checked(void *context)
{
	struct sign_in_job *attempt = context;
	struct request_context *request = attempt->request;
	struct sign_in_attempts *backoff =
	    map_find(&request->server->sign_in_attempts, bytes_from_string(attempt->name));
	struct error ignored;
	/* The password may have changed, or the user been disabled, during the hash computation. */
	json_auto_t *user = user_find_active(&request->gateway->state, attempt->name, &ignored);

	if (attempt->password_is_correct && json_equal(user, attempt->user)) {
		if (backoff)
			map_remove(&request->server->sign_in_attempts, backoff);
		create_login_cookie(request, row_get_int(user, "id"));
	} else {
		send_sign_in_error(request, 401, "Incorrect user name or password.");
	}
	free_attempt(attempt);
}

/*
 * Counts an attempt as failed until it succeeds, so that parallel attempts cannot bypass backoff.
 */
static void
count_attempt(struct map *attempts, const char *name)
{
	struct sign_in_attempts *backoff = map_put(attempts, bytes_from_string(name), nullptr);

	backoff->failure_count++;
	if (backoff->failure_count >= ATTEMPTS_BEFORE_BACKOFF) {
		unsigned exponent = backoff->failure_count - ATTEMPTS_BEFORE_BACKOFF;

		backoff->next_attempt_us =
		    timestamp_get_monotonic() +
		    (SECOND_US << (exponent < BACKOFF_EXPONENT_MAX ? exponent
		                                                   : BACKOFF_EXPONENT_MAX));
	}
	if (attempts->count > TRACKED_NAMES_MAX)
		map_remove(attempts, map_get_first(attempts));
}

static char *
normalize_user_name(const struct request_context *request)
{
	const char *input = request_get_field(request, "username");
	struct bytes name = bytes_trim(bytes_from_string(input ? input : ""));
	char *lowercase = memory_copy_string(name.len <= USER_NAME_MAX_BYTES ? name : BYTES(""));

	for (char *c = lowercase; *c; c++)
		*c = (char)tolower((unsigned char)*c);
	return lowercase;
}

void
cookie_auth_sign_in(struct request_context *request)
{
	struct api_error api_err;

	if (!read_form_and_check_csrf(request, &api_err)) {
		html_send_error(request, &api_err);
		return;
	}
	struct sign_in_job *attempt = memory_calloc(sizeof(*attempt));
	attempt->request = request;
	attempt->name = normalize_user_name(request);
	attempt->user = user_find_active(&request->gateway->state, attempt->name, &api_err.error);

	const struct sign_in_attempts *backoff =
	    map_find(&request->server->sign_in_attempts, bytes_from_string(attempt->name));
	int64_t wait_us = backoff ? backoff->next_attempt_us - timestamp_get_monotonic() : 0;
	if (wait_us <= 0 && thread_pool_submit_job(request->server->password_pool, check_password,
	                                           on_password_checked, attempt)) {
		count_attempt(&request->server->sign_in_attempts, attempt->name);
		return;
	}
	unsigned retry_after_s = wait_us > 0 ? (unsigned)(wait_us / SECOND_US) + 1 : 1;
	error_set(&api_err.error, "Too many attempts. Try again in %u second%s.", retry_after_s,
	          retry_after_s > 1 ? "s" : "");
	request_add_retry_after(request, retry_after_s);
	send_sign_in_error(request, 429, api_err.error.message);
	free_attempt(attempt);
}

void
cookie_auth_sign_out(struct request_context *request)
{
	struct api_error api_err;

	database_begin(request->gateway->state.db);
	database_execute(request->gateway->state.db, "DELETE FROM tokens WHERE family = ?", "s",
	                 request->actor.family);
	if (!gateway_commit(request->gateway, &api_err)) {
		html_send_error(request, &api_err);
		return;
	}
	cookie_set_value(request, "");
	request_send_redirect(request, "/");
}
