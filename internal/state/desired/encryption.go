package desired

import (
	"fmt"
	"strings"

	"github.com/slipway/slipway/internal/state/backupfile"
	"github.com/slipway/slipway/pkg/clusterfile"
	"github.com/slipway/slipway/pkg/infradriver"
)

// OwnEncryption returns where masters have the user's own EncryptionConfiguration, or "".
func (c *Cluster) OwnEncryption() string {
	if c.Kubeadm.EncryptsSecrets() {
		return ""
	}
	return backupfile.EncryptionPath(c.Kubeadm.Cluster.APIServer.ControlPlaneComponent)
}

// AddEncryption gives the masters a backup's keys at the user's own path, unless the Clusterfile brings a file
// that has them. Slipway's own path gets them with the certificates.
func (c *Cluster) AddEncryption(saved []byte) error {
	path := c.OwnEncryption()
	if saved == nil || c.Kubeadm.EncryptsSecrets() {
		return nil
	} else if path == "" {
		return fmt.Errorf("the backup's data is encrypted: give the API server --%s, as the backup's Clusterfile does", backupfile.EncryptionFlag)
	}
	given, err := c.CopyAt(path)
	if err != nil {
		return err
	} else if given == nil {
		c.Copies = append(c.Copies, Copy{File: infradriver.NewFile(path, 0o600, saved), Scope: clusterfile.Scope{string(clusterfile.RoleMaster)}})
		return nil
	}
	lacking, err := backupfile.LackingKeys(saved, given)
	if err == nil && len(lacking) > 0 {
		err = fmt.Errorf("the file for %s lacks keys that the backup's data may need (%s): add them from encryption.yaml in the backup", path, strings.Join(lacking, ", "))
	}
	return err
}
