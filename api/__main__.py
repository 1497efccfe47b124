"""Lets `accelerate launch -m clipglot embed ...` run the command in several processes."""

from clipglot.cli.main import main

main()
