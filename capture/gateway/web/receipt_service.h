/* Receipt search, export and verification jobs, shared by the REST API, MCP and web console. */
#ifndef CAPTURE_GATEWAY_WEB_RECEIPT_SERVICE_H
#define CAPTURE_GATEWAY_WEB_RECEIPT_SERVICE_H

#include "capture/gateway/web/background_jobs.h"
#include "verify/engine/sink.h"

/* Uploads need no authentication, so this limits the work that an anonymous client can cause. */
static constexpr size_t UPLOAD_MAX_BYTES = 8 * MIB;

/* Enqueues `job`, whose `run` callback calls receipt_service_search(). */
void receipt_service_start_search(struct background_job job);
/* Returns one page of receipts that match job->params, or nullptr with job->api_err set. */
json_t *receipt_service_search(struct background_job *job);
/* A `run` callback that writes the result of receipt_service_search() to job->output. */
bool receipt_service_write_search(struct background_job *job);

/* Returns the queue for exporting the receipt at `location`, from receipt_index_locate(). */
enum job_queue receipt_service_select_export_queue(const json_t *location);
/* A `run` callback that writes the receipt at the location job->params to job->output. */
bool receipt_service_export(struct background_job *job);

/* Returns every public key that `gateway` has signed with. The caller frees the result. */
struct trust_store receipt_service_load_keys(struct gateway *gateway);
/* Returns true if `evidence` is uncompressed UTF-8 JSON of at most UPLOAD_MAX_BYTES. */
[[nodiscard]] bool receipt_service_check_upload(struct bytes evidence, struct api_error *api_err);
/* Loads job.keys and enqueues `job`, whose `run` callback calls receipt_service_verify(). */
void receipt_service_start_verify(struct background_job job);
/*
 * Verifies `evidence` against job->keys with the engine of ardyn-verify. If `sink` is nullptr,
 * replaces job->output with the report of `ardyn-verify --format json`.
 */
void receipt_service_verify(struct background_job *job, struct bytes evidence, struct sink *sink);
/* Verifies all files of the multipart/form-data `body` together, and reports to `sink`. */
void receipt_service_verify_form(struct background_job *job, struct bytes body, struct sink *sink);

#endif
