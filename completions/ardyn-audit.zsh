#compdef ardyn-audit
# Generated from --help by `make completions`. Do not edit.
local command= word
for word in "${(@)words[2,CURRENT-1]}"; do
	case $command/$word in
	/stats | /list | /show | /sample | /report | /timeline | /contracts | /check | /heads | /export | /bundle | /redact | /trust | /trust/add | /trust/list | /trust/retire | /trust/revoke) command=$command/$word ;;
	esac
done
case $command in
"")
	_arguments -S \
		'*-h[Show this help]' \
		'*--help[Show this help]' \
		'*--version[Show the version]' \
		'*:command:(stats list show sample report timeline contracts check heads export bundle redact trust)'
	;;
"/stats")
	_arguments -S \
		'*-h[Show this help]' \
		'*--help[Show this help]' \
		'*--table[Print only this table]:NAME:(stores logs unrecorded entries verdicts reconciliation calls)' \
		'*--format[Output format]:FORMAT:(text json jsonl csv)' \
		'*--since[Start of the period, inclusive]:TIME: ' \
		'*--until[End of the period, exclusive]:TIME: ' \
		'*--now[Use TIME as the current time]:TIME: ' \
		'*--tz[Time zone for parsing and printing times]:ZONE: ' \
		'*--label[Select logs that have this label]:KEY=GLOB: ' \
		'*--server[Select this server]:GLOB: ' \
		'*--tool[Select this TOOL or SERVER/TOOL]:GLOB: ' \
		'*--actor[Select this actor, such as os]:GLOB: ' \
		'*--verdict[Select receipts with these verdicts]:NAME:(supported partial unknown untrusted invalid)' \
		'*--operation[Select calls with these outcomes]:NAME:(succeeded failed input_required unknown)' \
		'*--grep[Select entries whose decoded content contains TEXT, ignoring case]:TEXT: ' \
		'*--regex[Like --grep, with a regular expression]:PATTERN: ' \
		'*--trust[Trust the Ed25519 public keys in FILE instead of those in ~/.config/ardyn/trust.json]:FILE:_files' \
		'*--heads[Detect truncated or deleted logs]:FILE:_files' \
		'*--witnesses[Detect what the key’s holder deleted, rewrote or back-dated]:FILE:_files' \
		'*--max-delay[With --witnesses, the longest accepted time from an entry’s date to its witness time, such as 10m]:DURATION: ' \
		'*--allow[Accept authentic evidence that has gaps of these classes]:CLASS:(partial unknown withheld open-log interrupted-log missing-log excerpt timing unwitnessed)' \
		'*--min-receipts[Fail if there are fewer than N distinct receipts]:N: ' \
		'*--every-signature[Verify the signature of every entry]' \
		'*--jobs[Use N threads]:N: ' \
		'*:file:_files'
	;;
"/list")
	_arguments -S \
		'*-h[Show this help]' \
		'*--help[Show this help]' \
		'*--content[Include each request and reply]' \
		'*--format[Output format]:FORMAT:(text json jsonl csv)' \
		'*--since[Start of the period, inclusive]:TIME: ' \
		'*--until[End of the period, exclusive]:TIME: ' \
		'*--now[Use TIME as the current time]:TIME: ' \
		'*--tz[Time zone for parsing and printing times]:ZONE: ' \
		'*--label[Select logs that have this label]:KEY=GLOB: ' \
		'*--server[Select this server]:GLOB: ' \
		'*--tool[Select this TOOL or SERVER/TOOL]:GLOB: ' \
		'*--actor[Select this actor, such as os]:GLOB: ' \
		'*--verdict[Select receipts with these verdicts]:NAME:(supported partial unknown untrusted invalid)' \
		'*--operation[Select calls with these outcomes]:NAME:(succeeded failed input_required unknown)' \
		'*--grep[Select entries whose decoded content contains TEXT, ignoring case]:TEXT: ' \
		'*--regex[Like --grep, with a regular expression]:PATTERN: ' \
		'*--trust[Trust the Ed25519 public keys in FILE instead of those in ~/.config/ardyn/trust.json]:FILE:_files' \
		'*--heads[Detect truncated or deleted logs]:FILE:_files' \
		'*--witnesses[Detect what the key’s holder deleted, rewrote or back-dated]:FILE:_files' \
		'*--max-delay[With --witnesses, the longest accepted time from an entry’s date to its witness time, such as 10m]:DURATION: ' \
		'*--allow[Accept authentic evidence that has gaps of these classes]:CLASS:(partial unknown withheld open-log interrupted-log missing-log excerpt timing unwitnessed)' \
		'*--min-receipts[Fail if there are fewer than N distinct receipts]:N: ' \
		'*--every-signature[Verify the signature of every entry]' \
		'*--jobs[Use N threads]:N: ' \
		'*:file:_files'
	;;
