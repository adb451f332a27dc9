#!/bin/sh
# Prints the registry's configuration, if there is one.
config=/var/lib/slipway/registry/config.yml
[ ! -f $config ] || cat $config
