package series

import _ "embed"

var (
	//go:embed scripts/await-earlier.sh
	awaitEarlierScript string
	//go:embed scripts/tagged.sh
	taggedScript string
	//go:embed scripts/take-over.sh
	takeOverScript string
)
