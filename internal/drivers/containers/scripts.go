package containers

import _ "embed"

var (
	//go:embed scripts/boot.sh
	bootScript string
	//go:embed scripts/end-pods.sh
	endPodsScript string
	//go:embed scripts/order-shutdown.sh
	orderShutdownScript string
	//go:embed scripts/freeze.sh
	freezeScript string
	//go:embed scripts/stop-command.sh
	stopCommandScript string
	//go:embed scripts/unpack.sh
	unpackScript string
)
