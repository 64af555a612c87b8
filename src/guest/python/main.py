"""The Python runner. The arguments name the modules to preload."""

import sys

from _miniapp import runner

runner.serve(sys.argv[1:])
