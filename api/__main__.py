"""`python -m tagmill` is the `tagmill` command."""

from tagmill._cli import main

if __name__ == "__main__":
    main()
