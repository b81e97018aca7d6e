#compdef ardyn-capture
# Generated from --help by `make completions`. Do not edit.
local command= word
for word in "${(@)words[2,CURRENT-1]}"; do
	case $command/$word in
	/proxy | /wrap | /unwrap | /keygen | /login | /logout | /serve | /user | /user/add | /user/list | /user/disable | /user/enable | /user/password | /token | /token/create | /token/list | /token/revoke | /catalogue | /catalogue/sync | /catalogue/list | /catalogue/search | /catalogue/show | /catalogue/install | /catalogue/add | /catalogue/edit | /catalogue/remove | /checkpoint | /witness) command=$command/$word ;;
	esac
done
case $command in
"")
	_arguments -S \
		'*-h[Show this help]' \
		'*--help[Show this help]' \
		'*--version[Show the version]' \
		'*:command:(proxy wrap unwrap keygen login logout serve user token catalogue checkpoint witness)'
	;;
"/proxy")
	_arguments -S \
		'*-h[Show this help]' \
		'*--help[Show this help]' \
		'*--name[Server name in receipts]:SERVER: ' \
		'*--actor[Record calls as made for declared]:NAME: ' \
		'*--timeout[Timeout for a call]:SECONDS: ' \
		'*--store[Log directory]:DIR:_files' \
		'*--key[Signing key in PKCS#8 PEM, outside the store]:FILE:_files' \
		'*--key-env[Read the signing key, as base64-encoded PEM, from the environment variable VAR]:VAR: ' \
		'*--label[Add a signed label, such as a commit ID, to each log]:KEY=VALUE: ' \
		'*--mask-env[Also mask the value of the environment variable VAR in the log]:VAR: ' \
		'*--no-mask[Disable secret detection]' \
		'*--rotate-mib[Rotate the log at N MiB]:N: ' \
		'*--url[Streamable HTTP endpoint of the server]:URL: ' \
		'*--header-env[Send HEADER, with the environment variable VAR as its whole value]:HEADER=VAR: ' \
		'*--ca-file[Trust the CA certificates in FILE instead of the system’s]:FILE:_files' \
		'*--state[State directory, with the gateway’s data and the sign-ins of login]:DIR:_files' \
		'*--listen[Serve /mcp at this address instead of using stdio, and print the address to standard error]:HOST: ' \
		'*--token-env[Require the bearer token in the environment variable VAR, of at least 16 characters]:VAR: ' \
		'*--allow-host[Add NAME to the allowlist for the Host header]:NAME: ' \
		'*--allow-origin[Add ORIGIN to the allowlist for the Origin header of web pages]:ORIGIN: ' \
		'*--max-sessions[Maximum number of server processes, one per session]:N: ' \
		'*--idle-timeout[Stop a server process that has had no client for this long]:SECONDS: ' \
		'*:file:_files'
	;;
"/wrap")
	_arguments -S \
		'*-h[Show this help]' \
		'*--help[Show this help]' \
		'*--dry-run[Print each entry before and after the change, and write nothing]' \
		'*--check[Write nothing, and exit with code 1 if a server is not wrapped or its proxy would not start on this machine, for example because the key file is missing]' \
		'*--portable[Write the program as ardyn-capture, and only the paths given as options, so that the file can be committed]' \
		'*--store[Log directory]:DIR:_files' \
		'*--key[Signing key, which must exist]:FILE:_files' \
		'*--state[State directory, with the sign-ins of login]:DIR:_files' \
		'*:file:_files'
	;;
"/unwrap")
	_arguments -S \
		'*-h[Show this help]' \
		'*--help[Show this help]' \
		'*--dry-run[Print each entry before and after the change, and write nothing]' \
		'*:file:_files'
	;;
"/keygen")
	_arguments -S \
		'*-h[Show this help]' \
		'*--help[Show this help]' \
		'*--key[Private key file]:FILE:_files' \
		'*--public[Print the public key of the existing key file, and create nothing]' \
		'*--log[Print the log line of a witness policy for ORIGIN, instead of a JWK]:ORIGIN: ' \
		'*--witness[Print the witness line of a witness policy for NAME, instead of a JWK]:NAME: ' \
		'*--url[Add the witness’s URL to the witness line]:URL: ' \
		'*:file:_files'
	;;
