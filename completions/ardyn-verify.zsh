#compdef ardyn-verify
# Generated from --help by `make completions`. Do not edit.
local command= word
for word in "${(@)words[2,CURRENT-1]}"; do
	case $command/$word in
	/) command=$command/$word ;;
	esac
done
case $command in
"")
	_arguments -S \
		'*-h[Show this help]' \
		'*--help[Show this help]' \
		'*--version[Show the version]' \
		'*--trust[Trust the Ed25519 public keys in FILE instead of those in ~/.config/ardyn/trust.json]:FILE:_files' \
		'*--heads[Detect truncated or deleted logs]:FILE:_files' \
		'*--witnesses[Detect what the key’s holder deleted, rewrote or back-dated]:FILE:_files' \
		'*--max-delay[With --witnesses, the longest accepted time from an entry’s date to its witness time, such as 10m]:DURATION: ' \
		'*--allow[Accept authentic evidence that has gaps of these classes]:CLASS:(partial unknown withheld open-log interrupted-log missing-log excerpt timing unwitnessed)' \
		'*--min-receipts[Fail if there are fewer than N distinct receipts]:N: ' \
		'*--every-signature[Verify the signature of every entry]' \
		'*--jobs[Use N threads]:N: ' \
		'*--since[With --witnesses, the start of the period that must be complete]:TIME: ' \
		'*--until[With --witnesses, the end of that period, exclusive]:TIME: ' \
		'*--now[With --witnesses, use TIME as the current time, to reproduce an earlier run]:TIME: ' \
		'*--format[Format of the report on standard output]:FORMAT:(text json jsonl junit sarif markdown github)' \
		'*--output[Also write a report in FORMAT to FILE, whatever the result]:FORMAT=FILE:_files' \
		'*:file:_files'
	;;
esac
