#include "audit/commands/sample.h"

#include <inttypes.h>

#include "audit/commands/command_output.h"
#include "audit/query/population.h"
#include "audit/render/receipt_row.h"
#include "formats/base/composite_key.h"
#include "formats/os/usage.h"

/* Each sampled receipt is held in memory, and costs two signature checks. */
constexpr int SAMPLE_MAX_SIZE = 10000;

struct candidate {
	struct digest rank;
	struct owned_receipt owned;
	struct arena arena;
};

/* Candidates accumulate to twice the sample size, and are then truncated to that size. */
struct stratum {
	struct candidate *items;
	size_t count, capacity;
	bool is_full;
	struct digest max_rank; /* the highest retained rank, if is_full */
};

struct sample_command {
	struct sink sink;
	struct command_output output;
	uint64_t size;
	const char *seed, *group_by;
	struct hasher seed_hasher;
	struct population population;
	struct map strata;
	struct buffer key;
};

/*
 * Orders by rank. Of two copies of a receipt, a failing copy sorts first, otherwise the copy with
 * the better verdict.
 */
static int
compare_candidates(const void *a, const void *b)
{
	const struct candidate *left = a, *right = b;
	enum verdict left_verdict = left->owned.receipt.verdict,
	             right_verdict = right->owned.receipt.verdict;
	int order = memcmp(left->rank.hex, right->rank.hex, DIGEST_HEX_LEN);

	if (order != 0)
		return order;
	return verdict_is_failure(left_verdict) || verdict_is_failure(right_verdict)
	           ? (int)left_verdict - (int)right_verdict
	           : (int)right_verdict - (int)left_verdict;
}

static void
truncate_stratum(struct stratum *stratum, uint64_t size)
{
	size_t retained_count = 0;

	qsort(stratum->items, stratum->count, sizeof(*stratum->items), compare_candidates);
	for (size_t i = 0; i < stratum->count; i++) {
		if (retained_count == size ||
		    (retained_count > 0 && memcmp(stratum->items[i].rank.hex, stratum->max_rank.hex,
		                                  DIGEST_HEX_LEN) == 0)) {
			arena_free(&stratum->items[i].arena);
			continue;
		}
		stratum->max_rank = stratum->items[i].rank;
		stratum->items[retained_count++] = stratum->items[i];
	}
	stratum->count = retained_count;
	stratum->is_full = retained_count == size;
}

static struct stratum *
get_stratum(struct sample_command *command, const struct record *record)
{
	if (!command->group_by && command->strata.count > 0)
		return map_get_first(&command->strata);
	return map_put(&command->strata,
	               COMPOSITE_KEY(&command->key, record->server,
	                             command->group_by && strcmp(command->group_by, "tool") == 0
	                                 ? record->tool
	                                 : NO_BYTES),
	               nullptr);
}

static void
on_receipt(struct sink *sink, const struct receipt *receipt)
{
	struct sample_command *command = (struct sample_command *)sink;

	if (!command->output.query.is_selected)
		return;
	struct stratum *stratum = get_stratum(command, receipt_get_record(receipt));
	struct hasher hasher = command->seed_hasher;
	struct receipt_id id = receipt_format_id(receipt);

	population_add_receipt(&command->population, receipt);
	hasher_update(&hasher, bytes_from_string(id.text));
	struct digest rank = hasher_finish(&hasher);

	if (stratum->is_full && memcmp(rank.hex, stratum->max_rank.hex, DIGEST_HEX_LEN) > 0)
		return;
	struct candidate *candidate = LIST_APPEND(stratum);

	*candidate = (struct candidate){.rank = rank};
	candidate->owned = owned_receipt_copy(receipt, NO_BYTES, false, &candidate->arena);
	if (stratum->count >= 2 * command->size)
		truncate_stratum(stratum, command->size);
}

static void
print_stratum(struct sample_command *command, struct stratum *stratum, struct receipt_row *row)
{
	truncate_stratum(stratum, command->size);
	for (size_t i = 0; i < stratum->count; i++) {
		struct candidate *candidate = &stratum->items[i];

		command_output_verify_standalone(&command->output, &candidate->owned);
		receipt_row_fill(row, &candidate->owned.receipt, command->output.format);
		row->extra_cells[0] = cell_from_bytes(digest_get_hex(&candidate->rank));
		command_output_add_row(&command->output, row->cells,
		                       verdict_is_failure(candidate->owned.receipt.verdict));
		arena_free(&candidate->arena);
	}
	free(stratum->items);
}

static void
print_strata(struct sample_command *command, struct receipt_row *row)
{
	AUTO_FREE struct stratum **sorted = map_sort_values(&command->strata, nullptr);

	for (size_t i = 0; i < command->strata.count; i++)
		print_stratum(command, sorted[i], row);
}

