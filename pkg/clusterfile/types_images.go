package clusterfile

import "io/fs"

// The types that concern cluster images. As in types.go, the comments are also the schema's.

// Secret is a variable whose value stays out of the Clusterfile, the record and the logs.
type Secret struct {
	// Name is the variable that commands, hooks and templates see. It must not also be in an env, nor
	// start with SLIPWAY_.
	Name string `yaml:"name" form:"required"`
	// FromEnv names the environment variable that holds the value. Default: the one called name.
	FromEnv string `yaml:"fromEnv"`
	// FromFile is the path of a file that holds the value, relative to the Clusterfile. Give at most
	// one of fromEnv and fromFile.
	FromFile string `yaml:"fromFile"`
}

// File is a file or folder to copy to nodes.
type File struct {
	// From is the path of the file or folder. It may start with ~/ or be relative to the Clusterfile.
	From string `yaml:"from" form:"required"`
	// To is the absolute path that it gets on the nodes; with / at the end, the folder that it goes
	// into.
	To string `yaml:"to" form:"required"`
	// Mode is the files' permissions, at most 0777 and always in octal: 644, 0644 and 0o644 are the
	// same. Default: 0755 for an executable file, and 0644 for others.
	Mode FileMode `yaml:"mode"`
	// Scope chooses the nodes: roles, node names, addresses, ranges or label=value. Default: all.
	Scope Scope `yaml:"scope" form:"single"`
}

// FileMode is a file's permissions. Zero means that none were given.
type FileMode fs.FileMode

// Scope chooses nodes. A node is chosen if any entry fits it.
type Scope []string

// ClusterRegistry says where nodes pull the container images of application images from.
type ClusterRegistry struct {
	// Port is the port of the registry on each master, and not one that Kubernetes uses. Default:
	// 5001.
	Port uint16 `yaml:"port"`
	// External is a registry of your own to use instead, as host[:port][/path]. The
	// images are pushed there. Its login and TLS settings go under registries.
	External string `yaml:"external"`
}

// Storage says whether the cluster gets a default StorageClass.
type Storage string

// The values of Storage.
const (
	StorageLocal Storage = "local"
	StorageNone  Storage = "none"
)

// RuntimeType names a container runtime.
type RuntimeType string

// The values of RuntimeType.
const (
	RuntimeContainerd RuntimeType = "containerd"
	RuntimeDocker     RuntimeType = "docker"
)

// GPU names the maker of a node's GPUs.
type GPU string

// GPUNvidia is the one kind of GPU that Slipway sets up.
const GPUNvidia GPU = "nvidia"

// Config overlays one file of the cluster's images. The stored images stay as they are.
type Config struct {
	// APIVersion is the version of the format: slipway/v1.
	APIVersion string `yaml:"apiVersion" form:"required"`
	// Kind is the kind of the document: Config.
	Kind string `yaml:"kind" form:"required"`
	// Metadata names the overlay.
	Metadata DocumentMetadata `yaml:"metadata" form:"required"`
	// Spec says what is changed.
	Spec ConfigSpec `yaml:"spec" form:"required"`
}

// DocumentMetadata identifies a Config or a Plugin.
type DocumentMetadata struct {
	// Name must differ from those of the other documents of its kind.
	Name string `yaml:"name" form:"required"`
}

// ConfigSpec says what a Config changes.
type ConfigSpec struct {
	// Path is the file, relative to the image's root. A missing one counts as empty.
	Path string `yaml:"path" form:"required"`
	// Match is the one image to change, as spec.image names it or without its tag. Default: every image.
	Match string `yaml:"match"`
	// Strategy is override, merge (into each YAML document), insert (before) or
	// append (after). Default: override.
	Strategy Strategy `yaml:"strategy"`
	// Data is the text to put in; for merge, one YAML map. It is required, unless there is dataDigest.
	Data string `yaml:"data" form:"block"`
	// DataDigest stands for data in the cluster's record, which does not keep it.
	DataDigest string `yaml:"dataDigest"`
}

// Strategy says how a Config's data and the file are put together.
type Strategy string

// The values of Strategy.
const (
	StrategyOverride Strategy = "override"
	StrategyMerge    Strategy = "merge"
	StrategyInsert   Strategy = "insert"
	StrategyAppend   Strategy = "append"
)

// Plugin is a shell hook.
type Plugin struct {
	// APIVersion is the version of the format: slipway/v1.
	APIVersion string `yaml:"apiVersion" form:"required"`
	// Kind is the kind of the document: Plugin.
	Kind string `yaml:"kind" form:"required"`
	// Metadata names the hook.
	Metadata DocumentMetadata `yaml:"metadata" form:"required"`
	// Spec says what runs, when and where.
	Spec PluginSpec `yaml:"spec" form:"required"`
}

// PluginSpec says what a hook runs, when and where.
type PluginSpec struct {
	// Action lists when the hook runs: pre- or post- before install, init-host, scaleup (or scale-up),
	// upgrade, clean-host or reset (or uninstall); or pre-guest. Several may also be written a|b.
	Action []Action `yaml:"action" form:"required,single"`
	// Scope chooses the nodes: roles, node names, addresses, ranges or label=value.
	// Default: for the -host actions every host concerned, and for the others one master.
	Scope Scope `yaml:"scope" form:"single"`
	// Data is the shell program, which runs as root. It is recorded, so pass it secrets by secretEnv.
	Data string `yaml:"data" form:"required,block"`
}

// Action is a moment at which hooks run.
type Action string

// The values of Action.
const (
	PreInstall    Action = "pre-install"
	PostInstall   Action = "post-install"
	PreInitHost   Action = "pre-init-host"
	PostInitHost  Action = "post-init-host"
	PreGuest      Action = "pre-guest"
	PreScaleUp    Action = "pre-scaleup"
	PostScaleUp   Action = "post-scaleup"
	PreUpgrade    Action = "pre-upgrade"
	PostUpgrade   Action = "post-upgrade"
	PreCleanHost  Action = "pre-clean-host"
	PostCleanHost Action = "post-clean-host"
	PreReset      Action = "pre-reset"
	PostReset     Action = "post-reset"
)
