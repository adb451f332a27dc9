// Package kube speaks to a cluster's Kubernetes API.
package kube

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"

	"github.com/slipway/slipway/internal/cluster/kubeadm/pki"
)

// API is a client of one master's API server.
type API struct {
	core      corev1client.CoreV1Interface
	clientset kubernetes.Interface
	dynamic   dynamic.Interface
	metadata  metadata.Interface
	http      *http.Client
}

// Connect makes a client whose credentials exist only in memory. It does not dial yet.
func Connect(authority *pki.Authority, dial func(context.Context) (net.Conn, error)) (*API, error) {
	// This group works before any role binding exists.
	cert, key, err := authority.Client("slipway", []string{"system:masters"}, 24*time.Hour)
	if err != nil {
		return nil, err
	}
	config := &rest.Config{
		// Every API server's certificate has this name, wherever dial leads.
		Host:            "https://kubernetes",
		Dial:            func(ctx context.Context, _, _ string) (net.Conn, error) { return dial(ctx) },
		Proxy:           func(*http.Request) (*url.URL, error) { return nil, nil },
		TLSClientConfig: rest.TLSClientConfig{CAData: authority.CACert(), CertData: cert, KeyData: key},
		UserAgent:       "slipway",
		QPS:             -1, // the run's concurrency is the limit
		Timeout:         30 * time.Second,
		WarningHandler:  rest.NoWarnings{},
	}
	httpClient, err := rest.HTTPClientFor(config)
	if err != nil {
		return nil, fmt.Errorf("make an API client: %w", err)
	}
	clientset, typedErr := kubernetes.NewForConfigAndClient(config, httpClient)
	untyped, untypedErr := dynamic.NewForConfigAndClient(config, httpClient)
	bare, bareErr := metadata.NewForConfigAndClient(config, httpClient)
	if err := errors.Join(typedErr, untypedErr, bareErr); err != nil {
		return nil, fmt.Errorf("make an API client: %w", err)
	}
	return &API{core: clientset.CoreV1(), clientset: clientset, dynamic: untyped, metadata: bare, http: httpClient}, nil
}

// Close ends the client's connections.
func (a *API) Close() { a.http.CloseIdleConnections() }

// Ready asks once whether the API server is fit to serve.
func (a *API) Ready(ctx context.Context) error { return a.probe(ctx, a.get("/readyz")) }

// ReadyButForRoles is Ready for a new cluster whose API server may still be writing the default roles.
func (a *API) ReadyButForRoles(ctx context.Context) error {
	return a.probe(ctx, a.get("/readyz").Param("exclude", "poststarthook/rbac/bootstrap-roles"))
}

// Answers asks once whether the API server takes requests, which it does before it is ready.
func (a *API) Answers(ctx context.Context) error { return a.probe(ctx, a.get("/readyz/ping")) }

func (a *API) get(path string) *rest.Request { return a.core.RESTClient().Get().AbsPath(path) }

func (a *API) probe(ctx context.Context, request *rest.Request) error {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	// client-go would wait a second after each refused connection and each "not yet".
	return request.MaxRetries(0).Do(ctx).Error()
}

// AdmitsPods reports whether the controller manager has made the service account without which
// no pod can be created in the default namespace.
func (a *API) AdmitsPods(ctx context.Context) (bool, error) {
	account, err := optional(a.core.ServiceAccounts(metav1.NamespaceDefault).Get(ctx, "default", metav1.GetOptions{}))
	return account != nil, err
}

// optional turns "not found" into a nil object.
func optional[T any](object *T, err error) (*T, error) {
	if apierrors.IsNotFound(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return object, nil
}

// raced reports whether another client has written the object first.
func raced(err error) bool { return apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) }
