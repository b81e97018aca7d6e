/*
 * Masks each file named on standard input as the text of a tool's reply. Prints the masked reply
 * on one line, or an empty line if nothing was masked. Prints the CPU seconds spent in the masker
 * on standard error.
 */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "capture/recorder/masker.h"
#include "formats/json/canonical.h"
#include "formats/os/log.h"

static bool
read_reply(const char *path, struct buffer *reply)
{
	FILE *file = fopen(path, "r");
	[[gnu::cleanup(buffer_free)]] struct buffer text = {};

	if (!file)
		return false;
	while (!feof(file) && !ferror(file))
		text.len += fread(buffer_reserve(&text, MIB), 1, MIB, file);
	bool is_complete = !ferror(file);
	fclose(file);
	buffer_append_string(
	    reply,
	    "{\"jsonrpc\":\"2.0\",\"id\":1,\"result\":{\"content\":[{\"type\":\"text\",\"text\":");
	canonical_append_string(reply, buffer_get_bytes(&text));
	buffer_append_string(reply, "}]}}");
	return is_complete;
}

int
main(void)
{
	char path[4096];
	clock_t ticks = 0;

	program_init("mask_files");
	struct masker *masker = masker_new(MASK_RECOGNISED);
	while (fgets(path, sizeof(path), stdin)) {
		[[gnu::cleanup(buffer_free)]] struct buffer reply = {}, masked = {};

		path[strcspn(path, "\n")] = '\0';
		if (!read_reply(path, &reply)) {
			perror(path);
			exit(EXIT_ERROR);
		}
		ticks -= clock();
		masker_mask_message(masker, buffer_get_bytes(&reply), &masked);
		ticks += clock();
		puts(buffer_get_string(&masked));
	}
	masker_free(masker);
	fprintf(stderr, "%f\n", (double)ticks / CLOCKS_PER_SEC);
	return 0;
}
