# Generated from --help by `make completions`. Do not edit.
function __ardyn_verify_in
    set -l path ''
    for word in (commandline -opc)[2..]
        contains -- "$path/$word" /; and set path "$path/$word"
    end
    test "$path" = "$argv[1]"
end
complete -c ardyn-verify -n '__ardyn_verify_in ' -s h -l help -d 'Show this help'
complete -c ardyn-verify -n '__ardyn_verify_in ' -l version -d 'Show the version'
complete -c ardyn-verify -n '__ardyn_verify_in ' -l trust -r -d 'Trust the Ed25519 public keys in FILE instead of those in ~/.config/ardyn/trust.json'
complete -c ardyn-verify -n '__ardyn_verify_in ' -l heads -r -d 'Detect truncated or deleted logs'
complete -c ardyn-verify -n '__ardyn_verify_in ' -l witnesses -r -d 'Detect what the key’s holder deleted, rewrote or back-dated'
complete -c ardyn-verify -n '__ardyn_verify_in ' -l max-delay -x -d 'With --witnesses, the longest accepted time from an entry’s date to its witness time, such as 10m'
complete -c ardyn-verify -n '__ardyn_verify_in ' -l allow -x -a 'partial unknown withheld open-log interrupted-log missing-log excerpt timing unwitnessed' -d 'Accept authentic evidence that has gaps of these classes'
complete -c ardyn-verify -n '__ardyn_verify_in ' -l min-receipts -x -d 'Fail if there are fewer than N distinct receipts'
complete -c ardyn-verify -n '__ardyn_verify_in ' -l every-signature -d 'Verify the signature of every entry'
complete -c ardyn-verify -n '__ardyn_verify_in ' -l jobs -x -d 'Use N threads'
complete -c ardyn-verify -n '__ardyn_verify_in ' -l since -x -d 'With --witnesses, the start of the period that must be complete'
complete -c ardyn-verify -n '__ardyn_verify_in ' -l until -x -d 'With --witnesses, the end of that period, exclusive'
complete -c ardyn-verify -n '__ardyn_verify_in ' -l now -x -d 'With --witnesses, use TIME as the current time, to reproduce an earlier run'
complete -c ardyn-verify -n '__ardyn_verify_in ' -l format -x -a 'text json jsonl junit sarif markdown github' -d 'Format of the report on standard output'
complete -c ardyn-verify -n '__ardyn_verify_in ' -l output -r -d 'Also write a report in FORMAT to FILE, whatever the result'
