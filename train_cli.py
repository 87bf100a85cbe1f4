"""The command line: `python train_cli.py --help`."""

from kasdg.cli.main import main

if __name__ == "__main__":
    main()
