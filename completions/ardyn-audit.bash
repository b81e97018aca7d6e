# shellcheck shell=bash
# Generated from --help by `make completions`. Do not edit.
_ardyn_audit() {
	local current=${COMP_WORDS[COMP_CWORD]}
	local command="" options="" words="" word
	COMPREPLY=()
	for word in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
		case $command/$word in
		/stats | /list | /show | /sample | /report | /timeline | /contracts | /check | /heads | /export | /bundle | /redact | /trust | /trust/add | /trust/list | /trust/retire | /trust/revoke) command=$command/$word ;;
		*/--) return ;;
		esac
	done
	case $command in
	"")
		options="-h --help --version"
		words="stats list show sample report timeline contracts check heads export bundle redact trust"
		;;
	"/stats")
		options="-h --help --table --format --since --until --now --tz --label --server --tool --actor --verdict --operation --grep --regex --trust --heads --witnesses --max-delay --allow --min-receipts --every-signature --jobs"
		[ "$3" != --table ] || words="stores logs unrecorded entries verdicts reconciliation calls"
		[ "$3" != --format ] || words="text json jsonl csv"
		[ "$3" != --verdict ] || words="supported partial unknown untrusted invalid"
		[ "$3" != --operation ] || words="succeeded failed input_required unknown"
		[ "$3" != --allow ] || words="partial unknown withheld open-log interrupted-log missing-log excerpt timing unwitnessed"
		;;
	"/list")
		options="-h --help --content --format --since --until --now --tz --label --server --tool --actor --verdict --operation --grep --regex --trust --heads --witnesses --max-delay --allow --min-receipts --every-signature --jobs"
		[ "$3" != --format ] || words="text json jsonl csv"
		[ "$3" != --verdict ] || words="supported partial unknown untrusted invalid"
		[ "$3" != --operation ] || words="succeeded failed input_required unknown"
		[ "$3" != --allow ] || words="partial unknown withheld open-log interrupted-log missing-log excerpt timing unwitnessed"
		;;
	"/show")
		options="-h --help --reperform --unverified --format --since --until --now --tz --trust --heads --witnesses --max-delay --allow --min-receipts --every-signature --jobs"
		[ "$3" != --format ] || words="text json jsonl csv"
		[ "$3" != --allow ] || words="partial unknown withheld open-log interrupted-log missing-log excerpt timing unwitnessed"
		;;
	"/sample")
		options="-h --help --size --seed --by --format --since --until --now --tz --label --server --tool --actor --verdict --operation --grep --regex --trust --heads --witnesses --max-delay --allow --min-receipts --every-signature --jobs"
		[ "$3" != --by ] || words="tool server"
		[ "$3" != --format ] || words="text json jsonl csv"
		[ "$3" != --verdict ] || words="supported partial unknown untrusted invalid"
		[ "$3" != --operation ] || words="succeeded failed input_required unknown"
		[ "$3" != --allow ] || words="partial unknown withheld open-log interrupted-log missing-log excerpt timing unwitnessed"
		;;
	"/report")
		options="-h --help -o --output --content --since --until --now --tz --label --server --tool --actor --verdict --operation --grep --regex --trust --heads --witnesses --max-delay --allow --min-receipts --every-signature --jobs"
		[ "$3" != --verdict ] || words="supported partial unknown untrusted invalid"
		[ "$3" != --operation ] || words="succeeded failed input_required unknown"
		[ "$3" != --allow ] || words="partial unknown withheld open-log interrupted-log missing-log excerpt timing unwitnessed"
		;;
	"/timeline")
		options="-h --help --all --format --since --until --now --tz --label --server --tool --actor --verdict --operation --grep --regex --trust --heads --witnesses --max-delay --allow --min-receipts --every-signature --jobs"
		[ "$3" != --format ] || words="text json jsonl csv"
		[ "$3" != --verdict ] || words="supported partial unknown untrusted invalid"
		[ "$3" != --operation ] || words="succeeded failed input_required unknown"
		[ "$3" != --allow ] || words="partial unknown withheld open-log interrupted-log missing-log excerpt timing unwitnessed"
		;;
	"/contracts")
		options="-h --help --write-lock --format --since --until --now --tz --label --server --tool --actor --verdict --operation --grep --regex --trust --heads --witnesses --max-delay --allow --min-receipts --every-signature --jobs"
		[ "$3" != --format ] || words="text json jsonl csv"
		[ "$3" != --verdict ] || words="supported partial unknown untrusted invalid"
		[ "$3" != --operation ] || words="succeeded failed input_required unknown"
		[ "$3" != --allow ] || words="partial unknown withheld open-log interrupted-log missing-log excerpt timing unwitnessed"
		;;
	"/check")
		options="-h --help --policy --require-label --format --output --since --until --now --tz --label --server --tool --actor --trust --heads --witnesses --max-delay --allow --min-receipts --every-signature --jobs"
		[ "$3" != --format ] || words="text json jsonl junit sarif markdown github"
		[ "$3" != --allow ] || words="partial unknown withheld open-log interrupted-log missing-log excerpt timing unwitnessed"
		;;
	"/heads")
		options="-h --help -o --output --format --since --until --now --tz --label --trust --heads --witnesses --max-delay --allow --min-receipts --every-signature --jobs"
		[ "$3" != --format ] || words="text json jsonl csv"
		[ "$3" != --allow ] || words="partial unknown withheld open-log interrupted-log missing-log excerpt timing unwitnessed"
		;;
	"/export")
		options="-h --help -o --output --withhold --since --until --now --tz --trust --heads --witnesses --max-delay --allow --min-receipts --every-signature --jobs"
		[ "$3" != --allow ] || words="partial unknown withheld open-log interrupted-log missing-log excerpt timing unwitnessed"
		;;
	"/bundle")
		options="-h --help -o --output --force --since --until --now --tz --trust --heads --witnesses --max-delay --allow --min-receipts --every-signature --jobs"
		[ "$3" != --allow ] || words="partial unknown withheld open-log interrupted-log missing-log excerpt timing unwitnessed"
		;;
	"/redact")
		options="-h --help -o --output --format --since --until --now --tz --label --server --tool --actor --verdict --operation --grep --regex --trust --heads --witnesses --max-delay --allow --min-receipts --every-signature --jobs"
		[ "$3" != --format ] || words="text json jsonl csv"
		[ "$3" != --verdict ] || words="supported partial unknown untrusted invalid"
		[ "$3" != --operation ] || words="succeeded failed input_required unknown"
		[ "$3" != --allow ] || words="partial unknown withheld open-log interrupted-log missing-log excerpt timing unwitnessed"
		;;
	"/trust")
		options="-h --help --trust --name --not-before --not-after --format --tz"
		words="add list retire revoke"
		[ "$3" != --format ] || words="text json jsonl csv"
		;;
	"/trust/add")
		options="-h --help --trust --name --not-before --not-after --format --tz"
		[ "$3" != --format ] || words="text json jsonl csv"
		;;
	"/trust/list")
		options="-h --help --trust --name --not-before --not-after --format --tz"
		[ "$3" != --format ] || words="text json jsonl csv"
		;;
	"/trust/retire")
		options="-h --help --trust --name --not-before --not-after --format --tz"
		[ "$3" != --format ] || words="text json jsonl csv"
		;;
	"/trust/revoke")
		options="-h --help --trust --name --not-before --not-after --format --tz"
		[ "$3" != --format ] || words="text json jsonl csv"
		;;
	esac
	[[ $current != -* ]] || words=$options
	mapfile -t COMPREPLY < <(compgen -W "$words" -- "$current")
}
complete -o default -F _ardyn_audit ardyn-audit
