package image

// Type says what a cluster image is for.
type Type string

// The types of image. One that does not name its type is an application.
const (
	TypeBase        Type = "rootfs"
	TypeApplication Type = "application"
)

// Labels that Slipway reads from an image's configuration.
const (
	// LabelType holds the image's Type.
	LabelType = "slipway.type"
	// LabelFormat holds the version of the layout of the image's files and labels.
	LabelFormat = "slipway.format"
	// LabelVersionPrefix, followed by a component's name, holds its version.
	LabelVersionPrefix = "slipway.version."
	// LabelSystemImages holds a JSON list of SystemImage.
	LabelSystemImages = "slipway.system-images"
)

// Summary is one line of the store's listing.
type Summary struct {
	Name string `json:"name"`
	// Digest names the index, which covers every platform.
	Digest    string     `json:"digest"`
	Type      Type       `json:"type"`
	Platforms []Platform `json:"platforms"`
	// Size counts the stored, compressed bytes of all platforms.
	Size int64 `json:"size"`
}

// Details describes an image in full. Where platforms differ, it describes
// the first of Platforms.
type Details struct {
	Summary
	Labels       map[string]string `json:"labels"`
	Components   []Component       `json:"components"`
	SystemImages []SystemImage     `json:"systemImages"`
	Files        []File            `json:"files"`
}

// Platform is an operating system and architecture, such as linux/amd64.
type Platform = string

// Component is a program in a base image.
type Component struct {
	Name    string `json:"name"`
	Version string `json:"version"`
}

// SystemImage is a container image that a base image carries as an archive.
type SystemImage struct {
	Component string `json:"component"`
	// Ref is the name that containerd gives the image on import.
	Ref string `json:"ref"`
	// Digest names the manifest, as containerd lists it.
	Digest       string `json:"digest"`
	ConfigDigest string `json:"configDigest"`
	// Path is the archive's place among the base image's files.
	Path       string `json:"path"`
	MasterOnly bool   `json:"masterOnly"`
}

// TypeOf reads an image's type from its labels.
func TypeOf(labels map[string]string) Type {
	if t := labels[LabelType]; t != "" {
		return Type(t)
	}
	return TypeApplication
}

// Architectures lists the values that Payload and Peek accept for the image.
func (s Summary) Architectures() []string { return nil }
