#include "capture/state/users.h"

#include <pwd.h>
#include <unistd.h>

#include "formats/base/ascii.h"
#include "formats/base/memory.h"
#include "formats/base/utf8.h"
#include "formats/os/clock.h"

static bool
compute_argon2id(struct bytes password, struct password_hash *out)
{
	return crypto_pwhash_str_alg(out->text, password.ptr ? password.ptr : "", password.len,
	                             crypto_pwhash_argon2id_OPSLIMIT_INTERACTIVE,
	                             crypto_pwhash_argon2id_MEMLIMIT_INTERACTIVE,
	                             crypto_pwhash_ALG_ARGON2ID13) == 0;
}

bool
password_compute_hash(struct bytes password, struct password_hash *out, struct error *err)
{
	if (password.len < PASSWORD_MIN_BYTES || password.len > PASSWORD_MAX_BYTES)
		return FAIL(err, "the password must have from %d to %d bytes", PASSWORD_MIN_BYTES,
		            PASSWORD_MAX_BYTES);
	if (!utf8_is_valid(password) || memchr(password.ptr, '\0', password.len))
		return FAIL(err, "the password is not UTF-8 text, or contains a NUL byte");
	return compute_argon2id(password, out) ||
	       FAIL(err, "cannot hash the password: out of memory");
}

bool
password_matches(const char *hash, struct bytes password)
{
	struct password_hash ignored;

	if (hash && password.ptr)
		return crypto_pwhash_str_verify(hash, password.ptr, password.len) == 0;
	compute_argon2id(password, &ignored);
	return false;
}

bool
user_check_name(const char *name, struct error *err)
{
	bool valid = ascii_is_alnum(name[0]) && strlen(name) <= USER_NAME_MAX_BYTES;

	for (const char *c = name; *c; c++)
		valid &= ascii_is_alnum(*c) || strchr("._-@+", *c);
	return valid || FAIL(err,
	                     "'%s' cannot be a user name: it must start with a letter or digit and "
	                     "have at most %d letters, digits and . _ - @ +",
	                     name, USER_NAME_MAX_BYTES);
}

static bool
commit_user_event(struct state *state, const char *action, const char *name,
                  const char *actor_label, struct error *err)
{
	AUTO_FREE char *subject = memory_printf("user:%s", name);

	state_record_event(state, (struct permission_event){
	                              .action = action, .actor = actor_label, .subject = subject});
	return database_commit(state->db, err);
}

bool
user_add(struct state *state, const char *name, const struct password_hash *hash, bool is_admin,
         const char *actor_label, struct error *err)
{
	database_begin(state->db);
	if (database_execute(state->db,
	                     "INSERT OR IGNORE INTO users VALUES (NULL, ?, ?, ?, ?, NULL)", "ssit",
	                     name, hash->text, (int64_t)is_admin, timestamp_get_realtime()) == 0) {
		database_rollback(state->db);
		return FAIL(err, "there is already a user named %s", name);
	}
	return commit_user_event(state, is_admin ? "add_admin" : "add_user", name, actor_label,
	                         err);
}

json_t *
user_find(struct state *state, const char *name, struct error *err)
{
	json_t *user =
	    database_query_row(state->db, "SELECT * FROM users WHERE name = ?", "s", name);

	if (!user)
		error_set(err, "there is no user named %s in %s", name, state->directory);
	return user;
}

json_t *
user_find_active(struct state *state, const char *name, struct error *err)
{
	json_auto_t *user = user_find(state, name, err);

	if (!row_get_text(user, "disabled_at"))
		return json_incref(user);
	error_set(err, "the user %s is disabled", name);
	return nullptr;
}

bool
user_is_active(struct state *state, int64_t id)
{
	return database_query_cached_row(
	           state->db, "SELECT id FROM users WHERE id = ? AND disabled_at IS NULL", "i",
	           id) != nullptr;
}

json_t *
users_list(struct state *state)
{
	return database_query_rows(
	    state->db,
	    "SELECT name, iif(is_admin, 'admin', 'user') AS role,"
	    " iif(disabled_at IS NULL, 'active', 'disabled') AS status, created_at"
	    " FROM users ORDER BY name",
	    "");
}

bool
user_set_disabled(struct state *state, const char *name, bool disabled, const char *actor_label,
                  struct error *err)
{
	json_auto_t *user = user_find(state, name, err);

	if (!user)
		return false;
	database_begin(state->db);
	database_execute(state->db, "UPDATE users SET disabled_at = iif(?, ?, NULL) WHERE id = ?",
	                 "iti", (int64_t)disabled, timestamp_get_realtime(),
	                 row_get_int(user, "id"));
	if (disabled)
		database_execute(state->db, "DELETE FROM tokens WHERE user = ?", "i",
		                 row_get_int(user, "id"));
	return commit_user_event(state, disabled ? "disable_user" : "enable_user",
	                         row_get_text(user, "name"), actor_label, err);
}

bool
user_set_password(struct state *state, const char *name, const struct password_hash *hash,
                  const char *actor_label, struct error *err)
{
	json_auto_t *user = user_find(state, name, err);

	if (!user)
		return false;
	database_begin(state->db);
	database_execute(state->db, "UPDATE users SET password = ? WHERE id = ?", "si", hash->text,
	                 row_get_int(user, "id"));
	database_execute(state->db, "DELETE FROM tokens WHERE user = ? AND kind != 'rest'", "i",
	                 row_get_int(user, "id"));
	return commit_user_event(state, "set_password", row_get_text(user, "name"), actor_label,
	                         err);
}

char *
user_get_os_actor(void)
{
	const struct passwd *account = getpwuid(getuid());

	return account ? memory_printf("os:%s", account->pw_name)
	               : memory_printf("os:%u", (unsigned)getuid());
}
