#include "audit/copy/bundle_readme.h"

#include <inttypes.h>

#include "formats/base/timestamp.h"
#include "formats/evidence/record.h"

static void
append_key_instructions(struct buffer *out, bool has_ledger)
{
	buffer_append_string(
	    out,
	    "  2. Run this command on the archive, or on the extracted directory:\n"
	    "\n"
	    "       ardyn-verify --trust KEY_FILE BUNDLE\n"
	    "\n"
	    "  3. If a store below starts after number 0, the result is INCOMPLETE (exit code 3)\n"
	    "     until you add --allow excerpt. Add --heads FILE if you saved heads earlier.\n"
	    "\n"
	    "Time and completeness then rest on the key's holder.\n");
	if (has_ledger)
		buffer_append_string(
		    out,
		    "The ledger in this bundle was not checked, and logs that it requires may be\n"
		    "absent. To rely on it, request a bundle that is made with --witnesses.\n");
}

static void
append_witness_instructions(struct buffer *out, const struct witnessing_options *options)
{
	buffer_append_string(
	    out,
	    "  2. Use your own copy of the witness policy, in which you fixed the origins and\n"
	    "     the witnesses before the period. Check that the period below is the one that\n"
	    "     you requested, and that you accept the maximum delay. Then run this command\n"
	    "     on the archive, or on the extracted directory:\n"
	    "\n"
	    "       ardyn-verify --trust KEY_FILE --witnesses POLICY");
	if (options->has_since)
		buffer_printf(out, " --since %s", timestamp_format(options->since_us).text);
	if (options->has_until)
		buffer_printf(out, " --until %s", timestamp_format(options->until_us).text);
	if (options->max_delay_us % (3600 * SECOND_US) == 0)
		buffer_printf(out, " --max-delay %" PRId64 "h",
		              options->max_delay_us / (3600 * SECOND_US));
	else
		buffer_printf(out, " --max-delay %" PRId64 "s", options->max_delay_us / SECOND_US);
	buffer_append_string(
	    out,
	    " BUNDLE\n"
	    "\n"
	    "  3. Failed calls, unknown outcomes and withheld content make the result INCOMPLETE\n"
	    "     (exit code 3) until you add --allow partial,unknown,withheld.\n");
	if (!options->has_until)
		buffer_append_string(
		    out,
		    "  4. The period has no end, so the command fails when the last checkpoint is\n"
		    "     older than the maximum delay. For a lasting result, request a bundle "
		    "that\n"
		    "     is made with --until.\n");
}

void
bundle_readme_begin(struct buffer *out, const struct witnessing_options *options, bool has_ledger)
{
	buffer_append_string(
	    out,
	    "Receipts of MCP tool calls, in the format " FORMAT_NAME "\n"
	    "\n"
	    "How to verify\n"
	    "\n"
	    "  1. Get the public key from the recorder's owner over a trusted channel. This\n"
	    "     bundle has no key: anyone who tampered with it could replace the key too.\n");
	if (options->policy)
		append_witness_instructions(out, options);
	else
		append_key_instructions(out, has_ledger);
	buffer_append_string(
	    out, "\n"
	         "`sha256sum -c SHA256SUMS` detects corruption in transit. SHA256SUMS and this "
	         "file are\n"
	         "not signed, so they do not detect tampering.\n"
	         "\n"
	         "Contents\n"
	         "\n"
	         "  Logs are copied in full, so they may contain calls from outside the period.\n");
	if (options->has_since)
		buffer_printf(out, "  From:   %s\n", timestamp_format(options->since_us).text);
	if (options->has_until)
		buffer_printf(out, "  Before: %s\n", timestamp_format(options->until_us).text);
}
