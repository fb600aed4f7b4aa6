"""`python -m heritas`."""

from heritas.cli import main

main()