"/login")
	_arguments -S \
		'*-h[Show this help]' \
		'*--help[Show this help]' \
		'*--scope[Space-separated OAuth scopes to request]:SCOPES: ' \
		'*--client-id[Use this preregistered OAuth client instead of dynamic client registration]:ID: ' \
		'*--client-secret-env[Read the secret of --client-id from the environment variable VAR]:VAR: ' \
		'*--port[Port of the redirect URI http]:N: ' \
		'*--no-browser[Print the authorization URL without opening a browser]' \
		'*--ca-file[Trust the CA certificates in FILE instead of the system’s]:FILE:_files' \
		'*--state[State directory, with the gateway’s data and the sign-ins of login]:DIR:_files' \
		'*:file:_files'
	;;
"/logout")
	_arguments -S \
		'*-h[Show this help]' \
		'*--help[Show this help]' \
		'*--ca-file[Trust the CA certificates in FILE instead of the system’s]:FILE:_files' \
		'*--state[State directory, with the gateway’s data and the sign-ins of login]:DIR:_files' \
		'*:file:_files'
	;;
"/serve")
	_arguments -S \
		'*-h[Show this help]' \
		'*--help[Show this help]' \
		'*--listen[Listen address]:HOST: ' \
		'*--public-url[HTTPS origin of the TLS reverse proxy in front of the gateway]:URL: ' \
		'*--prompts[Serve each Markdown file in DIR as an MCP prompt]:DIR:_files' \
		'*--state[State directory, with users, connections and encrypted credentials]:DIR:_files' \
		'*--config[Load the servers of an MCP client’s configuration file]:FILE:_files' \
		'*--allow-network[Add a private, loopback or link-local network to the allowlist for servers, OAuth issuers and registries]:CIDR: ' \
		'*--ca-file[Trust the CA certificates in FILE instead of the system’s]:FILE:_files' \
		'*--timeout[Timeout for a server’s handshake, for its tool listing and for a call]:SECONDS: ' \
		'*--probe-every[Interval between the health checks of each server]:SECONDS: ' \
		'*--calls-per-minute[Rate limit on calls, per user]:N: ' \
		'*--writes-per-day[Quota on calls of tools enabled as write, per user and UTC day]:N: ' \
		'*--root[Report DIR as a root to servers that request roots]:DIR:_files' \
		'*--store[Log directory]:DIR:_files' \
		'*--key[Signing key in PKCS#8 PEM, outside the store]:FILE:_files' \
		'*--key-env[Read the signing key, as base64-encoded PEM, from the environment variable VAR]:VAR: ' \
		'*--label[Add a signed label, such as a commit ID, to each log]:KEY=VALUE: ' \
		'*--mask-env[Also mask the value of the environment variable VAR in the log]:VAR: ' \
		'*--no-mask[Disable secret detection]' \
		'*--rotate-mib[Rotate the log at N MiB]:N: ' \
		'*--witnesses[Have the witnesses of the policy file POLICY cosign a checkpoint of the store every minute and at shutdown]:POLICY: ' \
		'*:file:_files'
	;;
"/user")
	_arguments -S \
		'*-h[Show this help]' \
		'*--help[Show this help]' \
		'*--state[State directory, with the gateway’s data and the sign-ins of login]:DIR:_files' \
		'*--admin[Make the user an admin, who can manage every connection, see every receipt, revoke any token and edit the catalogue]' \
		'*--password-stdin[Read the password from the first line of standard input instead of prompting twice]' \
		'*--json[Print a JSON array instead of a table]' \
		'*:command:(add list disable enable password)'
	;;
"/user/add")
	_arguments -S \
		'*-h[Show this help]' \
		'*--help[Show this help]' \
		'*--state[State directory, with the gateway’s data and the sign-ins of login]:DIR:_files' \
		'*--admin[Make the user an admin, who can manage every connection, see every receipt, revoke any token and edit the catalogue]' \
		'*--password-stdin[Read the password from the first line of standard input instead of prompting twice]' \
		'*--json[Print a JSON array instead of a table]' \
		'*:file:_files'
	;;
