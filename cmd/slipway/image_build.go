package main

import "github.com/spf13/cobra"

func (a *app) imageBuildCommand() *cobra.Command { return &cobra.Command{Use: "build", Hidden: true} }
