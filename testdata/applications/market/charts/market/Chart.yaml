apiVersion: v2
name: market
description: An ordinary chart, with a claim, a LoadBalancer, an Ingress, an autoscaler and a NetworkPolicy.
version: 1.0.0