"/user/list")
	_arguments -S \
		'*-h[Show this help]' \
		'*--help[Show this help]' \
		'*--state[State directory, with the gateway’s data and the sign-ins of login]:DIR:_files' \
		'*--admin[Make the user an admin, who can manage every connection, see every receipt, revoke any token and edit the catalogue]' \
		'*--password-stdin[Read the password from the first line of standard input instead of prompting twice]' \
		'*--json[Print a JSON array instead of a table]' \
		'*:file:_files'
	;;
"/user/disable")
	_arguments -S \
		'*-h[Show this help]' \
		'*--help[Show this help]' \
		'*--state[State directory, with the gateway’s data and the sign-ins of login]:DIR:_files' \
		'*--admin[Make the user an admin, who can manage every connection, see every receipt, revoke any token and edit the catalogue]' \
		'*--password-stdin[Read the password from the first line of standard input instead of prompting twice]' \
		'*--json[Print a JSON array instead of a table]' \
		'*:file:_files'
	;;
"/user/enable")
	_arguments -S \
		'*-h[Show this help]' \
		'*--help[Show this help]' \
		'*--state[State directory, with the gateway’s data and the sign-ins of login]:DIR:_files' \
		'*--admin[Make the user an admin, who can manage every connection, see every receipt, revoke any token and edit the catalogue]' \
		'*--password-stdin[Read the password from the first line of standard input instead of prompting twice]' \
		'*--json[Print a JSON array instead of a table]' \
		'*:file:_files'
	;;
"/user/password")
	_arguments -S \
		'*-h[Show this help]' \
		'*--help[Show this help]' \
		'*--state[State directory, with the gateway’s data and the sign-ins of login]:DIR:_files' \
		'*--admin[Make the user an admin, who can manage every connection, see every receipt, revoke any token and edit the catalogue]' \
		'*--password-stdin[Read the password from the first line of standard input instead of prompting twice]' \
		'*--json[Print a JSON array instead of a table]' \
		'*:file:_files'
	;;
"/token")
	_arguments -S \
		'*-h[Show this help]' \
		'*--help[Show this help]' \
		'*--state[State directory, with the gateway’s data and the sign-ins of login]:DIR:_files' \
		'*--user[Owner of the token to create, or of the tokens to list]:NAME: ' \
		'*--days[Lifetime of the token in days]:N: ' \
		'*--json[Print a JSON array instead of a table]' \
		'*:command:(create list revoke)'
	;;
"/token/create")
	_arguments -S \
		'*-h[Show this help]' \
		'*--help[Show this help]' \
		'*--state[State directory, with the gateway’s data and the sign-ins of login]:DIR:_files' \
		'*--user[Owner of the token to create, or of the tokens to list]:NAME: ' \
		'*--days[Lifetime of the token in days]:N: ' \
		'*--json[Print a JSON array instead of a table]' \
		'*:file:_files'
	;;
"/token/list")
	_arguments -S \
		'*-h[Show this help]' \
		'*--help[Show this help]' \
		'*--state[State directory, with the gateway’s data and the sign-ins of login]:DIR:_files' \
		'*--user[Owner of the token to create, or of the tokens to list]:NAME: ' \
		'*--days[Lifetime of the token in days]:N: ' \
		'*--json[Print a JSON array instead of a table]' \
		'*:file:_files'
	;;
"/token/revoke")
	_arguments -S \
		'*-h[Show this help]' \
		'*--help[Show this help]' \
		'*--state[State directory, with the gateway’s data and the sign-ins of login]:DIR:_files' \
		'*--user[Owner of the token to create, or of the tokens to list]:NAME: ' \
		'*--days[Lifetime of the token in days]:N: ' \
		'*--json[Print a JSON array instead of a table]' \
		'*:file:_files'
	;;
