#include "capture/gateway/service/registration.h"

#include <netdb.h>

#include "capture/gateway/model/transaction.h"
#include "capture/gateway/service/discovery.h"
#include "capture/gateway/service/registry.h"
#include "capture/transport/loop.h"
#include "capture/transport/thread_pool.h"

/* How long the response waits for the first probe; sufficient for a healthy server. */
static constexpr int64_t PROBE_TIMEOUT_US = 3 * SECOND_US;

struct registration {
	struct gateway *gateway;
	struct actor actor;
	json_t *request;
	struct connection_spec spec;
	struct url url;
	struct addrinfo *addresses;
	struct connection *connection;
	struct event *probe_timer;
	completion_fn *on_done; /* nullptr after it has been called */
	void *context;
};

static void
free_registration(struct registration *registration)
{
	if (registration->addresses)
		freeaddrinfo(registration->addresses);
	loop_free_event(&registration->probe_timer);
	url_free(&registration->url);
	json_decref(registration->spec.settings);
	json_decref(registration->request);
	free(registration);
}

static void
fail_registration(struct registration *registration, const struct api_error *api_err)
{
	registration->on_done(registration->context, nullptr, api_err);
	free_registration(registration);
}

static void
on_probe_timeout(evutil_socket_t, short, void *context)
{
	struct registration *registration = context;

	if (!registration->on_done)
		return;
	json_auto_t *description =
	    connection_describe(registration->connection, &registration->actor);
	registration->on_done(registration->context, description, nullptr);
	registration->on_done = nullptr;
}

static void
on_probed(void *context, json_t *, const struct api_error *)
{
	on_probe_timeout(-1, 0, context);
	free_registration(context);
}

/* An unresolvable host is accepted, because the address filter also runs on every connect. */
static bool
check_addresses(const struct registration *registration, struct api_error *api_err)
{
	struct network_list *allowlist = &registration->gateway->options->allowed_networks;
	bool is_cleartext =
	    !registration->url.is_https && (registration->spec.credential ||
	                                    json_object_get(registration->spec.settings, "oauth2"));

	for (const struct addrinfo *address = registration->addresses; address;
	     address = address->ai_next)
		if ((is_cleartext ? address_is_allowlisted : address_is_allowed)(allowlist,
		                                                                 address->ai_addr))
			return true;
	if (!registration->addresses)
		return true;
	const char *restriction = address_get_restriction(registration->addresses->ai_addr);
	if (restriction)
		return API_FAIL(api_err, ENDPOINT_NOT_ALLOWED,
		                "%s resolves to a %s address, which requires --allow-network",
		                registration->url.origin, restriction);
	return API_FAIL(
	    api_err, ENDPOINT_NOT_ALLOWED,
	    "a credential would be sent to %s without TLS: use https, or --allow-network",
	    registration->url.origin);
}

static void
resolve_host(void *context)
{
	struct registration *registration = context;
	struct bytes host = bytes_from_string(registration->url.host);
	AUTO_FREE char *name = memory_copy_string(
	    host.ptr[0] == '[' ? (struct bytes){host.ptr + 1, host.len - 2} : host);

	if (getaddrinfo(name, nullptr, &(struct addrinfo){.ai_socktype = SOCK_STREAM},
	                &registration->addresses) != 0)
		registration->addresses = nullptr;
}

static bool
store_connection(struct registration *registration, struct api_error *api_err)
{
	struct gateway *gateway = registration->gateway;
	char id[CONNECTION_ID_LEN + 1];

	if (gateway->is_stopping)
		return API_FAIL(api_err, UNAVAILABLE, "the gateway is stopping");
	if (!connection_spec_store(&gateway->state, &registration->spec, registration->actor.id,
	                           NO_BYTES, registration->actor.label, id, api_err))
		return false;
	gateway_log_permission_events(gateway);
	registration->connection =
	    connection_find(gateway, &registration->actor, bytes_from_string(id));
	return registration->connection ||
	       API_FAIL(api_err, INTERNAL, "cannot read the gateway's state database");
}

static void
on_resolved(void *context)
{
	struct registration *registration = context;
	struct api_error api_err;

	if (!check_addresses(registration, &api_err) || !store_connection(registration, &api_err)) {
		fail_registration(registration, &api_err);
		return;
	}
	registration->probe_timer =
	    loop_create_event(registration->gateway->base, -1, 0, on_probe_timeout, registration);
	loop_schedule_after(registration->probe_timer, PROBE_TIMEOUT_US);
	health_probe_with_callback(registration->connection, on_probed, registration);
}

static bool
start_resolution(struct registration *registration, struct api_error *api_err)
{
	if (!connection_spec_parse(registration->request, &registration->spec, api_err))
		return false;
	const char *endpoint = row_get_text(registration->spec.settings, "endpoint");

	if (!url_parse(endpoint, &registration->url, &api_err->error))
		return false;
	return thread_pool_submit_job(registration->gateway->resolvers, resolve_host, on_resolved,
	                              registration) ||
	       API_FAIL(api_err, UNAVAILABLE, "the DNS resolver queue is full; retry later");
}

void
connection_register(struct gateway *gateway, const struct actor *actor, const json_t *request,
                    completion_fn *on_done, void *context)
{
	struct registration *registration = memory_calloc(sizeof(*registration));
	struct api_error api_err = {.code = API_ERROR_INVALID_REQUEST};

	*registration = (struct registration){.gateway = gateway,
	                                      .actor = *actor,
	                                      .request = json_deep_copy(request),
	                                      .on_done = on_done,
	                                      .context = context};
	if (!start_resolution(registration, &api_err))
		fail_registration(registration, &api_err);
}