"/show")
	_arguments -S \
		'*-h[Show this help]' \
		'*--help[Show this help]' \
		'*--reperform[Print a shell script that verifies the receipt with only openssl, jq and sha256sum]' \
		'*--unverified[Show the content of a receipt that fails verification, marked UNVERIFIED]' \
		'*--format[Output format]:FORMAT:(text json jsonl csv)' \
		'*--since[Start of the period, inclusive]:TIME: ' \
		'*--until[End of the period, exclusive]:TIME: ' \
		'*--now[Use TIME as the current time]:TIME: ' \
		'*--tz[Time zone for parsing and printing times]:ZONE: ' \
		'*--trust[Trust the Ed25519 public keys in FILE instead of those in ~/.config/ardyn/trust.json]:FILE:_files' \
		'*--heads[Detect truncated or deleted logs]:FILE:_files' \
		'*--witnesses[Detect what the key’s holder deleted, rewrote or back-dated]:FILE:_files' \
		'*--max-delay[With --witnesses, the longest accepted time from an entry’s date to its witness time, such as 10m]:DURATION: ' \
		'*--allow[Accept authentic evidence that has gaps of these classes]:CLASS:(partial unknown withheld open-log interrupted-log missing-log excerpt timing unwitnessed)' \
		'*--min-receipts[Fail if there are fewer than N distinct receipts]:N: ' \
		'*--every-signature[Verify the signature of every entry]' \
		'*--jobs[Use N threads]:N: ' \
		'*:file:_files'
	;;
"/sample")
	_arguments -S \
		'*-h[Show this help]' \
		'*--help[Show this help]' \
		'*--size[Sample size, from 1 to 10000]:N: ' \
		'*--seed[Any text]:TEXT: ' \
		'*--by[Select N receipts for each tool or each server]:GROUP:(tool server)' \
		'*--format[Output format]:FORMAT:(text json jsonl csv)' \
		'*--since[Start of the period, inclusive]:TIME: ' \
		'*--until[End of the period, exclusive]:TIME: ' \
		'*--now[Use TIME as the current time]:TIME: ' \
		'*--tz[Time zone for parsing and printing times]:ZONE: ' \
		'*--label[Select logs that have this label]:KEY=GLOB: ' \
		'*--server[Select this server]:GLOB: ' \
		'*--tool[Select this TOOL or SERVER/TOOL]:GLOB: ' \
		'*--actor[Select this actor, such as os]:GLOB: ' \
		'*--verdict[Select receipts with these verdicts]:NAME:(supported partial unknown untrusted invalid)' \
		'*--operation[Select calls with these outcomes]:NAME:(succeeded failed input_required unknown)' \
		'*--grep[Select entries whose decoded content contains TEXT, ignoring case]:TEXT: ' \
		'*--regex[Like --grep, with a regular expression]:PATTERN: ' \
		'*--trust[Trust the Ed25519 public keys in FILE instead of those in ~/.config/ardyn/trust.json]:FILE:_files' \
		'*--heads[Detect truncated or deleted logs]:FILE:_files' \
		'*--witnesses[Detect what the key’s holder deleted, rewrote or back-dated]:FILE:_files' \
		'*--max-delay[With --witnesses, the longest accepted time from an entry’s date to its witness time, such as 10m]:DURATION: ' \
		'*--allow[Accept authentic evidence that has gaps of these classes]:CLASS:(partial unknown withheld open-log interrupted-log missing-log excerpt timing unwitnessed)' \
		'*--min-receipts[Fail if there are fewer than N distinct receipts]:N: ' \
		'*--every-signature[Verify the signature of every entry]' \
		'*--jobs[Use N threads]:N: ' \
		'*:file:_files'
	;;