"/catalogue")
	_arguments -S \
		'*-h[Show this help]' \
		'*--help[Show this help]' \
		'*--state[State directory, with the gateway’s data and the sign-ins of login]:DIR:_files' \
		'*--from[URL of a registry, or a file of saved registry pages]:URL|FILE:_files' \
		'*--full[Download all entries, not only the changes]' \
		'*--ca-file[Trust the CA certificates in FILE instead of the system’s]:FILE:_files' \
		'*--category[Category to filter by, or to set]:CATEGORY: ' \
		'*--limit[Show at most N entries]:N: ' \
		'*--format[Output format]:FORMAT:(text json)' \
		'*--user[User who manages the connection]:NAME: ' \
		'*--name[Name of the connection]:NAME: ' \
		'*--secret-env[Read the token or header value from the environment variable VAR]:VAR: ' \
		'*--oauth[Have each user sign in with OAuth instead of sharing a secret]' \
		'*--url[Endpoint of the server, which add requires]:URL: ' \
		'*--title[Title of the entry]:TEXT: ' \
		'*--description[Description of the entry]:TEXT: ' \
		'*--credential[Credential type of the server]:TYPE:(bearer header oauth2 unknown)' \
		'*--header[HTTP header that carries the credential]:NAME: ' \
		'*:command:(sync list search show install add edit remove)'
	;;
"/catalogue/sync")
	_arguments -S \
		'*-h[Show this help]' \
		'*--help[Show this help]' \
		'*--state[State directory, with the gateway’s data and the sign-ins of login]:DIR:_files' \
		'*--from[URL of a registry, or a file of saved registry pages]:URL|FILE:_files' \
		'*--full[Download all entries, not only the changes]' \
		'*--ca-file[Trust the CA certificates in FILE instead of the system’s]:FILE:_files' \
		'*--category[Category to filter by, or to set]:CATEGORY: ' \
		'*--limit[Show at most N entries]:N: ' \
		'*--format[Output format]:FORMAT:(text json)' \
		'*--user[User who manages the connection]:NAME: ' \
		'*--name[Name of the connection]:NAME: ' \
		'*--secret-env[Read the token or header value from the environment variable VAR]:VAR: ' \
		'*--oauth[Have each user sign in with OAuth instead of sharing a secret]' \
		'*--url[Endpoint of the server, which add requires]:URL: ' \
		'*--title[Title of the entry]:TEXT: ' \
		'*--description[Description of the entry]:TEXT: ' \
		'*--credential[Credential type of the server]:TYPE:(bearer header oauth2 unknown)' \
		'*--header[HTTP header that carries the credential]:NAME: ' \
		'*:file:_files'
	;;
"/catalogue/list")
	_arguments -S \
		'*-h[Show this help]' \
		'*--help[Show this help]' \
		'*--state[State directory, with the gateway’s data and the sign-ins of login]:DIR:_files' \
		'*--from[URL of a registry, or a file of saved registry pages]:URL|FILE:_files' \
		'*--full[Download all entries, not only the changes]' \
		'*--ca-file[Trust the CA certificates in FILE instead of the system’s]:FILE:_files' \
		'*--category[Category to filter by, or to set]:CATEGORY: ' \
		'*--limit[Show at most N entries]:N: ' \
		'*--format[Output format]:FORMAT:(text json)' \
		'*--user[User who manages the connection]:NAME: ' \
		'*--name[Name of the connection]:NAME: ' \
		'*--secret-env[Read the token or header value from the environment variable VAR]:VAR: ' \
		'*--oauth[Have each user sign in with OAuth instead of sharing a secret]' \
		'*--url[Endpoint of the server, which add requires]:URL: ' \
		'*--title[Title of the entry]:TEXT: ' \
		'*--description[Description of the entry]:TEXT: ' \
		'*--credential[Credential type of the server]:TYPE:(bearer header oauth2 unknown)' \
		'*--header[HTTP header that carries the credential]:NAME: ' \
		'*:file:_files'
	;;
"/catalogue/search")
	_arguments -S \
		'*-h[Show this help]' \
		'*--help[Show this help]' \
		'*--state[State directory, with the gateway’s data and the sign-ins of login]:DIR:_files' \
		'*--from[URL of a registry, or a file of saved registry pages]:URL|FILE:_files' \
		'*--full[Download all entries, not only the changes]' \
		'*--ca-file[Trust the CA certificates in FILE instead of the system’s]:FILE:_files' \
		'*--category[Category to filter by, or to set]:CATEGORY: ' \
		'*--limit[Show at most N entries]:N: ' \
		'*--format[Output format]:FORMAT:(text json)' \
		'*--user[User who manages the connection]:NAME: ' \
		'*--name[Name of the connection]:NAME: ' \
		'*--secret-env[Read the token or header value from the environment variable VAR]:VAR: ' \
		'*--oauth[Have each user sign in with OAuth instead of sharing a secret]' \
		'*--url[Endpoint of the server, which add requires]:URL: ' \
		'*--title[Title of the entry]:TEXT: ' \
		'*--description[Description of the entry]:TEXT: ' \
		'*--credential[Credential type of the server]:TYPE:(bearer header oauth2 unknown)' \
		'*--header[HTTP header that carries the credential]:NAME: ' \
		'*:file:_files'
	;;
