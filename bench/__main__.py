"""The command line: python -m bench."""

import sys

if __name__ == "__main__":
    if "--lake" in sys.argv:
        from bench.lake.command import main
    elif "--analytics" in sys.argv:
        from bench.analytics.command import main
    elif "--server" in sys.argv:
        from bench.server.command import main
    else:
        from bench.command import main

    sys.exit(main())
