"""The chat page: `python app.py --help`."""

import sys

from kasdg.cli.main import main

if __name__ == "__main__":
    main(["app", *sys.argv[1:]])