"/report")
	_arguments -S \
		'*-h[Show this help]' \
		'*--help[Show this help]' \
		'*-o[Write the report to FILE, or - for standard output]:FILE:_files' \
		'*--output[Write the report to FILE, or - for standard output]:FILE:_files' \
		'*--content[Include each exception’s arguments and error message]' \
		'*--since[Start of the period, inclusive]:TIME: ' \
		'*--until[End of the period, exclusive]:TIME: ' \
		'*--now[Use TIME as the current time]:TIME: ' \
		'*--tz[Time zone for parsing and printing times]:ZONE: ' \
		'*--label[Select logs that have this label]:KEY=GLOB: ' \
		'*--server[Select this server]:GLOB: ' \
		'*--tool[Select this TOOL or SERVER/TOOL]:GLOB: ' \
		'*--actor[Select this actor, such as os]:GLOB: ' \
		'*--verdict[Select receipts with these verdicts]:NAME:(supported partial unknown untrusted invalid)' \
		'*--operation[Select calls with these outcomes]:NAME:(succeeded failed input_required unknown)' \
		'*--grep[Select entries whose decoded content contains TEXT, ignoring case]:TEXT: ' \
		'*--regex[Like --grep, with a regular expression]:PATTERN: ' \
		'*--trust[Trust the Ed25519 public keys in FILE instead of those in ~/.config/ardyn/trust.json]:FILE:_files' \
		'*--heads[Detect truncated or deleted logs]:FILE:_files' \
		'*--witnesses[Detect what the key’s holder deleted, rewrote or back-dated]:FILE:_files' \
		'*--max-delay[With --witnesses, the longest accepted time from an entry’s date to its witness time, such as 10m]:DURATION: ' \
		'*--allow[Accept authentic evidence that has gaps of these classes]:CLASS:(partial unknown withheld open-log interrupted-log missing-log excerpt timing unwitnessed)' \
		'*--min-receipts[Fail if there are fewer than N distinct receipts]:N: ' \
		'*--every-signature[Verify the signature of every entry]' \
		'*--jobs[Use N threads]:N: ' \
		'*:file:_files'
	;;
"/timeline")
	_arguments -S \
		'*-h[Show this help]' \
		'*--help[Show this help]' \
		'*--all[Also list handshakes, list requests, notifications and responses]' \
		'*--format[Output format]:FORMAT:(text json jsonl csv)' \
		'*--since[Start of the period, inclusive]:TIME: ' \
		'*--until[End of the period, exclusive]:TIME: ' \
		'*--now[Use TIME as the current time]:TIME: ' \
		'*--tz[Time zone for parsing and printing times]:ZONE: ' \
		'*--label[Select logs that have this label]:KEY=GLOB: ' \
		'*--server[Select this server]:GLOB: ' \
		'*--tool[Select this TOOL or SERVER/TOOL]:GLOB: ' \
		'*--actor[Select this actor, such as os]:GLOB: ' \
		'*--verdict[Select receipts with these verdicts]:NAME:(supported partial unknown untrusted invalid)' \
		'*--operation[Select calls with these outcomes]:NAME:(succeeded failed input_required unknown)' \
		'*--grep[Select entries whose decoded content contains TEXT, ignoring case]:TEXT: ' \
		'*--regex[Like --grep, with a regular expression]:PATTERN: ' \
		'*--trust[Trust the Ed25519 public keys in FILE instead of those in ~/.config/ardyn/trust.json]:FILE:_files' \
		'*--heads[Detect truncated or deleted logs]:FILE:_files' \
		'*--witnesses[Detect what the key’s holder deleted, rewrote or back-dated]:FILE:_files' \
		'*--max-delay[With --witnesses, the longest accepted time from an entry’s date to its witness time, such as 10m]:DURATION: ' \
		'*--allow[Accept authentic evidence that has gaps of these classes]:CLASS:(partial unknown withheld open-log interrupted-log missing-log excerpt timing unwitnessed)' \
		'*--min-receipts[Fail if there are fewer than N distinct receipts]:N: ' \
		'*--every-signature[Verify the signature of every entry]' \
		'*--jobs[Use N threads]:N: ' \
		'*:file:_files'
	;;
