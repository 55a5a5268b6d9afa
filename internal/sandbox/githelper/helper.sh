#!/usr/bin/env bash
# git runs this in place of its signing programs and credential helpers. The
# keys are outside the sandbox, so it passes the request to remit.

# ask sends the arguments and standard input. It returns remit's status, and
# leaves the program's standard output to be read from descriptor 3.
ask() {
	local status errors
	exec 3<>/dev/tcp/@HOST@/@PORT@ || exit
	{ printf '%s\0' "$1" "$2"; cat; printf '\0'; } >&3
	IFS= read -r -d '' status <&3 && IFS= read -r -d '' errors <&3 || exit
	printf %s "$errors" >&2
	return "$status"
}

# Anything but signing with one of the user's keys is the real program's work.
case ${0##*/} in
credential)
	[ "$1" != get ] || ask credential ''
	exit 0
	;;
default-key)
	ask default-key '' </dev/null && exec cat <&3
	exit 1
	;;
ssh-keygen)
	if [ "$1 $2 $3 $4 $5" = '-Y sign -n git -f' ]; then
		key=$6 buffer=${!#}
		# git puts a key that is spelled out into a file.
		[[ $key != */.git_signing_key_tmp* ]] || key=key::$(<"$key")
		ask ssh "$key" <"$buffer"
		case $? in 0) exec cat <&3 >"$buffer.sig" ;; 1) exit 1 ;; esac
	fi
	;;
*)
	if [ "$1 $2" = '--status-fd=2 -bsau' ]; then
		IFS= read -r -d '' payload
		ask "${0##*/}" "$3" < <(printf %s "$payload")
		case $? in 0) exec cat <&3 ;; 1) exit 1 ;; esac
		exec < <(printf %s "$payload")
	fi
	;;
esac
exec "${0##*/}" "$@" 3<&-
