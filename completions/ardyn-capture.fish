# Made from --help by `make completions`. Do not edit.
function __ardyn_capture_in
    set -l path ''
    for word in (commandline -opc)[2..]
        contains -- "$path/$word" /keygen; and set path "$path/$word"
    end
    test "$path" = "$argv[1]"
end
complete -c ardyn-capture -n '__ardyn_capture_in ' -f -a keygen -d 'make a signing key and print its public half'
complete -c ardyn-capture -n '__ardyn_capture_in ' -s h -l help -d 'show this help'
complete -c ardyn-capture -n '__ardyn_capture_in ' -l version -d 'show the version'
complete -c ardyn-capture -n '__ardyn_capture_in /keygen' -l key -r -d 'where the key goes'
complete -c ardyn-capture -n '__ardyn_capture_in /keygen' -l public -d 'make nothing'
complete -c ardyn-capture -n '__ardyn_capture_in /keygen' -s h -l help -d 'show this help'
