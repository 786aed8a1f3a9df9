"""What the machine that runs the tests has."""

import os

HAS_GPU = os.path.exists("/dev/nvidiactl")
