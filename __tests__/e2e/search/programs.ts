// Two scripts that live in $WORLD, outside the root, and are steered by files there.

/** What every provisioner runs: `deploy SERVICE STEP`. The history is all that a service has. */
export const DEPLOY = `#!/bin/sh
result=ok
[ -e "$WORLD/broken-$1-$2" ] && result=failed
[ -z "$CERT_FILE" ] || CERT=$(cat "$CERT_FILE") || result=failed
[ -z "$KEY_FILE" ] || KEY=$(cat "$KEY_FILE") || result=failed
encode() { [ -z "$1" ] || printf %s "$1" | base64 -w0; }
echo "$(date +%s%3N),$1,$2,$result,$RELEASE,$(encode "$CERT"),$(encode "$KEY")" >> "$WORLD/history"
[ $result = ok ]
`

/** The real tool, behind a log of its calls and the fault in $WORLD/tool-fault. */
export const wrapperOf = (binary) => `#!/bin/sh
for last; do :; done
plan=
case $1 in show | apply) [ -f "$last" ] && plan=$(cksum < "$last") ;; esac
echo "$1,$$,$plan" >> "$WORLD/calls"
if [ -e "$WORLD/tool-fault" ]; then
  read -r call nth action < "$WORLD/tool-fault"
  if [ "$1" = "$call" ] && [ "$(grep -c "^$call," "$WORLD/calls")" = "$nth" ]; then
    : > "$WORLD/fired"
    read -r certgate < "$WORLD/pid"
    case $action in
      fail) echo 'Error: the backend did not answer' >&2; exit 1 ;;
      term-before) kill -TERM "$certgate" ;;
      term-after) trap : INT; "${binary}" "$@"; status=$?; kill -TERM "$certgate"; exit $status ;;
      # With nobody reading, the orphan would die of its first line of output.
      kill) exec > /dev/null 2>&1; kill -KILL "$certgate" ;;
    esac
  fi
fi
exec "${binary}" "$@"
`
