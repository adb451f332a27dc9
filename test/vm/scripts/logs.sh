#!/bin/sh
# Prints, in the guest, all that may explain a failure.
tail -v -n +1 /root/.local/share/slipway/logs/*.log
echo "==> the guest's journal <=="
journalctl --no-pager
tail -v -n 50 /var/log/pods/*/*/*.log
/opt/slipway/bin/nft list ruleset
for name in $(docker ps --all --format '{{.Names}}'); do
	echo "==> container $name <=="
	docker logs "$name"
	docker exec "$name" sh -c 'journalctl --no-pager; tail -v -n 50 /var/log/pods/*/*/*.log; /opt/slipway/bin/nft list ruleset'
done
