#!/bin/sh
# Stands in for NVIDIA's runtime, which adds the GPUs to a container and then calls runc.
echo "$*" >>/var/log/nvidia-container-runtime.calls
exec runc "$@"
