apiVersion: v1
kind: ConfigMap
metadata: {name: welcome, namespace: notes}
