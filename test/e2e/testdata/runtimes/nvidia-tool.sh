#!/bin/sh
# Stands in for a program or a library of NVIDIA's container toolkit.
echo "$LD_LIBRARY_PATH"
