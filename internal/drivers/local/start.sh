#!/bin/sh
# Becomes the command "$@", with the mask that a login would have.
umask 022
exec "$@"
