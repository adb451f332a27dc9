// Package archive writes images as one file, an OCI layout in a tar archive, and reads such
// files and those of `docker save`. No path in an archive is ever used on disk.
package archive

import v1 "github.com/google/go-containerregistry/pkg/v1"

// The versions of the archives that Write makes.
const (
	wholeFormat = 1
	// updateFormat may lack layers.
	updateFormat = 2
)

const (
	formatFile = "slipway-archive.json"
	layoutFile = "oci-layout"
	indexFile  = "index.json"
	// dockerFile lists the images of `docker save`.
	dockerFile = "manifest.json"
	blobsDir   = "blobs/sha256/"

	bufferSize = 256 << 10
)

type formatRecord struct {
	Format int `json:"format"`
	// Index is the digest of the index file, the one thing that no other digest covers.
	Index string `json:"index"`
	// Needs are the images whose layers an update leaves out.
	Needs []sentImage `json:"needs,omitempty"`
	// Beside are the others that its receiver has, for the next update to build on.
	Beside []sentImage `json:"beside,omitempty"`
}

func blobPath(digest v1.Hash) string { return blobsDir + digest.Hex }
