#include "capture/gateway/http/assets.h"

static const unsigned char style_css[] = {
#embed "assets/style.css"
};

static const unsigned char verify_js[] = {
#embed "assets/verify.js"
};

static const unsigned char openapi_json[] = {
#embed "assets/openapi.json"
};

static const struct {
	const char *path, *content_type;
	const unsigned char *content;
	size_t len;
} assets[] = {
    {"/assets/style.css", "text/css; charset=utf-8", style_css, sizeof(style_css)},
    {"/assets/verify.js", "text/javascript; charset=utf-8", verify_js, sizeof(verify_js)},
    {"/openapi.json", "application/json", openapi_json, sizeof(openapi_json)},
};

void
assets_serve(struct request_context *request)
{
	struct api_error api_err;

	for (size_t i = 0; i < COUNT_OF(assets); i++)
		if (strcmp(http_get_path(request->http), assets[i].path) == 0) {
			request_send_response(
			    request, 200, assets[i].content_type,
			    (struct bytes){(const char *)assets[i].content, assets[i].len});
			return;
		}
	API_FAIL(&api_err, NOT_FOUND, "asset not found");
	request_send_error(request, &api_err);
}