"/contracts")
	_arguments -S \
		'*-h[Show this help]' \
		'*--help[Show this help]' \
		'*--write-lock[Write the latest version of each tool to the lock file FILE, as a baseline for the check command]:FILE:_files' \
		'*--format[Output format]:FORMAT:(text json jsonl csv)' \
		'*--since[Start of the period, inclusive]:TIME: ' \
		'*--until[End of the period, exclusive]:TIME: ' \
		'*--now[Use TIME as the current time]:TIME: ' \
		'*--tz[Time zone for parsing and printing times]:ZONE: ' \
		'*--label[Select logs that have this label]:KEY=GLOB: ' \
		'*--server[Select this server]:GLOB: ' \
		'*--tool[Select this TOOL or SERVER/TOOL]:GLOB: ' \
		'*--actor[Select this actor, such as os]:GLOB: ' \
		'*--verdict[Select receipts with these verdicts]:NAME:(supported partial unknown untrusted invalid)' \
		'*--operation[Select calls with these outcomes]:NAME:(succeeded failed input_required unknown)' \
		'*--grep[Select entries whose decoded content contains TEXT, ignoring case]:TEXT: ' \
		'*--regex[Like --grep, with a regular expression]:PATTERN: ' \
		'*--trust[Trust the Ed25519 public keys in FILE instead of those in ~/.config/ardyn/trust.json]:FILE:_files' \
		'*--heads[Detect truncated or deleted logs]:FILE:_files' \
		'*--witnesses[Detect what the key’s holder deleted, rewrote or back-dated]:FILE:_files' \
		'*--max-delay[With --witnesses, the longest accepted time from an entry’s date to its witness time, such as 10m]:DURATION: ' \
		'*--allow[Accept authentic evidence that has gaps of these classes]:CLASS:(partial unknown withheld open-log interrupted-log missing-log excerpt timing unwitnessed)' \
		'*--min-receipts[Fail if there are fewer than N distinct receipts]:N: ' \
		'*--every-signature[Verify the signature of every entry]' \
		'*--jobs[Use N threads]:N: ' \
		'*:file:_files'
	;;
"/check")
	_arguments -S \
		'*-h[Show this help]' \
		'*--help[Show this help]' \
		'*--policy[The policy, in JSON]:FILE:_files' \
		'*--require-label[Require this label on every log, in addition to the policy’s labels]:KEY=GLOB: ' \
		'*--format[Format of the report on standard output]:FORMAT:(text json jsonl junit sarif markdown github)' \
		'*--output[Also write a report in FORMAT to FILE, whatever the result]:FORMAT=FILE:_files' \
		'*--since[Start of the period, inclusive]:TIME: ' \
		'*--until[End of the period, exclusive]:TIME: ' \
		'*--now[Use TIME as the current time]:TIME: ' \
		'*--tz[Time zone for parsing and printing times]:ZONE: ' \
		'*--label[Select logs that have this label]:KEY=GLOB: ' \
		'*--server[Select this server]:GLOB: ' \
		'*--tool[Select this TOOL or SERVER/TOOL]:GLOB: ' \
		'*--actor[Select this actor, such as os]:GLOB: ' \
		'*--trust[Trust the Ed25519 public keys in FILE instead of those in ~/.config/ardyn/trust.json]:FILE:_files' \
		'*--heads[Detect truncated or deleted logs]:FILE:_files' \
		'*--witnesses[Detect what the key’s holder deleted, rewrote or back-dated]:FILE:_files' \
		'*--max-delay[With --witnesses, the longest accepted time from an entry’s date to its witness time, such as 10m]:DURATION: ' \
		'*--allow[Accept authentic evidence that has gaps of these classes]:CLASS:(partial unknown withheld open-log interrupted-log missing-log excerpt timing unwitnessed)' \
		'*--min-receipts[Fail if there are fewer than N distinct receipts]:N: ' \
		'*--every-signature[Verify the signature of every entry]' \
		'*--jobs[Use N threads]:N: ' \
		'*:file:_files'
	;;
