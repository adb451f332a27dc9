package install

import (
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/version"

	"github.com/slipway/slipway/internal/cluster/kubeadm"
	"github.com/slipway/slipway/internal/node/facts"
)

// kubeletDropIn is the part of KubeletConfiguration that depends on the node. Upstream's type
// would write zero values, which override in a drop-in.
type kubeletDropIn struct {
	APIVersion     string            `json:"apiVersion"`
	Kind           string            `json:"kind"`
	FailSwapOn     *bool             `json:"failSwapOn,omitempty"`
	FailCgroupV1   *bool             `json:"failCgroupV1,omitempty"`
	OOMScoreAdj    *int              `json:"oomScoreAdj,omitempty"`
	ImageGCPercent int               `json:"imageGCHighThresholdPercent,omitempty"`
	EvictionHard   map[string]string `json:"evictionHard,omitempty"`
	SystemReserved map[string]string `json:"systemReserved,omitempty"`
}

// kubeletSettings fits kubelet to the node, leaving alone what the user has set.
func kubeletSettings(config *kubeadm.Config, kubernetes string, keepSwap bool, known *facts.Facts) []byte {
	settings := kubeletDropIn{APIVersion: "kubelet.config.k8s.io/v1beta1", Kind: "KubeletConfiguration"}
	// In a container, the swap and the disk that kubelet sees are those of the user's own machine.
	if (keepSwap || known.SharedKernel) && !config.KubeletSets("failSwapOn") {
		settings.FailSwapOn = new(false)
	}
	if known.SharedKernel {
		if !config.KubeletSets("imageGCHighThresholdPercent") {
			settings.ImageGCPercent = 100
		}
		if !config.KubeletSets("evictionHard") {
			settings.EvictionHard = map[string]string{
				"nodefs.available": "0%", "nodefs.inodesFree": "0%", "imagefs.available": "0%", "imagefs.inodesFree": "0%",
			}
		}
	}
	// kubelet would pause at each start, to try again for a protection that it cannot have.
	if known.SharedKernel && !known.CanProtectFromOOM && !config.KubeletSets("oomScoreAdj") {
		settings.OOMScoreAdj = new(0)
	}
	refusesCgroupV1 := version.MustParseGeneric(kubernetes).AtLeast(version.MajorMinor(1, 35))
	if !known.CgroupV2 && refusesCgroupV1 && !config.KubeletSets("failCgroupV1") {
		settings.FailCgroupV1 = new(false)
	}

	// kubelet reports the whole machine as capacity. Reserving all that lies beyond the node's
	// limit makes allocatable true.
	reserved := map[string]string{}
	maps.Copy(reserved, config.Kubelet.SystemReserved)
	reserve := func(name string, beyond *resource.Quantity) {
		if already, err := resource.ParseQuantity(reserved[name]); err == nil {
			beyond.Add(already)
		}
		reserved[name] = beyond.String()
		settings.SystemReserved = reserved
	}
	if limit := known.Limit.MilliCPUs; limit > 0 {
		reserve("cpu", resource.NewMilliQuantity(known.Capacity.MilliCPUs-limit, resource.DecimalSI))
	}
	if limit := known.Limit.MemoryBytes; limit > 0 {
		reserve("memory", resource.NewQuantity(known.Capacity.MemoryBytes-limit, resource.BinarySI))
	}
	return mustJSON(settings)
}

// kubeletEnv holds a host group's flags.
func kubeletEnv(args map[string]string) []byte {
	var flags []string
	for _, name := range slices.Sorted(maps.Keys(args)) {
		flags = append(flags, "--"+name+"="+args[name])
	}
	return argumentsEnv("KUBELET_EXTRA_ARGS", flags)
}

// argumentsEnv sets a variable that a unit expands into exactly these arguments. systemd unquotes
// twice: the file's value, and then each word of it.
func argumentsEnv(name string, args []string) []byte {
	escape := strings.NewReplacer(`\`, `\\`, `"`, `\"`)
	var words []string
	for _, arg := range args {
		words = append(words, `"`+escape.Replace(arg)+`"`)
	}
	return []byte(name + "=" + envQuote(strings.Join(words, " ")) + "\n")
}
