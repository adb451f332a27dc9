#!/bin/bash
# Joins stdin and stdout to this master's etcd. So no port need be published or forwarded, and the
# Kubernetes API need not be up.
exec 3<>/dev/tcp/127.0.0.1/2379 || exit
cat <&3 &
reader=$!
cat <&0 >&3 &
writer=$!
wait -n
kill "$reader" "$writer" 2>/dev/null
exit 0
