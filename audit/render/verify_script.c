#include "audit/render/verify_script.h"

#include <inttypes.h>

#include "audit/render/json_printer.h"
#include "formats/base/shell_quote.h"
#include "formats/evidence/document.h"

/* clang-format off */
static const char script_functions[] =
	"set -eu\n"
	"work=$(mktemp -d)\n"
	"trap 'rm -rf \"$work\"' EXIT\n"
	"fail() { echo \"FAILED: $1\" >&2; exit 1; }\n"
	"sha256() { sha256sum | cut -d' ' -f1; }\n"
	"unhex() {\n"
	"  printf '%b' \"$(jq -jn --arg hex \"$1\" '$hex | explode | map(if . > 57 then . - 87 else . - 48 end)\n"
	"    | range(0; length; 2) as $i | .[$i] * 16 + .[$i + 1]\n"
	"    | \"\\\\0\\(. / 64 | floor)\\((. / 8 | floor) % 8)\\(. % 8)\"')\"\n"
	"}\n"
	"# RFC 8785. It differs from jq -cS in leaving U+007F as it is, and in sorting by UTF-16.\n"
	"jcs='def text: split(\"\\u007f\") | map(tojson | .[1:-1]) | \"\\\"\" + join(\"\\u007f\") + \"\\\"\";\n"
	"  def units: explode | map(if . >= 57344 and . < 65536 then . + 1114112 else . end);\n"
	"  def jcs: if type == \"string\" then text\n"
	"    elif type == \"array\" then \"[\" + (map(jcs) | join(\",\")) + \"]\"\n"
	"    elif type == \"object\" then \"{\" + (to_entries | sort_by(.key | units)\n"
	"      | map((.key | text) + \":\" + (.value | jcs)) | join(\",\")) + \"}\"\n"
	"    else tojson end;'\n"
	"\n"
	"check_entry() {\n"
	"  jq -e 'type == \"object\"' \"$1.json\" > /dev/null && [ -s \"$1.json\" ] || fail \"there is no $1\"\n"
	"  jq -j \"$jcs .record | jcs\" \"$1.json\" > \"$1.signed\"\n"
	"  unhex \"$(jq -r .sig \"$1.json\")\" > \"$1.sig\"\n"
	"  openssl pkeyutl -verify -pubin -keyform DER -inkey key.der -rawin -in \"$1.signed\" \\\n"
	"    -sigfile \"$1.sig\" > /dev/null || fail \"the signature of the $1 is invalid\"\n"
	"  echo \"ok: the $1 is signed by $key\"\n"
	"  if ! jq -e .content \"$1.json\" > /dev/null; then\n"
	"    echo \"note: the $1 has no content to check\"\n"
	"    return\n"
	"  fi\n"
	"  if jq -e .content.base64 \"$1.json\" > /dev/null; then\n"
	"    jq -r .content.base64 \"$1.json\" | openssl base64 -d -A > \"$1.body\"\n"
	"  else\n"
	"    jq -j .content.text \"$1.json\" > \"$1.body\"\n"
	"  fi\n"
	"  digest=$({ unhex \"$(jq -r .content.salt \"$1.json\")\"; cat \"$1.body\"; } | sha256)\n"
	"  [ \"$digest\" = \"$(jq -r .record.body.digest \"$1.json\")\" ] ||\n"
	"    fail \"the content of the $1 does not match the signed digest\"\n"
	"  echo \"ok: the content of the $1 has the signed digest\"\n"
	"}\n\n";

static const char call_checks[] =
	"cd \"$work\"\n"
	"jq -cn --arg log \"$log\" --argjson seq \"$seq\" 'first(inputs | .entries[]? // . | select(.record\n"
	"  | .log == $log and .seq == $seq and .kind == \"call\"))' entries.json > call.json\n"
	"# The fixed start of every Ed25519 public key in DER, and then the key.\n"
	"unhex \"302a300506032b6570032100$key\" > key.der\n"
	"check_entry call\n"
	"if [ -f call.body ]; then\n"
	"  jq -e --slurpfile call call.json '.method == \"tools/call\" and .params.name == $call[0].record.tool' \\\n"
	"    call.body > /dev/null || fail 'the request is not a call of the recorded tool'\n"
	"  echo 'ok: the request is a call of the recorded tool'\n"
	"fi\n";

static const char outcome_checks[] =
	"jq -cn --arg log \"$log\" --argjson seq \"$seq\" 'first(inputs | .entries[]? // . | select(.record\n"
	"  | .log == $log and .call == $seq and .kind == \"outcome\"))' entries.json > outcome.json\n"
	"check_entry outcome\n"
	"[ \"$(jq -j \"$jcs {record, sig} | jcs\" call.json | sha256)\" = \"$(jq -r .record.call_hash outcome.json)\" ] ||\n"
	"  fail 'the outcome belongs to another call'\n"
	"echo 'ok: the outcome belongs to this call'\n"
	"echo \"note: the recorded operation is $(jq -a .record.operation outcome.json); check that against the reply\"\n";
/* clang-format on */

static void
append_entries(struct buffer *out, const struct receipt *receipt, bool reads_source)
{
	[[gnu::cleanup(buffer_free)]] struct buffer document = {};

	if (reads_source) {
		buffer_append_string(out, "cat < ");
		shell_append_quoted(out, receipt->location.source);
		buffer_append_string(out, " > \"$work/entries.json\"\n");
		return;
	}
	const struct checked_entry *first = receipt->call ? receipt->call : receipt->outcome;

	/* The document is one line that starts with a brace, so it cannot end the here-document. */
	document_write(&document, &first->entry,
	               receipt->call && receipt->outcome ? &receipt->outcome->entry : nullptr);
	buffer_append_string(out, "# The receipt's entries. They are signed, so their source need "
	                          "not be trusted.\ncat > \"$work/entries.json\" <<'END'\n");
	json_printer_append_ascii_json(out, buffer_get_bytes(&document));
	buffer_append_string(out, "END\n");
}

void
verify_script_write(struct buffer *out, const struct receipt *receipt, bool reads_source)
{
	struct receipt_id id = receipt_format_id(receipt);

	/*
	 * The script runs in a subshell, so that `exit` does not close a terminal that it is pasted
	 * into.
	 */
	buffer_printf(
	    out,
	    "#!/bin/sh\n"
	    "# Checks receipt %s with OpenSSL 3, jq and sha256sum.\n"
	    "# ardyn-audit's own verdict: %s.\n"
	    "(\n"
	    "# This key is from the receipt. Compare it with the one that its owner gave you.\n"
	    "key=%.*s\nlog=%.*s\nseq=%" PRIu64 "\n\n%s",
	    id.text, receipt_get_verdict_label(receipt),
	    BYTES_ARG(receipt_get_record(receipt)->key), BYTES_ARG(receipt->log), receipt->seq,
	    script_functions);
	append_entries(out, receipt, reads_source);
	buffer_printf(out, "%s%s)\n", call_checks,
	              receipt->outcome ? outcome_checks : "echo 'note: no outcome was recorded'\n");
}
