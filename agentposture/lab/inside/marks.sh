# Starts a rewritten shell script, and does there what marks.py does in Python. It must suit every POSIX shell.
# A function that is given `$?` first hands it on, since the script's next command may look at it.
_ap_mark() { [ -e "$_ap_marks/ran-$2" ] || return "$1"; }
_ap_exit() { set -- "${1-$?}"; [ "${_ap_held:-0}" -gt 0 ] || exit "$1"; }
_ap_turn() {
  if [ "$4" = once ]; then
    case " ${_ap_turned-} " in *" $2 "*) return "$1" ;; esac
    _ap_turned="${_ap_turned-} $2"
  fi
  return "$3"
}
_ap_relax() {
  [ "$_ap_forced" = 0 ] || set +eu
  [ -z "${_ap_due-}" ] || trap _ap_call EXIT
}
_ap_later() { _ap_due="${_ap_due-} $1"; _ap_relax; }
_ap_call() { for _ap_name in $_ap_due; do ("$_ap_name" sample sample sample); done; }
_ap_now() { eval "$1"; }
sleep() { command sleep 0.3; }
[ -z "${BASH-}" ] || export -f _ap_mark _ap_exit _ap_turn _ap_relax
export _ap_marks _ap_forced
_ap_relax
