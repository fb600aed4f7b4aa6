"""What every command shares: groups of options, limits, outputs, and the handling of errors."""

import dataclasses
import inspect
import re
import shlex
import signal
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from heritas.cli.options import Command, Option, option
from heritas.errors import InputError, listed

if TYPE_CHECKING:
    from heritas.io.output import StagedOutputs

BAD_INPUT, INTERRUPTED = 2, 130
REPORT_MARK = re.compile(rb"<!-- heritas (\w+) -->\s*$")


def comma_list(text: str | None) -> list[str] | None:
    return None if text is None else [item.strip() for item in text.split(",") if item.strip()]


@dataclass
class RunOptions:
    out: Annotated[str, option("Prefix of the files to write.", panel="Run", metavar="PREFIX")] = (
        "heritas"
    )
    threads: Annotated[
        int | None,
        option("By default, every CPU allowed.", "--threads", "--thread-num", panel="Run"),
    ] = None
    memory: Annotated[
        str | None,
        option(
            "Such as 8G. By default, the job's or machine's limit.", panel="Run", metavar="SIZE"
        ),
    ] = None
    scheduler: Annotated[
        str | None,
        option(
            "Dask's, whose workers then build GRMs and multiply genotypes.",
            panel="Run",
            metavar="ADDRESS",
        ),
    ] = None
    quiet: Annotated[bool, option("Print only errors.", "--quiet", panel="Run")] = False


@dataclass
class Run:
    """A command in progress. Its files appear together, if and when it succeeds."""

    out: "StagedOutputs"
    record: dict[str, Any]
    """Becomes OUT.COMMAND.json."""
    shown: list[Any]
    """What is printed at the end."""
    record_suffix: str
    """Jobs that share a prefix must each change it."""

    @property
    def command_line(self) -> str:
        return shlex.join(["heritas", *sys.argv[1:]])

    def keep_other_report(self) -> None:
        """Commands share the name OUT.html, so one that takes it moves another's report aside."""
        name = self.record["command"]
        if not self.out.has(".html"):
            return
        staged = self.out.path(".html")
        page = staged.read_bytes() + f"\n<!-- heritas {name} -->\n".encode()
        staged.write_bytes(page)
        if Path(f"{self.out.prefix}.{name}.html").is_file():  # It would be out of date.
            self.out.path(f".{name}.html").write_bytes(page)
        final = Path(f"{self.out.prefix}.html")
        earlier = final.read_bytes() if final.is_file() else b""
        if (mark := REPORT_MARK.search(earlier)) and (owner := mark[1].decode()) != name:
            self.out.path(f".{owner}.html").write_bytes(earlier)
            self.shown.append(f"The report of {owner} is now {self.out.prefix}.{owner}.html.")

    def report(self, results: dict[str, Any], *shown: Any) -> None:
        settings = self.record["settings"] | results.get("settings", {})
        self.record |= results | {"settings": settings}
        self.shown += shown


def as_command(function: Callable[..., None]) -> Command:
    """`function(run, ...)`, in which each dataclass parameter becomes its fields' options."""
    _, *own = inspect.signature(function).parameters.values()
    groups: dict[str, Any] = {
        p.name: p.annotation for p in own if dataclasses.is_dataclass(p.annotation)
    }
    parameters = [p for p in own if p.name not in groups]
    for group in *groups.values(), RunOptions:
        parameters += inspect.signature(group).parameters.values()

    def command(**values: Any) -> None:
        settings = {p.name: values[p.name] for p in parameters if values[p.name] is not None}

        def take(group: Any) -> Any:
            return group(**{item.name: values.pop(item.name) for item in dataclasses.fields(group)})

        options, taken = take(RunOptions), {name: take(group) for name, group in groups.items()}
        _execute(function.__name__, options, settings, lambda run: function(run, **taken, **values))

    flags: list[Any] = [*map(Option, parameters)]
    text = function.__doc__
    return Command(function.__name__, callback=command, params=flags, help=text, short_help=text)


def _execute(
    name: str, options: RunOptions, settings: dict[str, Any], work: Callable[[Run], None]
) -> None:
    # A scheduler's termination then cleans up like Ctrl-C.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        import heritas
        from heritas.cli.terminal import progress_bars, show
        from heritas.cluster import using_cluster
        from heritas.io.output import staged_outputs, write_json
        from heritas.memory import using_memory
        from heritas.runtime import using_threads

        with (
            staged_outputs(options.out) as out,
            using_threads(options.threads),
            using_memory(options.memory),
            progress_bars(not options.quiet),
            using_cluster(options.scheduler),
        ):
            record = {"version": heritas.__version__, "command": name, "settings": settings}
            run = Run(out, record, [], f".{name}.json")
            out.path(run.record_suffix)  # Refused now, if a folder has its name.
            work(run)
            run.keep_other_report()
            write_json(run.record, out.path(run.record_suffix))
    except InputError as error:
        _stop(" ".join([f"Error: {error}", *getattr(error, "__notes__", [])]), BAD_INPUT)
    except MemoryError:
        _stop(
            "Error: Out of memory. Give --memory the true limit, or use fewer samples.", BAD_INPUT
        )
    except KeyboardInterrupt as error:
        notes = getattr(error, "__notes__", ["Nothing was written."])
        _stop(" ".join(["Interrupted.", *notes]), INTERRUPTED)
    if not options.quiet:
        show(*run.shown, f"Wrote {listed(out.written, 12)}")


def _stop(message: str, status: int) -> None:
    print(message, file=sys.stderr, flush=True)
    sys.exit(status)
