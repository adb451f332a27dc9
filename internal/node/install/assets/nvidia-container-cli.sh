#!/bin/sh
# Starts NVIDIA's program of this name with the libraries that came with it.
LD_LIBRARY_PATH=/opt/slipway/nvidia/lib exec /opt/slipway/nvidia/nvidia-container-cli "$@"
