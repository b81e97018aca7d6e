/* The handlers of /v1/catalogue, which assets/openapi.json describes. */
#ifndef CAPTURE_GATEWAY_HTTP_REST_CATALOGUE_H
#define CAPTURE_GATEWAY_HTTP_REST_CATALOGUE_H

#include "capture/gateway/web/request_context.h"

route_handler_fn rest_search_catalogue, rest_get_catalogue_summary, rest_get_entry,
    rest_install_entry, rest_put_entry, rest_delete_entry;

/* Requires request->actor to be an admin, then parses the JSON body into request->fields. */
[[nodiscard]] bool rest_read_catalogue_change(struct request_context *request,
                                              struct api_error *api_err);

#endif