"/heads")
	_arguments -S \
		'*-h[Show this help]' \
		'*--help[Show this help]' \
		'*-o[Write to the new file FILE instead of standard output]:FILE:_files' \
		'*--output[Write to the new file FILE instead of standard output]:FILE:_files' \
		'*--format[Output format]:FORMAT:(text json jsonl csv)' \
		'*--since[Start of the period, inclusive]:TIME: ' \
		'*--until[End of the period, exclusive]:TIME: ' \
		'*--now[Use TIME as the current time]:TIME: ' \
		'*--tz[Time zone for parsing and printing times]:ZONE: ' \
		'*--label[Select logs that have this label]:KEY=GLOB: ' \
		'*--trust[Trust the Ed25519 public keys in FILE instead of those in ~/.config/ardyn/trust.json]:FILE:_files' \
		'*--heads[Detect truncated or deleted logs]:FILE:_files' \
		'*--witnesses[Detect what the key’s holder deleted, rewrote or back-dated]:FILE:_files' \
		'*--max-delay[With --witnesses, the longest accepted time from an entry’s date to its witness time, such as 10m]:DURATION: ' \
		'*--allow[Accept authentic evidence that has gaps of these classes]:CLASS:(partial unknown withheld open-log interrupted-log missing-log excerpt timing unwitnessed)' \
		'*--min-receipts[Fail if there are fewer than N distinct receipts]:N: ' \
		'*--every-signature[Verify the signature of every entry]' \
		'*--jobs[Use N threads]:N: ' \
		'*:file:_files'
	;;
"/export")
	_arguments -S \
		'*-h[Show this help]' \
		'*--help[Show this help]' \
		'*-o[Write to the new file FILE instead of standard output]:FILE:_files' \
		'*--output[Write to the new file FILE instead of standard output]:FILE:_files' \
		'*--withhold[Omit the request and the reply]' \
		'*--since[Start of the period, inclusive]:TIME: ' \
		'*--until[End of the period, exclusive]:TIME: ' \
		'*--now[Use TIME as the current time]:TIME: ' \
		'*--tz[Time zone for parsing and printing times]:ZONE: ' \
		'*--trust[Trust the Ed25519 public keys in FILE instead of those in ~/.config/ardyn/trust.json]:FILE:_files' \
		'*--heads[Detect truncated or deleted logs]:FILE:_files' \
		'*--witnesses[Detect what the key’s holder deleted, rewrote or back-dated]:FILE:_files' \
		'*--max-delay[With --witnesses, the longest accepted time from an entry’s date to its witness time, such as 10m]:DURATION: ' \
		'*--allow[Accept authentic evidence that has gaps of these classes]:CLASS:(partial unknown withheld open-log interrupted-log missing-log excerpt timing unwitnessed)' \
		'*--min-receipts[Fail if there are fewer than N distinct receipts]:N: ' \
		'*--every-signature[Verify the signature of every entry]' \
		'*--jobs[Use N threads]:N: ' \
		'*:file:_files'
	;;
"/bundle")
	_arguments -S \
		'*-h[Show this help]' \
		'*--help[Show this help]' \
		'*-o[Write the archive to FILE, whose name ends in .tar.gz, .tgz, .tar or .zip]:FILE:_files' \
		'*--output[Write the archive to FILE, whose name ends in .tar.gz, .tgz, .tar or .zip]:FILE:_files' \
		'*--force[Overwrite the output file if it exists]' \
		'*--since[Start of the period, inclusive]:TIME: ' \
		'*--until[End of the period, exclusive]:TIME: ' \
		'*--now[Use TIME as the current time]:TIME: ' \
		'*--tz[Time zone for parsing and printing times]:ZONE: ' \
		'*--trust[Trust the Ed25519 public keys in FILE instead of those in ~/.config/ardyn/trust.json]:FILE:_files' \
		'*--heads[Detect truncated or deleted logs]:FILE:_files' \
		'*--witnesses[Detect what the key’s holder deleted, rewrote or back-dated]:FILE:_files' \
		'*--max-delay[With --witnesses, the longest accepted time from an entry’s date to its witness time, such as 10m]:DURATION: ' \
		'*--allow[Accept authentic evidence that has gaps of these classes]:CLASS:(partial unknown withheld open-log interrupted-log missing-log excerpt timing unwitnessed)' \
		'*--min-receipts[Fail if there are fewer than N distinct receipts]:N: ' \
		'*--every-signature[Verify the signature of every entry]' \
		'*--jobs[Use N threads]:N: ' \
		'*:file:_files'
	;;
