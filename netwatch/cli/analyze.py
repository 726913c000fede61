"""`netwatch analyze`"""

import contextlib
import json
from pathlib import Path
from typing import Annotated

import typer
lazy from rich.console import Console

from netwatch.cli.reading import Files, FlowExports, SamplingRates, Timezone, reading_options, watching
from netwatch.cli.writing import refuse_to_replace
from netwatch.wording import parse_rate
lazy from netwatch import api
lazy from netwatch.outputs.eve import eve_lines
lazy from netwatch.outputs.files import STANDARD_OUTPUT, replacing
lazy from netwatch.outputs.pages.report import report_page
lazy from netwatch.outputs.prometheus import metrics_text
lazy from netwatch.outputs.terminal import summary
lazy from netwatch.result import Result
lazy from netwatch.sources.files import InputFiles


def _bits_per_second(text: str) -> float:
    try:
        return parse_rate(text)
    except ValueError as error:
        raise typer.BadParameter(str(error)) from None


def analyze(
    files: Files,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object instead of the summary.")] = False,
    report: Annotated[Path | None, typer.Option(help="Also write a report as one HTML file.")] = None,
    metrics: Annotated[Path | None, typer.Option(help="Also write metrics in Prometheus's text format.")] = None,
    eve: Annotated[Path | None, typer.Option(help="Also write the incidents as Suricata EVE alerts.")] = None,
    model: Annotated[Path | None, typer.Option(help="Detect with a model that `netwatch train` wrote.")] = None,
    rules: Annotated[Path | None, typer.Option(help="A YAML file of suppressions and changes to the policy.")] = None,
    state_dir: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Go by the feedback in this state directory.")
    ] = None,
    health_model: Annotated[
        Path | None, typer.Option(help="Score health with a model that `netwatch train-health` wrote.")
    ] = None,
    capacity: Annotated[
        float | None,
        typer.Option(
            parser=_bits_per_second,
            metavar="RATE",
            help="The link's bits per second, such as 100M, to judge congestion.",
        ),
    ] = None,
    cluster: Annotated[
        str | None,
        typer.Option(metavar="ADDRESS|local", help="Have the workers of this Dask scheduler read the files."),
    ] = None,
    flow_exports: FlowExports = False,
    timezone: Timezone = "UTC",
    sampling_rates: SamplingRates = None,
) -> None:
    """Report the incidents, health and traffic of captures or flow records."""
    reading = reading_options(flow_exports, timezone, sampling_rates)

    inputs = InputFiles(files)
    named = {"report": report, "metrics": metrics, "eve": eve}
    outputs = {name: path for name, path in named.items() if path}
    for name, path in outputs.items():
        refuse_to_replace(path, *inputs.paths, *filter(None, [model, rules, health_model]), option=f"--{name}")
    if len({*outputs.values(), *[STANDARD_OUTPUT] * as_json}) < len(outputs) + as_json:
        *others, last = (f"--{name}" for name in ("json", *named))
        raise typer.BadParameter(f"{', '.join(others)} and {last} each need an output of their own")
    with contextlib.ExitStack() as stack:
        # Opened first, so that a wrong path does not cost a long analysis.
        finishing = {name: stack.enter_context(contextlib.ExitStack()) for name in outputs}
        opened = {name: finishing[name].enter_context(replacing(path)) for name, path in outputs.items()}
        with watching(inputs) as progress:
            result = api.analyze(
                files,
                model=model,
                rules=rules,
                health_model=health_model,
                capacity=capacity,
                state_dir=state_dir,
                cluster=cluster,
                **reading | progress,
            )
        for name, file in opened.items():
            with finishing[name]:  # so that a failure is laid to this file
                file.write(_rendered(name, result))
    if as_json:
        print(json.dumps(result.to_dict(), indent=2, allow_nan=False), flush=True)
    elif STANDARD_OUTPUT not in outputs.values():
        Console().print(summary(result))


def _rendered(output: str, result: Result) -> bytes:
    if output == "report":
        return report_page(result)
    if output == "metrics":
        return metrics_text(result)
    return eve_lines(result.incidents)
