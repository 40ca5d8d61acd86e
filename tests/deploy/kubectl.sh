#!/bin/bash
# kubectl, but for the two verbs that need a kubelet. Those go to the node's folder, $NODE.
set -eu
words=("$@")
while [[ $1 == --* ]]; do shift; done
case "$1 $2" in
  "exec --stdin") exec "$NODE/pods/$3/${4#--container=}/enter" "${@:6}" ;;
  exec*) exec "$NODE/pods/$2/${3#--container=}/enter" "${@:5}" </dev/null ;;
  "logs --follow")
    cd "$NODE/pods/$3/${4#--container=}"
    [[ $5 == --tail=-1 ]] || exit 0
    exec tail --lines=+1 --follow --sleep-interval=0.1 --pid="$(<pid)" log
    ;;
  *) exec "$REAL_KUBECTL" "${words[@]}" ;;
esac