static void
on_end(struct sink *sink, const struct summary *)
{
	/*
	 * Repeated in every row, so that the output file alone is enough to reproduce the sample.
	 */
	static const struct table_column extra_columns[] = {
	    {"rank", nullptr, CELL_TEXT},
	    {"seed", nullptr, CELL_TEXT},
	    {"population_size", nullptr, CELL_NUMBER},
	    {"population_digest", nullptr, CELL_TEXT}};
	struct sample_command *command = (struct sample_command *)sink;
	struct receipt_row row = {};
	uint64_t size;
	struct digest digest = population_finish(&command->population, &size);

	command_output_begin_table(
	    &command->output,
	    receipt_row_build_schema(&row, extra_columns, COUNT_OF(extra_columns),
	                             command_output_displays_witness_time(&command->output)),
	    nullptr);
	row.extra_cells[1] = STRING_CELL(command->seed);
	row.extra_cells[2] = NUMBER_CELL(size);
	row.extra_cells[3] = cell_from_bytes(digest_get_hex(&digest));
	print_strata(command, &row);
	table_end(&command->output.table);
	receipt_row_free(&row);
	command_output_add_member(&command->output, "seed",
	                          jansson_new_string(bytes_from_string(command->seed)));
	command_output_add_member(&command->output, "population",
	                          json_pack("{s:I,s:o}", "size", (json_int_t)size, "digest",
	                                    jansson_new_string(digest_get_hex(&digest))));
	command_output_add_note(
	    &command->output,
	    "Sample size: %" PRIu64 ", selected by the lowest SHA-256 of SEED:ID%s%s",
	    command->output.table.row_count, command->group_by ? " for each " : "",
	    command->group_by ? command->group_by : "");
	command_output_add_note(&command->output, "Seed: %s", command->seed);
	command_output_add_note(&command->output, "Population: %" PRIu64 ", with the digest %.*s",
	                        size, DIGEST_HEX_LEN, digest.hex);
}

static int
run_sample(struct command_args *args)
{
	struct sample_command command = {.sink = {.receipt = on_receipt, .end = on_end},
	                                 .seed = options_get_value(&args->options, "seed"),
	                                 .group_by = options_get_value(&args->options, "by"),
	                                 .population = population_init(),
	                                 .strata = MAP_OF(struct stratum)};
	const char *size = options_get_value(&args->options, "size");

	if (!bytes_parse_uint(bytes_trim(bytes_from_string(size)), SAMPLE_MAX_SIZE,
	                      &command.size) ||
	    command.size == 0)
		return usage_report_error("--size: \"%s\" is not an integer from 1 to %d", size,
		                          SAMPLE_MAX_SIZE);
	if (command.group_by && strcmp(command.group_by, "tool") != 0 &&
	    strcmp(command.group_by, "server") != 0)
		return usage_report_error("--by: \"%s\" is not one of tool and server",
		                          command.group_by);
	hasher_init(&command.seed_hasher);
	hasher_update(&command.seed_hasher, bytes_from_string(command.seed));
	hasher_update(&command.seed_hasher, BYTES(":"));
	command_output_init(&command.output, args->format, args);
	int status = command_output_run(&command.output, &command.sink);

	map_clear(&command.strata);
	buffer_free(&command.key);
	return status;
}

static const struct command_option option_table[] = {
    {"size", "N", "Sample size, from 1 to 10000.", .is_required = true, .rejects_repeat = true},
    {"seed", "TEXT", "Any text. The same seed and evidence give the same sample.",
     .is_required = true, .rejects_repeat = true},
    {"by", "GROUP", "Select N receipts for each tool or each server.", .choices = "tool, server",
     .rejects_repeat = true},
    {},
};

const struct audit_command audit_sample = {
    .command.name = "sample",
    .command.summary = "Select a reproducible random sample of receipts.",
    .command.usage = "--size N --seed TEXT [OPTION]... PATH...",
    .command.description =
        "Selects the N receipts with the lowest SHA-256 of SEED:ID, and verifies their signatures. "
        "The population digest is the SHA-256 of the sorted receipt ids, one per line. Choose the "
        "seed only after you have received the evidence.",
    .command.examples = "  ardyn-audit sample --size 25 --seed 'Q4 fieldwork' q4.tar.gz\n"
                        "  ardyn-audit sample --size 5 --seed 8841 --by tool --format csv store/\n",
    .command.sections = {{.options = option_table},
                         FORMAT_SECTION,
                         FILTER_SECTIONS,
                         VERIFY_SECTION},
    .command.run = command_line_run_command,
    .run = run_sample,
};