"/redact")
	_arguments -S \
		'*-h[Show this help]' \
		'*--help[Show this help]' \
		'*-o[Write the copy to DIR, a new or empty directory]:DIR:_files' \
		'*--output[Write the copy to DIR, a new or empty directory]:DIR:_files' \
		'*--format[Output format]:FORMAT:(text json jsonl csv)' \
		'*--since[Start of the period, inclusive]:TIME: ' \
		'*--until[End of the period, exclusive]:TIME: ' \
		'*--now[Use TIME as the current time]:TIME: ' \
		'*--tz[Time zone for parsing and printing times]:ZONE: ' \
		'*--label[Select logs that have this label]:KEY=GLOB: ' \
		'*--server[Select this server]:GLOB: ' \
		'*--tool[Select this TOOL or SERVER/TOOL]:GLOB: ' \
		'*--actor[Select this actor, such as os]:GLOB: ' \
		'*--verdict[Select receipts with these verdicts]:NAME:(supported partial unknown untrusted invalid)' \
		'*--operation[Select calls with these outcomes]:NAME:(succeeded failed input_required unknown)' \
		'*--grep[Select entries whose decoded content contains TEXT, ignoring case]:TEXT: ' \
		'*--regex[Like --grep, with a regular expression]:PATTERN: ' \
		'*--trust[Trust the Ed25519 public keys in FILE instead of those in ~/.config/ardyn/trust.json]:FILE:_files' \
		'*--heads[Detect truncated or deleted logs]:FILE:_files' \
		'*--witnesses[Detect what the key’s holder deleted, rewrote or back-dated]:FILE:_files' \
		'*--max-delay[With --witnesses, the longest accepted time from an entry’s date to its witness time, such as 10m]:DURATION: ' \
		'*--allow[Accept authentic evidence that has gaps of these classes]:CLASS:(partial unknown withheld open-log interrupted-log missing-log excerpt timing unwitnessed)' \
		'*--min-receipts[Fail if there are fewer than N distinct receipts]:N: ' \
		'*--every-signature[Verify the signature of every entry]' \
		'*--jobs[Use N threads]:N: ' \
		'*:file:_files'
	;;
"/trust")
	_arguments -S \
		'*-h[Show this help]' \
		'*--help[Show this help]' \
		'*--trust[The trust file]:FILE:_files' \
		'*--name[The name of the key in reports]:TEXT: ' \
		'*--not-before[The start of the key’s validity period]:TIME: ' \
		'*--not-after[For add and retire]:TIME: ' \
		'*--format[Output format]:FORMAT:(text json jsonl csv)' \
		'*--tz[Time zone for parsing and printing times]:ZONE: ' \
		'*:command:(add list retire revoke)'
	;;
"/trust/add")
	_arguments -S \
		'*-h[Show this help]' \
		'*--help[Show this help]' \
		'*--trust[The trust file]:FILE:_files' \
		'*--name[The name of the key in reports]:TEXT: ' \
		'*--not-before[The start of the key’s validity period]:TIME: ' \
		'*--not-after[For add and retire]:TIME: ' \
		'*--format[Output format]:FORMAT:(text json jsonl csv)' \
		'*--tz[Time zone for parsing and printing times]:ZONE: ' \
		'*:file:_files'
	;;
"/trust/list")
	_arguments -S \
		'*-h[Show this help]' \
		'*--help[Show this help]' \
		'*--trust[The trust file]:FILE:_files' \
		'*--name[The name of the key in reports]:TEXT: ' \
		'*--not-before[The start of the key’s validity period]:TIME: ' \
		'*--not-after[For add and retire]:TIME: ' \
		'*--format[Output format]:FORMAT:(text json jsonl csv)' \
		'*--tz[Time zone for parsing and printing times]:ZONE: ' \
		'*:file:_files'
	;;
"/trust/retire")
	_arguments -S \
		'*-h[Show this help]' \
		'*--help[Show this help]' \
		'*--trust[The trust file]:FILE:_files' \
		'*--name[The name of the key in reports]:TEXT: ' \
		'*--not-before[The start of the key’s validity period]:TIME: ' \
		'*--not-after[For add and retire]:TIME: ' \
		'*--format[Output format]:FORMAT:(text json jsonl csv)' \
		'*--tz[Time zone for parsing and printing times]:ZONE: ' \
		'*:file:_files'
	;;
"/trust/revoke")
	_arguments -S \
		'*-h[Show this help]' \
		'*--help[Show this help]' \
		'*--trust[The trust file]:FILE:_files' \
		'*--name[The name of the key in reports]:TEXT: ' \
		'*--not-before[The start of the key’s validity period]:TIME: ' \
		'*--not-after[For add and retire]:TIME: ' \
		'*--format[Output format]:FORMAT:(text json jsonl csv)' \
		'*--tz[Time zone for parsing and printing times]:ZONE: ' \
		'*:file:_files'
	;;
esac
