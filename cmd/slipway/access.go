package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/slipway/slipway/internal/cluster/access"
	"github.com/slipway/slipway/pkg/clusterfile"
	"github.com/slipway/slipway/pkg/processor"
)

func (a *app) accessCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "access",
		Short: "Give people kubeconfigs of their own, and revoke them",
		Long: `Each person gets credentials in their own name, which the audit log shows. The kubeconfigs of
apply and kubeconfig are in the name of their operator: $SLIPWAY_OPERATOR, or else user@machine.`,
		Example: "  slipway access grant alice --role edit --namespace shop > alice.kubeconfig\n  slipway access revoke alice",
	}
	cmd.AddCommand(a.accessGrantCommand(), a.accessListCommand(), a.accessRevokeCommand())
	return cmd
}

// parseTTL reads a duration, which may be in days.
func parseTTL(text string) (time.Duration, error) {
	length, err := time.ParseDuration(text)
	if number, inDays := strings.CutSuffix(text, "d"); inDays {
		var days uint64
		days, err = strconv.ParseUint(number, 10, 15)
		length = time.Duration(days) * 24 * time.Hour
	}
	if err != nil || length < 5*time.Second {
		return 0, invalid(fmt.Errorf("--ttl is a time such as 30m, 8h or 90d, not %q", text))
	}
	return length, nil
}

func (a *app) accessGrantCommand() *cobra.Command {
	var chosen target
	var wanted processor.Access
	var ttl string
	cmd := &cobra.Command{
		Use:   "grant NAME",
		Short: "Print a kubeconfig for a person",
		Long: `Grant prints a kubeconfig with one of Kubernetes's own roles, in one namespace or in all, that
expires. Slipway keeps no copy. A second grant to the same person leaves the first as it is.`,
		Example: "  slipway access grant alice > alice.kubeconfig\n  slipway access grant bob --role admin --namespace shop --ttl 8h > bob.kubeconfig",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			length, err := parseTTL(ttl)
			if err != nil {
				return err
			}
			return chosen.withCluster(a, func(ctx context.Context, file *clusterfile.Clusterfile) error {
				wanted.Name, wanted.Expires = args[0], time.Now().Add(length)
				config, err := processor.Grant(ctx, file, wanted, a.quietOptions(ctx))
				if err != nil {
					return err
				}
				return a.printKubeconfig(config)
			})(cmd, args)
		},
	}
	chosen.addFlags(cmd)
	cmd.Flags().StringVar(&wanted.Role, "role", "view", "the `role`: "+strings.Join(access.Roles(), ", "))
	cmd.Flags().StringVarP(&wanted.Namespace, "namespace", "n", "", "the only `namespace` in which the role holds (default: all)")
	cmd.Flags().StringVar(&ttl, "ttl", "30d", "the `time` after which it expires, such as 8h or 90d")
	completeFlag(cmd, "role", fixed(access.Roles()...).one)
	return cmd
}

func (a *app) accessListCommand() *cobra.Command {
	var chosen target
	cmd := &cobra.Command{
		Use:     "list",
		Short:   "List who has access",
		Long:    `List shows each grant and each operator, and the user under which the audit log has them.`,
		Example: "  slipway access list --cluster demo",
		Args:    cobra.NoArgs,
		RunE: chosen.withCluster(a, func(ctx context.Context, file *clusterfile.Clusterfile) error {
			all, err := processor.ListAccess(ctx, file, a.quietOptions(ctx))
			if err != nil {
				return err
			}
			return show(a, all, func(w io.Writer) { writeAccess(w, all) })
		}),
	}
	chosen.addFlags(cmd)
	return cmd
}

func writeAccess(w io.Writer, all []processor.Access) {
	fmt.Fprintln(w, "NAME\tROLE\tNAMESPACE\tEXPIRES (UTC)\tGRANTED BY\tUSER")
	for _, each := range all {
		expires := each.Expires.Format("2006-01-02 15:04")
		if each.Expires.IsZero() {
			expires = "(operator)"
		} else if each.Expires.Before(time.Now()) {
			expires = "expired"
		}
		fmt.Fprintf(w, "%s\t%s\t%s\t%s\t%s\t%s\n", each.Name, each.Role, cmp.Or(each.Namespace, "(all)"), expires, each.GrantedBy, each.User)
	}
}

func (a *app) accessRevokeCommand() *cobra.Command {
	var chosen target
	cmd := &cobra.Command{
		Use:   "revoke NAME",
		Short: "End all of a person's credentials",
		Long: `Revoke takes every role from all the kubeconfigs of a person or an operator, at once. They never work
again, also if the name gets new ones. An operator who can still log in to a master can get new ones.`,
		Example: "  slipway access revoke alice",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return chosen.withCluster(a, func(ctx context.Context, file *clusterfile.Clusterfile) error {
				ended, err := processor.Revoke(ctx, file, args[0], a.quietOptions(ctx))
				if err != nil {
					return err
				}
				return show(a, ended, func(w io.Writer) { fmt.Fprintf(w, "No kubeconfig of %s has any role now.\n", args[0]) })
			})(cmd, args)
		},
	}
	chosen.addFlags(cmd)
	return cmd
}
