package cluster

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// DeleteDNS removes kubeadm's CoreDNS Deployment, if there is one.
func (a *API) DeleteDNS(ctx context.Context) error {
	err := a.core.RESTClient().Delete().AbsPath("/apis/apps/v1/namespaces/kube-system/deployments/coredns").Do(ctx).Error()
	if err != nil && !apierrors.IsNotFound(err) {
		return fmt.Errorf("delete the CoreDNS Deployment: %w", err)
	}
	return nil
}
