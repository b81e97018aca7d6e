#include "audit/html/chart.h"

#include "audit/html/page.h"

constexpr size_t BARS_MAX = 100;
/* The number of distinguishable colours. The last series contains all other tools. */
constexpr size_t SERIES_MAX = 8;
constexpr size_t LABELS_MAX = 7;
constexpr size_t NAME_DISPLAY_BYTES = 60;
constexpr double CHART_WIDTH = 960.0;
constexpr double PLOT_LEFT = 64.0;
constexpr double PLOT_TOP = 10.0;
constexpr double PLOT_WIDTH = CHART_WIDTH - PLOT_LEFT - 44;
constexpr double PLOT_HEIGHT = 170.0;

/* Chart times are local times, so that daily bars start at midnight in the selected time zone. */
struct chart {
	struct time_zone *zone;
	int64_t start_us, bucket_us;
	const char *bucket_name;
	size_t bar_count, series_count;
	char palette;
	const struct stats_group *tools[SERIES_MAX];
	uint64_t counts[BARS_MAX][SERIES_MAX], totals[SERIES_MAX], axis_max;
};

static int64_t
convert_to_local_time(const struct chart *chart, int64_t time_us)
{
	return time_us + time_zone_get_offset(chart->zone, time_us);
}

static void
choose_bucket_size(struct chart *chart, int64_t first, int64_t last)
{
	static const struct {
		int64_t seconds;
		const char *name;
	} buckets[] = {
	    {1, "second"},
	    {10, "10 seconds"},
	    {60, "minute"},
	    {600, "10 minutes"},
	    {3600, "hour"},
	    {21600, "6 hours"},
	    {86400, "day"},
	    {604800, "7 days"},
	    {2592000, "30 days"},
	    {31536000, "365 days"},
	    {3456000000, "40,000 days"},
	};

	for (size_t i = 0; i < COUNT_OF(buckets); i++) {
		chart->bucket_us = buckets[i].seconds * SECOND_US;
		chart->bucket_name = buckets[i].name;
		chart->start_us =
		    time_floor(first, chart->bucket_us < DAY_US ? chart->bucket_us : DAY_US);
		chart->bar_count = (size_t)((last - chart->start_us) / chart->bucket_us + 1);
		if (chart->bar_count <= BARS_MAX)
			return;
	}
}

static size_t
get_series_index(const struct chart *chart, const struct counted_call *call)
{
	size_t series = 0;

	if (chart->palette == 'v')
		return (size_t)(VERDICT_SUPPORTED - call->verdict);
	while (series < SERIES_MAX - 1 &&
	       chart->tools[series] != call->stats_key->groups[GROUP_BY_TOOL])
		series++;
	return series;
}

static void
choose_time_axis(struct chart *chart, const struct call_stats *stats, const struct filter *period)
{
	int64_t first = INT64_MAX, last = INT64_MIN;

	for (size_t i = 0; i < stats->calls.count; i++) {
		int64_t time = convert_to_local_time(chart, stats->calls.items[i].time_us);

		first = time < first ? time : first;
		last = time > last ? time : last;
	}
	/* The axis covers the entire period, so that inactivity at its start or end is visible. */
	if (period->since_us != INT64_MIN && period->until_us != INT64_MAX) {
		first = convert_to_local_time(chart, period->since_us) < first
		            ? convert_to_local_time(chart, period->since_us)
		            : first;
		last = convert_to_local_time(chart, period->until_us - 1) > last
		           ? convert_to_local_time(chart, period->until_us - 1)
		           : last;
	}
	choose_bucket_size(chart, first, last);
}

static int64_t
get_bar_index(const struct chart *chart, const struct counted_call *call)
{
	return (convert_to_local_time(chart, call->time_us) - chart->start_us) / chart->bucket_us;
}

static void
count_calls(struct chart *chart, const struct call_stats *stats)
{
	for (size_t i = 0; i < stats->calls.count; i++) {
		const struct counted_call *call = &stats->calls.items[i];
		size_t series = get_series_index(chart, call);

		chart->counts[get_bar_index(chart, call)][series]++;
		chart->totals[series]++;
	}
}

/* Sets chart->axis_max to a round even number, so that the middle grid line is an integer. */
static void
choose_axis_max(struct chart *chart)
{
	uint64_t max_total = 0, unit = 1;

	for (size_t bar = 0; bar < chart->bar_count; bar++) {
		uint64_t sum = 0;

		for (size_t series = 0; series < SERIES_MAX; series++)
			sum += chart->counts[bar][series];
		max_total = sum > max_total ? sum : max_total;
	}
	while (max_total > 20 * unit)
		unit *= 10;
	max_total = max_total > 0 ? max_total : 1;
	chart->axis_max = (max_total + 2 * unit - 1) / (2 * unit) * 2 * unit;
}

