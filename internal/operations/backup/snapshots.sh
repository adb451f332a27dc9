#!/bin/sh
# Prints the time, the size and the name of each snapshot in the folder $1.
[ ! -d "$1" ] || find -H "$1" -maxdepth 1 -type f -name '*.db' -printf '%Ts %s %f\n'
