"""The entry point of `python -m data_prep`."""

from data_prep.cli import main

raise SystemExit(main())
