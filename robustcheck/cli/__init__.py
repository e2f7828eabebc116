"""The command line: a thin layer over the public functions, which owns the exit statuses."""

import gc
import os
import pkgutil
import sys
from importlib import import_module
from typing import Any

import click

from robustcheck.cli import commands
from robustcheck.cli.spelling import spell_out_missing_signs
from robustcheck.errors import InputError, Undecided, printable
from robustcheck.models.collector import few_collections


class _Commands(click.Group):
    """Imports a command's module only when it is needed, and turns errors into messages."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(module.name for module in pkgutil.iter_modules(commands.__path__))

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        known = cmd_name in self.list_commands(ctx)
        return import_module(f"{commands.__name__}.{cmd_name}").command if known else None

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except InputError as error:
            message, status = f"error: {error}", 2
        except Undecided as error:
            message, status = f"undecided: {error}", 3
        except OSError as error:  # Standard output is closed or full. Status 1 would read as a refutation.
            os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
            if isinstance(error, BrokenPipeError):
                sys.exit(141)
            message, status = f"error: {error}", 2
        except KeyboardInterrupt as stop:
            message, status = "; ".join(["interrupted", *getattr(stop, "__notes__", ())]), 130
        click.echo(printable(message), err=True)
        sys.exit(status)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="robustcheck")
def program() -> None:
    """Prove whether an equilibrium is robust, whether learning reaches it, or a recursion stays bounded.

    Exit status: 0 proved, 1 refuted or a hypothesis fails, 2 bad input, 3 undecided.
    """


@few_collections()
def main() -> None:
    spell_out_missing_signs()
    try:
        program(prog_name="robustcheck")
    finally:
        gc.freeze()  # The process is ending, and a last collection could take a tenth of a second.
