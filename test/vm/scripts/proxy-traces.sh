#!/bin/sh
# Prints what the kernel holds of kube-proxy's ipvs mode.
ip -o link | grep kube-ipvs
tail -n +4 /proc/net/ip_vs
iptables-save | grep KUBE-
# Each set holds the module of its type.
grep -E '^ip_set_(hash|bitmap)[a-z_]* [0-9]+ [1-9]' /proc/modules
exit 0
