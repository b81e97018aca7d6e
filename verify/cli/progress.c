#include "verify/cli/progress.h"

#include <fts.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "formats/base/timestamp.h"
#include "formats/os/clock.h"

constexpr int64_t INITIAL_DELAY_US = SECOND_US / 2; /* a shorter run shows no bar */
constexpr int64_t REDRAW_INTERVAL_US = SECOND_US / 10;
constexpr int BAR_COLUMNS = 30;

static struct {
	const struct source_options *input; /* nullptr if the bar is disabled */
	int64_t next_draw_us;
	bool is_visible, has_total;
	uint64_t total_bytes;
} bar;

void
progress_start(const struct source_options *input)
{
	const char *terminal = getenv("TERM");

	if (isatty(STDERR_FILENO) && !(terminal && strcmp(terminal, "dumb") == 0))
		bar.input = input;
	bar.next_draw_us = timestamp_get_monotonic() + INITIAL_DELAY_US;
}

static uint64_t
get_tree_size(char *path)
{
	FTS *tree = fts_open((char *[]){path, nullptr}, FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR,
	                     nullptr);
	uint64_t total = 0;

	for (const FTSENT *entry; tree && (entry = fts_read(tree)) != nullptr;)
		total += entry->fts_info == FTS_F ? (uint64_t)entry->fts_statp->st_size : 0;
	if (tree)
		fts_close(tree);
	return total;
}

static void
draw_bar(uint64_t done_bytes)
{
	static const char full_bar[] = "##############################";

	/* A pipe has no size, and a log may be growing. */
	if (done_bytes > bar.total_bytes || bar.total_bytes == 0) {
		fprintf(stderr, "\r\033[KVerifying: %.0f MB", (double)done_bytes / 1e6);
		return;
	}
	double fraction = (double)done_bytes / (double)bar.total_bytes;

	fprintf(stderr, "\r\033[KVerifying [%-*.*s] %3.0f%% of %.0f MB", BAR_COLUMNS,
	        (int)(fraction * BAR_COLUMNS), full_bar, fraction * 100,
	        (double)bar.total_bytes / 1e6);
}

void
progress_update(uint64_t input_bytes)
{
	if (!bar.input || timestamp_get_monotonic() < bar.next_draw_us)
		return;
	for (size_t i = 0; !bar.has_total && i < bar.input->path_count; i++)
		bar.total_bytes += get_tree_size(bar.input->paths[i]);
	bar.has_total = bar.is_visible = true;
	bar.next_draw_us = timestamp_get_monotonic() + REDRAW_INTERVAL_US;
	draw_bar(input_bytes);
}

void
progress_hide(void)
{
	if (bar.is_visible)
		fputs("\r\033[K", stderr);
	bar.is_visible = false;
}