static void
append_series_name(struct buffer *out, const struct chart *chart, size_t series)
{
	if (chart->palette == 'v') {
		buffer_append_string(out,
		                     verdict_get_name((enum verdict)(VERDICT_SUPPORTED - series)));
	} else if (chart->tools[series]) {
		page_append_text(out, chart->tools[series]->server, NAME_DISPLAY_BYTES);
		buffer_append_string(out, " / ");
		page_append_text(out, chart->tools[series]->tool, NAME_DISPLAY_BYTES);
	} else {
		buffer_append_string(out, "all other tools");
	}
}

static void
append_bar_time(struct buffer *out, const struct chart *chart, size_t bar)
{
	struct timestamp_text time =
	    timestamp_format(chart->start_us + (int64_t)bar * chart->bucket_us);

	time.text[10] = ' ';
	buffer_printf(out, "%.*s",
	              chart->bucket_us >= DAY_US           ? 10
	              : chart->bucket_us >= 60 * SECOND_US ? 16
	                                                   : 19,
	              time.text);
}

static void
append_axes(struct buffer *out, const struct chart *chart)
{
	size_t label_interval = (chart->bar_count + LABELS_MAX - 1) / LABELS_MAX;

	for (uint64_t half = 0; half <= 2; half++) {
		double y = PLOT_TOP + PLOT_HEIGHT * (double)(2 - half) / 2;

		buffer_printf(
		    out,
		    "<line x1=%.0f x2=%.0f y1=%.0f y2=%.0f /><text x=%.0f y=%.0f text-anchor=end>",
		    PLOT_LEFT, PLOT_LEFT + PLOT_WIDTH, y, y, PLOT_LEFT - 8, y + 4);
		page_append_count(out, chart->axis_max * half / 2);
		buffer_append_string(out, "</text>");
	}
	for (size_t bar = 0; bar < chart->bar_count; bar += label_interval) {
		double x = PLOT_LEFT + PLOT_WIDTH * ((double)bar + 0.5) / (double)chart->bar_count;

		buffer_printf(out,
		              "<line x1=%.1f x2=%.1f y1=%.0f y2=%.0f /><text x=%.1f y=%.0f "
		              "text-anchor=middle%s>",
		              x, x, PLOT_TOP + PLOT_HEIGHT, PLOT_TOP + PLOT_HEIGHT + 5, x,
		              PLOT_TOP + PLOT_HEIGHT + 20,
		              bar / label_interval % 3 == 0 ? "" : " class=minor");
		append_bar_time(out, chart, bar);
		buffer_append_string(out, "</text>");
	}
}

static void
append_bar(struct buffer *out, const struct chart *chart, size_t bar)
{
	double slot = PLOT_WIDTH / (double)chart->bar_count,
	       width = slot * 0.85 < 60 ? slot * 0.85 : 60;
	double y = PLOT_TOP + PLOT_HEIGHT;

	for (size_t series = 0; series < SERIES_MAX; series++) {
		double height =
		    PLOT_HEIGHT * (double)chart->counts[bar][series] / (double)chart->axis_max;

		if (chart->counts[bar][series] == 0)
			continue;
		/* One failure among a million calls must remain visible. */
		height = height < 1 ? 1 : height;
		y -= height;
		buffer_printf(out, "<rect class=%c%zu x=%.1f y=%.1f width=%.1f height=%.1f><title>",
		              chart->palette, series,
		              PLOT_LEFT + slot * ((double)bar + 0.5) - width / 2, y, width, height);
		append_bar_time(out, chart, bar);
		buffer_append_string(out, ": ");
		page_append_count(out, chart->counts[bar][series]);
		buffer_append_string(out, "</title></rect>\n");
	}
}

static void
append_partial_causes(struct buffer *out, const struct call_stats *stats)
{
	const char *separator = "";

	for (enum partial_cause cause = 0; cause < PARTIAL_CAUSE_COUNT; cause++) {
		if (stats->partial_counts[cause] == 0)
			continue;
		buffer_append_string(out, separator);
		page_append_count(out, stats->partial_counts[cause]);
		buffer_printf(out, " %s", partial_cause_get_name(cause));
		separator = ", ";
	}
}

static void
append_legend(struct buffer *out, const struct chart *chart, const struct call_stats *stats)
{
	buffer_append_string(out, "<ul class=legend>");
	for (size_t series = 0; series < SERIES_MAX; series++) {
		if (chart->totals[series] == 0)
			continue;
		buffer_printf(out, "<li><i class=%c%zu></i>", chart->palette, series);
		append_series_name(out, chart, series);
		buffer_append_string(out, " (");
		if (chart->palette == 'v' && series == VERDICT_SUPPORTED - VERDICT_PARTIAL)
			append_partial_causes(out, stats);
		else
			page_append_count(out, chart->totals[series]);
		buffer_append_string(out, ")");
	}
	buffer_append_string(out, "</ul>");
}

