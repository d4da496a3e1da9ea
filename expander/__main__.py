"""``python -m expander`` is the ``expander`` command."""

from expander.cli.main import main

if __name__ == "__main__":
    main(prog_name="expander")
