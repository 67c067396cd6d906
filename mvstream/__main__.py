"""`python -m mvstream`."""

from mvstream.cli.main import main

main(prog_name="mvstream")
