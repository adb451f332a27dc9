package addon

import (
	"encoding/json"
	"strconv"

	"github.com/slipway/slipway/internal/state/records"
	"github.com/slipway/slipway/pkg/clusterfile"
)

// Variables are an add-on's settings, as its templates and commands get them. Images that earlier
// releases have made read them too, so they can only be added to.
func (a Addon) Variables(file *clusterfile.Clusterfile, nodes []records.Node) clusterfile.Env {
	switch a.Name {
	case clusterfile.LoadBalancerAddon:
		return clusterfile.Env{"POOLS": asJSON(pools(file, nodes))}
	case clusterfile.IngressAddon:
		balanced, addresses := LoadBalancer().IsOn(file), []string{}
		// A Gateway's status has room for no more.
		const most = 16
		for _, node := range nodes {
			for _, address := range node.Addresses {
				if !balanced && len(addresses) < most {
					addresses = append(addresses, address.Addr().String())
				}
			}
		}
		return clusterfile.Env{"BALANCED": strconv.FormatBool(balanced), "NODE_ADDRESSES": asJSON(addresses)}
	}
	return nil
}

func asJSON(value any) string {
	text, _ := json.Marshal(value) // plain data always encodes
	return string(text)
}
