# shellcheck shell=bash
# Generated from --help by `make completions`. Do not edit.
_ardyn_capture() {
	local current=${COMP_WORDS[COMP_CWORD]}
	local command="" options="" words="" word
	COMPREPLY=()
	for word in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
		case $command/$word in
		/proxy | /wrap | /unwrap | /keygen | /login | /logout | /serve | /user | /user/add | /user/list | /user/disable | /user/enable | /user/password | /token | /token/create | /token/list | /token/revoke | /catalogue | /catalogue/sync | /catalogue/list | /catalogue/search | /catalogue/show | /catalogue/install | /catalogue/add | /catalogue/edit | /catalogue/remove | /checkpoint | /witness) command=$command/$word ;;
		*/--) return ;;
		esac
	done
	case $command in
	"")
		options="-h --help --version"
		words="proxy wrap unwrap keygen login logout serve user token catalogue checkpoint witness"
		;;
	"/proxy")
		options="-h --help --name --actor --timeout --store --key --key-env --label --mask-env --no-mask --rotate-mib --url --header-env --ca-file --state --listen --token-env --allow-host --allow-origin --max-sessions --idle-timeout"
		;;
	"/wrap")
		options="-h --help --dry-run --check --portable --store --key --state"
		;;
	"/unwrap")
		options="-h --help --dry-run"
		;;
	"/keygen")
		options="-h --help --key --public --log --witness --url"
		;;
	"/login")
		options="-h --help --scope --client-id --client-secret-env --port --no-browser --ca-file --state"
		;;
	"/logout")
		options="-h --help --ca-file --state"
		;;
	"/serve")
		options="-h --help --listen --public-url --prompts --state --config --allow-network --ca-file --timeout --probe-every --calls-per-minute --writes-per-day --root --store --key --key-env --label --mask-env --no-mask --rotate-mib --witnesses"
		;;
	"/user")
		options="-h --help --state --admin --password-stdin --json"
		words="add list disable enable password"
		;;
	"/user/add")
		options="-h --help --state --admin --password-stdin --json"
		;;
	"/user/list")
		options="-h --help --state --admin --password-stdin --json"
		;;
	"/user/disable")
		options="-h --help --state --admin --password-stdin --json"
		;;
	"/user/enable")
		options="-h --help --state --admin --password-stdin --json"
		;;
	"/user/password")
		options="-h --help --state --admin --password-stdin --json"
		;;
	"/token")
		options="-h --help --state --user --days --json"
		words="create list revoke"
		;;
	"/token/create")
		options="-h --help --state --user --days --json"
		;;
	"/token/list")
		options="-h --help --state --user --days --json"
		;;
	"/token/revoke")
		options="-h --help --state --user --days --json"
		;;
	"/catalogue")
		options="-h --help --state --from --full --ca-file --category --limit --format --user --name --secret-env --oauth --url --title --description --credential --header"
		words="sync list search show install add edit remove"
		[ "$3" != --format ] || words="text json"
		[ "$3" != --credential ] || words="bearer header oauth2 unknown"
		;;
	"/catalogue/sync")
		options="-h --help --state --from --full --ca-file --category --limit --format --user --name --secret-env --oauth --url --title --description --credential --header"
		[ "$3" != --format ] || words="text json"
		[ "$3" != --credential ] || words="bearer header oauth2 unknown"
		;;
	"/catalogue/list")
		options="-h --help --state --from --full --ca-file --category --limit --format --user --name --secret-env --oauth --url --title --description --credential --header"
		[ "$3" != --format ] || words="text json"
		[ "$3" != --credential ] || words="bearer header oauth2 unknown"
		;;
	"/catalogue/search")
		options="-h --help --state --from --full --ca-file --category --limit --format --user --name --secret-env --oauth --url --title --description --credential --header"
		[ "$3" != --format ] || words="text json"
		[ "$3" != --credential ] || words="bearer header oauth2 unknown"
		;;
	"/catalogue/show")
		options="-h --help --state --from --full --ca-file --category --limit --format --user --name --secret-env --oauth --url --title --description --credential --header"
		[ "$3" != --format ] || words="text json"
		[ "$3" != --credential ] || words="bearer header oauth2 unknown"
		;;
	"/catalogue/install")
		options="-h --help --state --from --full --ca-file --category --limit --format --user --name --secret-env --oauth --url --title --description --credential --header"
		[ "$3" != --format ] || words="text json"
		[ "$3" != --credential ] || words="bearer header oauth2 unknown"
		;;
	"/catalogue/add")
		options="-h --help --state --from --full --ca-file --category --limit --format --user --name --secret-env --oauth --url --title --description --credential --header"
		[ "$3" != --format ] || words="text json"
		[ "$3" != --credential ] || words="bearer header oauth2 unknown"
		;;
	"/catalogue/edit")
		options="-h --help --state --from --full --ca-file --category --limit --format --user --name --secret-env --oauth --url --title --description --credential --header"
		[ "$3" != --format ] || words="text json"
		[ "$3" != --credential ] || words="bearer header oauth2 unknown"
		;;
	"/catalogue/remove")
		options="-h --help --state --from --full --ca-file --category --limit --format --user --name --secret-env --oauth --url --title --description --credential --header"
		[ "$3" != --format ] || words="text json"
		[ "$3" != --credential ] || words="bearer header oauth2 unknown"
		;;
	"/checkpoint")
		options="-h --help --witnesses --key --every --timeout --ca-file"
		;;
	"/witness")
		options="-h --help --name --key --logs --state --listen --watermark --checkpoints-per-minute --forks"
		;;
	esac
	[[ $current != -* ]] || words=$options
	mapfile -t COMPREPLY < <(compgen -W "$words" -- "$current")
}
complete -o default -F _ardyn_capture ardyn-capture
