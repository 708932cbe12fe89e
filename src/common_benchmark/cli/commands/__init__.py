"""The commands, by when they are used. Each imports its work only when it runs, so that --help is instant."""

from typing import Annotated, Any

import typer
from typer.core import TyperGroup

import common_benchmark as api

from . import comparing, deciding, setting_up, using

STAGES = {
    "1. Set up a study": setting_up.commands,
    "2. Compare the candidates": comparing.commands,
    "3. Decide and present": deciding.commands,
    "4. Use the model": using.commands,
}


class InStages(TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        width = max(map(len, self.commands))
        for title, stage in STAGES.items():
            names = [own.callback.__name__ for own in stage.registered_commands if own.callback]
            room = formatter.width - width - 4
            with formatter.section(title):
                formatter.write_dl(
                    [(name.ljust(width), self.commands[name].get_short_help_str(room)) for name in names]
                )


app = typer.Typer(
    cls=InStages,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for commands in STAGES.values():
    app.add_typer(commands)


def _version(wanted: bool) -> None:
    if wanted:
        print(f"benchmark {api.__version__}")
        raise typer.Exit


@app.callback()
def benchmark(
    version: Annotated[
        bool, typer.Option("--version", callback=_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Compare predictive models on equal terms, and defend the result.

    \b
    Example:
      benchmark init claims.csv --outcome cost
      benchmark split
      benchmark compare
      benchmark report

    \b
    Exit codes: 0 done; 1 done, and the answer is no; 2 invalid input;
    3 the lock is missing or stale; 4 a candidate failed; 70 a fault.
    """
