#!/bin/sh
# Stands in for the installer of NVIDIA's driver.
set -eu
echo "$*" >>/var/log/nvidia-installer.calls
printf '#!/bin/sh\necho "GPU 0: a stand-in"\n' >/usr/bin/nvidia-smi
printf '#!/bin/sh\nrm /usr/bin/nvidia-smi /usr/bin/nvidia-uninstall\n' >/usr/bin/nvidia-uninstall
chmod 755 /usr/bin/nvidia-smi /usr/bin/nvidia-uninstall
