package main

import (
	"context"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/slipway/slipway/internal/cluster/kubeadm/pki"
	"github.com/slipway/slipway/pkg/clusterfile"
	"github.com/slipway/slipway/pkg/processor"
)

func (a *app) certsCommand() *cobra.Command {
	var chosen target
	cmd := &cobra.Command{
		Use:   "certs",
		Short: "List a cluster's certificates, or renew them",
		Long: `Certs lists the certificates on every node, and when each expires. It works with the API down.
It exits with 1 if one has expired or is damaged, or if a node cannot be asked.`,
		Example: "  slipway certs\n  slipway certs --cluster demo -o json",
		Args:    cobra.NoArgs,
		RunE: chosen.withCluster(a, func(ctx context.Context, file *clusterfile.Clusterfile) error {
			result, err := processor.Certs(ctx, file, a.quietOptions(ctx))
			if err != nil {
				return err
			}
			return a.showCerts(result)
		}),
	}
	chosen.addFlags(cmd)
	cmd.AddCommand(a.certsRenewCommand())
	return cmd
}

func (a *app) certsRenewCommand() *cobra.Command {
	var chosen target
	var sans []string
	var kubeconfig string
	cmd := &cobra.Command{
		Use:   "renew",
		Short: "Issue a cluster's certificates again",
		Long: `Renew issues the masters' certificates again from the cluster's CAs, one master at a time, while
the API goes on serving. It also brings back a cluster whose certificates have expired.
Your kubeconfig gets the new credentials.`,
		Example: "  slipway certs renew\n  slipway certs renew --cluster demo --san api.example.com --san 192.0.2.7",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if _, err := pki.CheckNames(sans); err != nil {
				return invalid(fmt.Errorf("--san: %w", err))
			}
			return a.renewCerts(cmd.Context(), &chosen, sans, kubeconfig)
		},
	}
	chosen.addFlags(cmd)
	cmd.Flags().StringSliceVar(&sans, "san", nil, "a DNS `name` or an address to add to the API server's certificate permanently")
	cmd.Flags().StringVar(&kubeconfig, "kubeconfig", "", "a `file` that gets the new credentials, besides those that apply wrote")
	a.addTraceFlag(cmd)
	return cmd
}

func (a *app) renewCerts(ctx context.Context, chosen *target, sans []string, kubeconfig string) error {
	file, err := chosen.find(ctx, a)
	if err != nil {
		return err
	}
	result, err := watch(ctx, a, file.Metadata.Name, "certs-renew", a.display(), func(options processor.Options) (*processor.CertsResult, error) {
		options.Kubeconfig = kubeconfig
		return processor.RenewCerts(ctx, file, sans, options)
	})
	if err != nil {
		return err
	}
	return a.showCerts(result)
}

func (a *app) showCerts(result *processor.CertsResult) error {
	unusable := func(c processor.Certificate) bool {
		return c.Status == processor.CertExpired || c.Status == processor.CertDamaged
	}
	if len(result.Unread) > 0 || slices.ContainsFunc(result.Certificates, unusable) {
		a.exitCode = int(processor.CodeFailed)
	}
	return show(a, result, func(w io.Writer) {
		fmt.Fprintln(w, "NODE\tCERTIFICATE\tEXPIRES (UTC)\tDAYS LEFT\tSTATUS")
		for _, cert := range result.Certificates {
			expires, left := "-", "-"
			if cert.Status != processor.CertDamaged {
				expires = cert.Expires.Format("2006-01-02 15:04")
			}
			if !unusable(cert) {
				left = fmt.Sprint(int(time.Until(cert.Expires).Hours() / 24))
			}
			fmt.Fprintf(w, "%s\t%s\t%s\t%s\t%s\n", cert.Node, cert.Path, expires, left, cert.Status)
		}
		for _, path := range result.Kubeconfigs {
			fmt.Fprintf(w, "\n%s has the new credentials.\n", path)
		}
	})
}
