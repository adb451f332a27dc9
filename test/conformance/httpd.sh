#!/bin/sh
# Stands in for Apache and nginx. As a container's first process, busybox's server would ignore SIGTERM.
trap 'exit 0' TERM
httpd -f -p 80 -h /usr/local/apache2/htdocs &
wait $!
