#!/bin/sh
# Prints the state of the registry and all that its storage holds, and changes nothing.
set -eu
dir=/var/lib/slipway/registry
storage=$dir/docker/registry/v2
unit=slipway-registry.service

for file in $dir/config.yml $dir/tls.crt $dir/tls.key $dir/ca.crt; do
	[ ! -f "$file" ] || echo "setting $(base64 -w0 <"$file") $file"
done

# start-registry leaves this mark once the server has answered.
current=yes
for file in $dir/config.yml $dir/tls.crt $dir/tls.key /etc/systemd/system/$unit /opt/slipway/bin/registry; do
	grep -qsxF "$(stat -c '%n %i %s %Y' "$file" 2>&1)" $dir/started || current=
done
if [ -n "$current" ] && systemctl is-active --quiet $unit && systemctl is-enabled --quiet $unit; then
	echo current
fi

[ ! -d $storage/blobs ] || find $storage/blobs -type f -exec stat -c 'blob %s %n' {} +
if [ -d $storage/repositories ]; then
	find $storage/repositories -type f -name link -exec grep -H '' {} + | sed 's/^/link /'
	find $storage/repositories -path '*/_manifests/revisions/sha256/*' -prune | sed 's|.*/||' | sort -u | while read -r hex; do
		file=$storage/blobs/sha256/${hex%"${hex#??}"}/$hex/data
		[ ! -f "$file" ] || echo "manifest $(base64 -w0 <"$file") $file"
	done
fi
echo end
