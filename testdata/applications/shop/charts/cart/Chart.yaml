apiVersion: v2
name: cart
version: 1.0.0
