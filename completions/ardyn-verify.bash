# shellcheck shell=bash
# Generated from --help by `make completions`. Do not edit.
_ardyn_verify() {
	local current=${COMP_WORDS[COMP_CWORD]}
	local command="" options="" words="" word
	COMPREPLY=()
	for word in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
		case $command/$word in
		/) command=$command/$word ;;
		*/--) return ;;
		esac
	done
	case $command in
	"")
		options="-h --help --version --trust --heads --witnesses --max-delay --allow --min-receipts --every-signature --jobs --since --until --now --format --output"
		[ "$3" != --allow ] || words="partial unknown withheld open-log interrupted-log missing-log excerpt timing unwitnessed"
		[ "$3" != --format ] || words="text json jsonl junit sarif markdown github"
		;;
	esac
	[[ $current != -* ]] || words=$options
	mapfile -t COMPREPLY < <(compgen -W "$words" -- "$current")
}
complete -o default -F _ardyn_verify ardyn-verify
