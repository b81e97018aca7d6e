#include "capture/gateway/http/mcp/prompts.h"

#include <dirent.h>
#include <sys/stat.h>

#include "formats/base/utf8.h"
#include "formats/os/file.h"
#include "formats/os/log.h"

#define PROMPT_FILE_SUFFIX ".md"
static constexpr size_t PROMPT_MAX_BYTES = 256 * KIB;
static constexpr int PROMPTS_MAX = 500;
static constexpr size_t DESCRIPTION_MAX_BYTES = 200;

static int
is_prompt_file(const struct dirent *entry)
{
	return entry->d_name[0] != '.' &&
	       bytes_ends_with_nocase(bytes_from_string(entry->d_name), PROMPT_FILE_SUFFIX);
}

/* Reads a regular UTF-8 file into `content`. On failure, logs the cause and returns false. */
static bool
read_prompt(const char *directory, const char *file_name, struct buffer *content)
{
	AUTO_FREE char *path = memory_printf("%s/%s", directory, file_name);
	struct stat status;
	struct error err;
	/* Opening a FIFO would block every later prompt request. */
	bool is_valid = (stat(path, &status) == 0 && S_ISREG(status.st_mode)) ||
	                FAIL(&err, "%s: not a regular file", path);

	is_valid =
	    is_valid && file_read(path, PROMPT_MAX_BYTES, content, &err) &&
	    (utf8_is_valid(buffer_get_bytes(content)) || FAIL(&err, "%s: invalid UTF-8", path));
	if (!is_valid)
		log_warning("skipping prompt: %s", err.message);
	return is_valid;
}

/*
 * Returns an object that maps each prompt name to convert(text). `name_filter`, unless it is
 * NO_BYTES, is only compared with directory entries and never used in a path.
 */
static json_t *
read_prompts(const struct request_context *request, struct bytes name_filter,
             json_t *(*convert)(struct bytes text))
{
	const char *directory = request->actor.scopes & SCOPE_PROMPTS_READ
	                            ? request->server->options->prompts_directory
	                            : nullptr;
	json_t *prompts = json_object();
	struct dirent **entries = nullptr;
	int count = directory ? scandir(directory, &entries, is_prompt_file, alphasort) : 0;

	for (int i = 0; i < count; i++) {
		struct bytes name = {entries[i]->d_name,
		                     strlen(entries[i]->d_name) - strlen(PROMPT_FILE_SUFFIX)};
		struct buffer content = {};

		if (i < PROMPTS_MAX && (!name_filter.ptr || bytes_equal(name_filter, name)) &&
		    read_prompt(directory, entries[i]->d_name, &content))
			json_object_setn_new(prompts, name.ptr, name.len,
			                     convert(utf8_strip_bom(buffer_get_bytes(&content))));
		buffer_free(&content);
		free(entries[i]);
	}
	free(entries);
	return prompts;
}

/* Returns the first non-blank line of `text` without Markdown heading markers, or nullptr. */
static json_t *
extract_description(struct bytes text)
{
	for (struct bytes line; bytes_split(&text, '\n', &line);) {
		while (line.len > 0 && strchr("#- \t\r", line.ptr[0]))
			line = bytes_skip(line, 1);
		if (line.len > 0)
			return jansson_new_string(
			    utf8_truncate(bytes_trim(line), DESCRIPTION_MAX_BYTES));
	}
	return nullptr;
}

static json_t *
build_list_item(struct bytes text)
{
	return json_pack("{s:o*}", "description", extract_description(text));
}

static bool
list_prompts(struct background_job *job)
{
	json_auto_t *prompts = read_prompts(job->request, NO_BYTES, build_list_item);
	json_t *list = json_array(), *prompt;
	const char *name;

	json_object_foreach (prompts, name, prompt) {
		json_object_set_new(prompt, "name", json_string(name));
		json_array_append(list, prompt);
	}
	job->output = jsonrpc_begin_result(job->context);
	json_write_open_object(&job->output, json_pack("{s:o}", "prompts", list));
	return true;
}

void
mcp_list_prompts(struct jsonrpc_request *rpc)
{
	background_job_start((struct background_job){.queue = JOB_QUEUE_PROMPTS,
	                                             .run = list_prompts,
	                                             .on_done = mcp_on_list_job_done,
	                                             .request = rpc->request,
	                                             .context = rpc});
}

/* Builds the prompts/get result for `text`, with CRLF converted to LF. */
static json_t *
build_prompt_result(struct bytes text)
{
	[[gnu::cleanup(buffer_free)]] struct buffer normalized = {};

	for (size_t i = 0; i < text.len; i++)
		if (!bytes_starts_with(bytes_skip(text, i), BYTES("\r\n")))
			buffer_append_char(&normalized, text.ptr[i]);
	return json_pack("{s:o*, s:[{s:s, s:{s:s, s:o}}]}", "description",
	                 extract_description(text), "messages", "role", "user", "content", "type",
	                 "text", "text", jansson_new_string(buffer_get_bytes(&normalized)));
}

static bool
get_prompt(struct background_job *job)
{
	struct bytes name = job->input;
	json_auto_t *prompts =
	    name.ptr ? read_prompts(job->request, name, build_prompt_result) : nullptr;
	json_t *result = json_object_getn(prompts, name.ptr, name.len);

	if (!result)
		return API_FAIL(&job->api_err, NOT_FOUND, "prompt not found");
	job->output = jsonrpc_begin_result(job->context);
	json_write_open_object(&job->output, json_incref(result));
	return true;
}

static void
on_prompt_job_done(struct background_job *job)
{
	if (job->succeeded)
		jsonrpc_send_result(job->context, &job->output, NO_BYTES);
	else
		jsonrpc_send_error(job->context,
		                   job->api_err.code == API_ERROR_NOT_FOUND ? RPC_INVALID_PARAMS
		                                                            : RPC_RATE_LIMITED,
		                   job->api_err.error.message);
}

void
mcp_get_prompt(struct jsonrpc_request *rpc)
{
	if (jsonrpc_require_scope(rpc, SCOPE_PROMPTS_READ))
		background_job_start((struct background_job){
		    .queue = JOB_QUEUE_PROMPTS,
		    .run = get_prompt,
		    .on_done = on_prompt_job_done,
		    .request = rpc->request,
		    .context = rpc,
		    .input = span_decode_string(rpc->message.name, &rpc->request->arena)});
}
