package clusterfile

import "fmt"

// Notices returns what is allowed in the file but probably not meant, a sentence each.
func (c *Clusterfile) Notices() []string {
	masters := 0
	for _, host := range c.Hosts() {
		if host.IsMaster() {
			masters++
		}
	}
	if masters == 0 || masters%2 == 1 {
		return nil
	}
	return []string{fmt.Sprintf("%d masters survive no more failures than %d, because a majority must be up; an odd number is better", masters, masters-1)}
}