"/catalogue/show")
	_arguments -S \
		'*-h[Show this help]' \
		'*--help[Show this help]' \
		'*--state[State directory, with the gateway’s data and the sign-ins of login]:DIR:_files' \
		'*--from[URL of a registry, or a file of saved registry pages]:URL|FILE:_files' \
		'*--full[Download all entries, not only the changes]' \
		'*--ca-file[Trust the CA certificates in FILE instead of the system’s]:FILE:_files' \
		'*--category[Category to filter by, or to set]:CATEGORY: ' \
		'*--limit[Show at most N entries]:N: ' \
		'*--format[Output format]:FORMAT:(text json)' \
		'*--user[User who manages the connection]:NAME: ' \
		'*--name[Name of the connection]:NAME: ' \
		'*--secret-env[Read the token or header value from the environment variable VAR]:VAR: ' \
		'*--oauth[Have each user sign in with OAuth instead of sharing a secret]' \
		'*--url[Endpoint of the server, which add requires]:URL: ' \
		'*--title[Title of the entry]:TEXT: ' \
		'*--description[Description of the entry]:TEXT: ' \
		'*--credential[Credential type of the server]:TYPE:(bearer header oauth2 unknown)' \
		'*--header[HTTP header that carries the credential]:NAME: ' \
		'*:file:_files'
	;;
"/catalogue/install")
	_arguments -S \
		'*-h[Show this help]' \
		'*--help[Show this help]' \
		'*--state[State directory, with the gateway’s data and the sign-ins of login]:DIR:_files' \
		'*--from[URL of a registry, or a file of saved registry pages]:URL|FILE:_files' \
		'*--full[Download all entries, not only the changes]' \
		'*--ca-file[Trust the CA certificates in FILE instead of the system’s]:FILE:_files' \
		'*--category[Category to filter by, or to set]:CATEGORY: ' \
		'*--limit[Show at most N entries]:N: ' \
		'*--format[Output format]:FORMAT:(text json)' \
		'*--user[User who manages the connection]:NAME: ' \
		'*--name[Name of the connection]:NAME: ' \
		'*--secret-env[Read the token or header value from the environment variable VAR]:VAR: ' \
		'*--oauth[Have each user sign in with OAuth instead of sharing a secret]' \
		'*--url[Endpoint of the server, which add requires]:URL: ' \
		'*--title[Title of the entry]:TEXT: ' \
		'*--description[Description of the entry]:TEXT: ' \
		'*--credential[Credential type of the server]:TYPE:(bearer header oauth2 unknown)' \
		'*--header[HTTP header that carries the credential]:NAME: ' \
		'*:file:_files'
	;;
"/catalogue/add")
	_arguments -S \
		'*-h[Show this help]' \
		'*--help[Show this help]' \
		'*--state[State directory, with the gateway’s data and the sign-ins of login]:DIR:_files' \
		'*--from[URL of a registry, or a file of saved registry pages]:URL|FILE:_files' \
		'*--full[Download all entries, not only the changes]' \
		'*--ca-file[Trust the CA certificates in FILE instead of the system’s]:FILE:_files' \
		'*--category[Category to filter by, or to set]:CATEGORY: ' \
		'*--limit[Show at most N entries]:N: ' \
		'*--format[Output format]:FORMAT:(text json)' \
		'*--user[User who manages the connection]:NAME: ' \
		'*--name[Name of the connection]:NAME: ' \
		'*--secret-env[Read the token or header value from the environment variable VAR]:VAR: ' \
		'*--oauth[Have each user sign in with OAuth instead of sharing a secret]' \
		'*--url[Endpoint of the server, which add requires]:URL: ' \
		'*--title[Title of the entry]:TEXT: ' \
		'*--description[Description of the entry]:TEXT: ' \
		'*--credential[Credential type of the server]:TYPE:(bearer header oauth2 unknown)' \
		'*--header[HTTP header that carries the credential]:NAME: ' \
		'*:file:_files'
	;;
