#!/bin/sh
# Removes each folder "$@" of the registry's storage, which holds one blob or one link.
set -eu
for folder; do
	rm -f "$folder/data" "$folder/.data.slipway-new" "$folder/link" "$folder/.link.slipway-new"
	# A tag is listed for as long as its folder is there.
	rmdir "$folder" "${folder%/*}" 2>/dev/null || true
done
