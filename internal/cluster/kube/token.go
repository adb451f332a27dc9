package kube

import (
	"context"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	bootstrapapi "k8s.io/cluster-bootstrap/token/api"
	bootstraputil "k8s.io/cluster-bootstrap/token/util"
)

// tokenLifetime allows for a slow join and a little clock skew. Tokens are deleted sooner.
const tokenLifetime = 20 * time.Minute

func tokenDescription(node string) string { return "Slipway joins node " + node }

// CreateToken makes a fresh bootstrap token for a node to join with.
func (a *API) CreateToken(ctx context.Context, node string) (string, error) {
	token, err := bootstraputil.GenerateBootstrapToken()
	if err != nil {
		return "", fmt.Errorf("make a join token: %w", err)
	}
	id, secret, _ := strings.Cut(token, ".")
	_, err = a.core.Secrets(metav1.NamespaceSystem).Create(ctx, &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Name: bootstraputil.BootstrapTokenSecretName(id)},
		Type:       bootstrapapi.SecretTypeBootstrapToken,
		StringData: map[string]string{
			bootstrapapi.BootstrapTokenDescriptionKey:      tokenDescription(node),
			bootstrapapi.BootstrapTokenIDKey:               id,
			bootstrapapi.BootstrapTokenSecretKey:           secret,
			bootstrapapi.BootstrapTokenExpirationKey:       time.Now().Add(tokenLifetime).UTC().Format(time.RFC3339),
			bootstrapapi.BootstrapTokenUsageAuthentication: "true",
			bootstrapapi.BootstrapTokenExtraGroupsKey:      "system:bootstrappers:kubeadm:default-node-token",
		},
	}, metav1.CreateOptions{})
	if err != nil {
		return "", fmt.Errorf("store a join token: %w", err)
	}
	return token, nil
}

// Tokens names the Secrets of the tokens that were made for a node.
func (a *API) Tokens(ctx context.Context, node string) ([]string, error) {
	list, err := a.core.Secrets(metav1.NamespaceSystem).List(ctx,
		metav1.ListOptions{FieldSelector: "type=" + string(bootstrapapi.SecretTypeBootstrapToken)})
	if err != nil {
		return nil, fmt.Errorf("list join tokens: %w", err)
	}
	var names []string
	for _, secret := range list.Items {
		if string(secret.Data[bootstrapapi.BootstrapTokenDescriptionKey]) == tokenDescription(node) {
			names = append(names, secret.Name)
		}
	}
	return names, nil
}

// DeleteTokens deletes the tokens that were made for a node, by this run or an earlier one.
func (a *API) DeleteTokens(ctx context.Context, node string) error {
	names, err := a.Tokens(ctx, node)
	if err != nil {
		return err
	}
	for _, name := range names {
		err := a.core.Secrets(metav1.NamespaceSystem).Delete(ctx, name, metav1.DeleteOptions{})
		if err != nil && !apierrors.IsNotFound(err) {
			return fmt.Errorf("delete a join token: %w", err)
		}
	}
	return nil
}
