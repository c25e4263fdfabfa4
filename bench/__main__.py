"""The command line: python -m bench."""

import sys

from bench.command import main

if __name__ == "__main__":
    sys.exit(main())
