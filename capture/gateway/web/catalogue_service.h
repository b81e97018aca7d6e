/* Catalogue operations shared by the REST API, the built-in MCP tool and the web console. */
#ifndef CAPTURE_GATEWAY_WEB_CATALOGUE_SERVICE_H
#define CAPTURE_GATEWAY_WEB_CATALOGUE_SERVICE_H

#include "capture/catalogue/catalogue.h"
#include "capture/gateway/service/discovery.h"
#include "capture/gateway/web/background_jobs.h"

/*
 * Returns one page of search results, or nullptr with job->api_err set. `job` must run on
 * JOB_QUEUE_CATALOGUE; job->params may contain q, category, limit and offset.
 */
json_t *catalogue_service_search(struct background_job *job);
/* A `run` callback that writes the result of catalogue_service_search() to job->output. */
bool catalogue_service_write_search(struct background_job *job);
/* Returns a new reference to the entry `entry_name`, or nullptr with `api_err` set. */
json_t *catalogue_service_get_entry(struct catalogue *catalogue, const char *entry_name,
                                    struct api_error *api_err);
/*
 * Registers the entry `entry_name` as a connection of request->actor, with no tool enabled.
 * `options` may contain name, secret and oauth2. `request` is the context of `on_done`.
 */
void catalogue_service_install(struct request_context *request, const char *entry_name,
                               const json_t *options, completion_fn *on_done);

#endif