static void
append_plot(struct buffer *out, struct chart *chart, const char *title)
{
	choose_axis_max(chart);
	buffer_printf(out,
	              "<figure><figcaption>%s, per %s</figcaption>"
	              "<svg viewBox=\"0 0 %.0f %.0f\" role=img aria-label=\"%s, over time\">",
	              title, chart->bucket_name, CHART_WIDTH, PLOT_TOP + PLOT_HEIGHT + 28, title);
	append_axes(out, chart);
	for (size_t bar = 0; bar < chart->bar_count; bar++)
		append_bar(out, chart, bar);
	buffer_append_string(out, "</svg>");
}

void
chart_append(struct buffer *out, const struct call_stats *stats, const struct filter *period,
             struct time_zone *zone, enum stats_grouping grouping)
{
	struct chart chart = {.zone = zone, .palette = grouping == GROUP_BY_TOOL ? 't' : 'v'};

	for (size_t i = 0; i < stats->groups.count && chart.series_count < SERIES_MAX - 1; i++)
		if (stats->sorted[i]->grouping == GROUP_BY_TOOL)
			chart.tools[chart.series_count++] = stats->sorted[i];
	choose_time_axis(&chart, stats, period);
	count_calls(&chart, stats);
	append_plot(out, &chart, grouping == GROUP_BY_TOOL ? "Calls by tool" : "Calls by verdict");
	append_legend(out, &chart, stats);
	buffer_append_string(out, "</figure>\n");
}

enum delay_series {
	DELAY_WITHIN_LIMIT,
	DELAY_OVER_LIMIT,
	DELAY_NOT_WITNESSED,
	DELAY_SERIES_COUNT
};

static enum delay_series
get_delay_series(int64_t delay_us, int64_t max_delay_us)
{
	return delay_us > max_delay_us ? DELAY_OVER_LIMIT : DELAY_WITHIN_LIMIT;
}

/*
 * Sets chart->totals, and delays_us to the largest delay of each bar, or 0 if it has no witnessed
 * call. Returns the largest of them.
 */
static int64_t
collect_delays(struct chart *chart, const struct call_stats *stats, int64_t max_delay_us,
               int64_t delays_us[BARS_MAX])
{
	int64_t largest_us = 0;

	for (size_t i = 0; i < stats->calls.count; i++) {
		const struct counted_call *call = &stats->calls.items[i];

		if (call->witnessed_us == NOT_WITNESSED_US) {
			chart->totals[DELAY_NOT_WITNESSED]++;
			continue;
		}
		/* Cosignatures have whole seconds, so a witness time can precede its call. */
		int64_t delay_us =
		    call->witnessed_us > call->time_us ? call->witnessed_us - call->time_us : 1;
		int64_t *bar_delay_us = &delays_us[get_bar_index(chart, call)];

		chart->totals[get_delay_series(delay_us, max_delay_us)]++;
		*bar_delay_us = delay_us > *bar_delay_us ? delay_us : *bar_delay_us;
		largest_us = delay_us > largest_us ? delay_us : largest_us;
	}
	return largest_us;
}

static void
append_delay_legend(struct buffer *out, const struct chart *chart)
{
	static const char *const names[DELAY_SERIES_COUNT] = {
	    "Calls witnessed within the maximum delay", "Calls witnessed late",
	    "Calls not witnessed, which have no bar"};

	buffer_append_string(out, "<ul class=legend>");
	for (size_t series = 0; series < DELAY_SERIES_COUNT; series++) {
		if (chart->totals[series] == 0)
			continue;
		buffer_printf(out, "<li><i class=d%zu></i>%s (", series, names[series]);
		page_append_count(out, chart->totals[series]);
		buffer_append_char(out, ')');
	}
	buffer_append_string(out, "</ul>");
}

void
chart_append_delays(struct buffer *out, const struct call_stats *stats, const struct filter *period,
                    struct time_zone *zone, int64_t max_delay_us)
{
	static const struct {
		int64_t size_us;
		const char *title;
	} units[] = {{SECOND_US, "Largest witness delay in seconds"},
	             {60 * SECOND_US, "Largest witness delay in minutes"},
	             {3600 * SECOND_US, "Largest witness delay in hours"},
	             {DAY_US, "Largest witness delay in days"}};
	struct chart chart = {.zone = zone, .palette = 'd'};
	int64_t delays_us[BARS_MAX] = {};
	size_t unit = 0;

	choose_time_axis(&chart, stats, period);
	int64_t largest_us = collect_delays(&chart, stats, max_delay_us, delays_us);

	/* Bars are rounded up to whole units, so a unit must be small against the largest bar. */
	while (unit + 1 < COUNT_OF(units) && largest_us >= 10 * units[unit + 1].size_us)
		unit++;
	for (size_t bar = 0; bar < chart.bar_count; bar++)
		chart.counts[bar][get_delay_series(delays_us[bar], max_delay_us)] =
		    (uint64_t)((delays_us[bar] + units[unit].size_us - 1) / units[unit].size_us);
	append_plot(out, &chart, units[unit].title);
	append_delay_legend(out, &chart);
	buffer_append_string(out, "</figure>\n");
}
