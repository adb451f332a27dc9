// Command metrics-server is upstream's server on Slipway's versions of the Kubernetes libraries,
// which spares CI a second build of them. These know OpenAPI models by other names than its own do.
package main

import (
	"errors"
	"log"

	"github.com/spf13/pflag"
	apiserver "k8s.io/apiserver/pkg/server"
	"k8s.io/kube-openapi/pkg/common"
	"k8s.io/kube-openapi/pkg/util"
	"k8s.io/kube-openapi/pkg/validation/spec"
	"sigs.k8s.io/metrics-server/cmd/metrics-server/app/options"
	"sigs.k8s.io/metrics-server/pkg/api/generated/openapi"
)

func main() {
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func run() error {
	opts := options.NewOptions()
	for _, flags := range opts.Flags().FlagSets {
		pflag.CommandLine.AddFlagSet(flags)
	}
	pflag.Parse()
	if err := errors.Join(opts.Validate()...); err != nil {
		return err
	}
	config, err := opts.ServerConfig()
	if err != nil {
		return err
	}
	config.Apiserver.OpenAPIConfig.GetDefinitions = models
	config.Apiserver.OpenAPIV3Config.GetDefinitions, config.Apiserver.OpenAPIV3Config.Definitions = models, nil
	server, err := config.Complete()
	if err != nil {
		return err
	}
	return server.RunUntil(apiserver.SetupSignalHandler())
}

// models renames k8s.io/metrics/… to io.k8s.metrics.…, and so on.
func models(ref common.ReferenceCallback) map[string]common.OpenAPIDefinition {
	renamed := map[string]common.OpenAPIDefinition{}
	for name, model := range openapi.GetOpenAPIDefinitions(func(name string) spec.Ref { return ref(util.ToRESTFriendlyName(name)) }) {
		for i, dependency := range model.Dependencies {
			model.Dependencies[i] = util.ToRESTFriendlyName(dependency)
		}
		renamed[util.ToRESTFriendlyName(name)] = model
	}
	return renamed
}
