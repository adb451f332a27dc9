package infradriver

import _ "embed"

var (
	//go:embed scripts/await-earlier.sh
	awaitEarlierScript string
	//go:embed scripts/boot.sh
	bootScript string
	//go:embed scripts/freeze.sh
	freezeScript string
	//go:embed scripts/stop-command.sh
	stopCommandScript string
	//go:embed scripts/tagged.sh
	taggedScript string
	//go:embed scripts/take-over.sh
	takeOverScript string
	//go:embed scripts/unpack.sh
	unpackScript string
)
