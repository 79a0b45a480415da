"""`python -m tacstats` is the `tacstats` command."""

from tacstats.cli import main

if __name__ == "__main__":
    main()