"/catalogue/edit")
	_arguments -S \
		'*-h[Show this help]' \
		'*--help[Show this help]' \
		'*--state[State directory, with the gateway’s data and the sign-ins of login]:DIR:_files' \
		'*--from[URL of a registry, or a file of saved registry pages]:URL|FILE:_files' \
		'*--full[Download all entries, not only the changes]' \
		'*--ca-file[Trust the CA certificates in FILE instead of the system’s]:FILE:_files' \
		'*--category[Category to filter by, or to set]:CATEGORY: ' \
		'*--limit[Show at most N entries]:N: ' \
		'*--format[Output format]:FORMAT:(text json)' \
		'*--user[User who manages the connection]:NAME: ' \
		'*--name[Name of the connection]:NAME: ' \
		'*--secret-env[Read the token or header value from the environment variable VAR]:VAR: ' \
		'*--oauth[Have each user sign in with OAuth instead of sharing a secret]' \
		'*--url[Endpoint of the server, which add requires]:URL: ' \
		'*--title[Title of the entry]:TEXT: ' \
		'*--description[Description of the entry]:TEXT: ' \
		'*--credential[Credential type of the server]:TYPE:(bearer header oauth2 unknown)' \
		'*--header[HTTP header that carries the credential]:NAME: ' \
		'*:file:_files'
	;;
"/catalogue/remove")
	_arguments -S \
		'*-h[Show this help]' \
		'*--help[Show this help]' \
		'*--state[State directory, with the gateway’s data and the sign-ins of login]:DIR:_files' \
		'*--from[URL of a registry, or a file of saved registry pages]:URL|FILE:_files' \
		'*--full[Download all entries, not only the changes]' \
		'*--ca-file[Trust the CA certificates in FILE instead of the system’s]:FILE:_files' \
		'*--category[Category to filter by, or to set]:CATEGORY: ' \
		'*--limit[Show at most N entries]:N: ' \
		'*--format[Output format]:FORMAT:(text json)' \
		'*--user[User who manages the connection]:NAME: ' \
		'*--name[Name of the connection]:NAME: ' \
		'*--secret-env[Read the token or header value from the environment variable VAR]:VAR: ' \
		'*--oauth[Have each user sign in with OAuth instead of sharing a secret]' \
		'*--url[Endpoint of the server, which add requires]:URL: ' \
		'*--title[Title of the entry]:TEXT: ' \
		'*--description[Description of the entry]:TEXT: ' \
		'*--credential[Credential type of the server]:TYPE:(bearer header oauth2 unknown)' \
		'*--header[HTTP header that carries the credential]:NAME: ' \
		'*:file:_files'
	;;
"/checkpoint")
	_arguments -S \
		'*-h[Show this help]' \
		'*--help[Show this help]' \
		'*--witnesses[Witness policy file]:POLICY: ' \
		'*--key[Key that signs the checkpoints, in PKCS#8 PEM]:FILE:_files' \
		'*--every[Repeat at this interval, such as 1m, until SIGINT or SIGTERM, and then once more]:DURATION: ' \
		'*--timeout[Timeout for each request to a witness]:SECONDS: ' \
		'*--ca-file[Trust the CA certificates in FILE instead of the system’s]:FILE:_files' \
		'*:file:_files'
	;;
"/witness")
	_arguments -S \
		'*-h[Show this help]' \
		'*--help[Show this help]' \
		'*--name[Name of the witness’s key in cosignatures, such as witness.example.com/w1]:NAME: ' \
		'*--key[Private key file of the witness, from keygen --witness]:FILE:_files' \
		'*--logs[Witness policy whose log lines are the logs to cosign]:FILE:_files' \
		'*--state[State directory, with the cosigned checkpoints and the evidence of forks]:DIR:_files' \
		'*--listen[Listen address]:HOST: ' \
		'*--watermark[Writable file that detects a lost or restored state directory]:FILE:_files' \
		'*--checkpoints-per-minute[Rate limit on new checkpoints, per log]:N: ' \
		'*--forks[Print the stored evidence of forks as JSON lines, and exit with 1 if a fork is proven]' \
		'*:file:_files'
	;;
esac
