package main

import "github.com/spf13/cobra"

func (a *app) loadImageCommand() *cobra.Command {
	return &cobra.Command{Use: "load-image", Hidden: true}
}
