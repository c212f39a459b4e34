"""`python -m cuesearch`, by which the program starts itself wherever it is installed."""

from cuesearch.cli.main import main

if __name__ == "__main__":
    main()
