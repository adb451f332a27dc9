package containers

import (
	"context"
	"fmt"

	"github.com/moby/moby/client"

	"github.com/slipway/slipway/internal/drivers/engine"
)

// Clusters names the clusters that have containers or a network in the engine, some of them twice.
func Clusters(ctx context.Context) ([]string, error) {
	connected, err := engine.Connect(ctx)
	if err != nil {
		return nil, err
	}
	driver := &Driver{engine: connected}
	defer func() { _ = driver.Close() }()
	found, err := driver.survey(ctx)
	if err != nil {
		return nil, err
	}
	var names []string
	for _, own := range found.others {
		names = append(names, own.cluster)
	}
	// A run may have been cut off before its first container.
	networks, err := connected.NetworkList(ctx, client.NetworkListOptions{Filters: client.Filters{}.Add("label", labelCluster)})
	if err != nil {
		return nil, fmt.Errorf("list networks: %w", err)
	}
	for _, network := range networks.Items {
		names = append(names, network.Labels[labelCluster])
	}
	return names, nil
}
