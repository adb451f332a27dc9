package desired

import "fmt"

// CheckKeepalived refuses a floating address that the base has no program for.
func (c *Cluster) CheckKeepalived() error {
	if !c.File.Spec.API.FloatingIP.IsValid() || c.Base.HasKeepalived() {
		return nil
	}
	return fmt.Errorf("api.floatingIP needs keepalived, which %s lacks: set SLIPWAY_MIRROR_DEBIAN to a mirror of Debian, "+
		"and make the base again with `slipway image base`, for all its platforms at once; with --from, add bin/keepalived and its line in versions.yaml", c.Base.Name)
}
