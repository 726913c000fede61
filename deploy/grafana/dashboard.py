"""Prints the Grafana dashboard: python deploy/grafana/dashboard.py > deploy/grafana/netwatch.json"""

import re
from typing import Any

from grafana_foundation_sdk.builders import common, dashboard, prometheus, stat, table, timeseries
from grafana_foundation_sdk.cog.encoder import JSONEncoder
from grafana_foundation_sdk.models import dashboard as model
from grafana_foundation_sdk.models.common import BigValueColorMode, BigValueGraphMode, BigValueTextMode, DataSourceRef
from grafana_foundation_sdk.models.prometheus import PromQueryFormat

SOURCE = DataSourceRef(type_val="prometheus", uid="${datasource}")
METRIC = re.compile(r"\b((?:netwatch|process)_\w+)(?:\{(.*?)\})?")
# Grafana gives a missing value the first colour, and unknown must not look healthy.
SCORE_COLOURS = {None: "text", 0: "red", 40: "orange", 70: "yellow", 80: "green"}
COUNT_COLOURS = {None: "text", 1: "orange"}
UP_COLOURS = {None: "text", 0: "red", 1: "green"}
PLAIN = {None: "text"}
INCIDENT_COLUMNS = ["severity", "kind", "origin", "source", "target", "id", "Value"]


def query(expression: str, legend: str = "") -> prometheus.Dataquery:
    """Narrows every metric to the chosen sensor."""
    narrowed = METRIC.sub(lambda m: f'{m[1]}{{instance="$instance"{", " + m[2] if m[2] else ""}}}', expression)
    return prometheus.Dataquery().datasource(SOURCE).expr(narrowed).legend_format(legend).ref_id("A")


def rate(counter: str) -> str:
    return f"rate({counter}[$__rate_interval])"


def slowest(histogram: str) -> str:
    return f"histogram_quantile(0.95, {rate(histogram + '_bucket')})"


def now(title: str, expression: str, colours: dict[Any, str], legend: str = "", words: Any = None) -> stat.Panel:
    """An instant query, so that a value which has gone is not shown from earlier in the range."""
    steps = [model.Threshold(value, colour) for value, colour in colours.items()]
    panel = stat.Panel().title(title).datasource(SOURCE).with_target(query(expression, legend).instant())
    panel.thresholds(dashboard.ThresholdsConfig().mode(model.ThresholdsMode.ABSOLUTE).steps(steps))
    panel.reduce_options(common.ReduceDataOptions().calcs(["lastNotNull"])).decimals(0).no_value("unknown")
    panel.text_mode(BigValueTextMode.VALUE_AND_NAME if legend else BigValueTextMode.VALUE)
    if words:
        panel.mappings([model.ValueMap({str(value): model.ValueMappingResult(text) for value, text in words.items()})])
    return panel.color_mode(BigValueColorMode.VALUE).graph_mode(BigValueGraphMode.NONE).span(6).height(4)


def graph(title: str, unit: str, lines: dict[str, str]) -> timeseries.Panel:
    panel = timeseries.Panel().title(title).datasource(SOURCE).unit(unit).min(0).span(8).height(7)
    for number, (legend, expression) in enumerate(lines.items()):
        panel.with_target(query(expression, legend).range().ref_id(chr(ord("A") + number)))
    return panel.legend(common.VizLegendOptions().show_legend(True))


def incident_table() -> table.Panel:
    worst = query("netwatch_open_incident_connections").instant().format(PromQueryFormat.TABLE)
    order = {name: place for place, name in enumerate(INCIDENT_COLUMNS)}
    steps = {
        "filterFieldsByName": {"include": {"names": INCIDENT_COLUMNS}},
        "organize": {"indexByName": order, "renameByName": {"Value": "connections"}},
    }
    panel = table.Panel().title("The worst open incidents").datasource(SOURCE).with_target(worst).span(24).height(7)
    return panel.transformations([model.DataTransformerConfig(name, options=each) for name, each in steps.items()])


STATES = {0: "failing", 1: "ok"}
TRENDS = {-1: "falling", 0: "steady", 1: "rising"}
ROWS: dict[str, list[Any]] = {
    "Score and forecast": [
        now("Score", "netwatch_situation_score", SCORE_COLOURS),
        now("Expected score", 'netwatch_forecast_score{bound="expected"}', SCORE_COLOURS),
        now("Trend", 'netwatch_forecast_trend{quantity="score"}', PLAIN, words=TRENDS),
        now("Main cause", "netwatch_situation_cause", PLAIN, "{{cause}}")
        .text_mode(BigValueTextMode.NAME)
        .no_value("-"),
        graph("Score", "none", {"whole": "netwatch_situation_score", "traffic": "netwatch_traffic_score"}).max(100),
        graph("Forecast score, drawn when it was made", "none", {"{{bound}}": "netwatch_forecast_score"}).max(100),
        graph("Forecasts that held", "percentunit", {"{{quantity}}": "netwatch_forecast_coverage_ratio"}).max(1),
    ],
    "Incidents": [
        incident_table(),
        now("Open", "netwatch_open_incidents", COUNT_COLOURS, "{{severity}}").span(8).height(7),
        graph("Open over time", "short", {"{{severity}}": "netwatch_open_incidents"}),
        graph("Attack verdicts", "cps", {"{{category}}": rate('netwatch_verdicts_total{category!="normal"}')}),
    ],
    "Paths": [
        graph("Score by target", "none", {"{{target}}": "netwatch_target_score"}).max(100).span(12),
        graph("Loss", "percentunit", {"{{target}}": "netwatch_target_loss_ratio"}).span(12),
        graph(
            "Round trip",
            "s",
            {"{{target}}": "netwatch_target_rtt_seconds", "{{target}}, usual": "netwatch_target_usual_rtt_seconds"},
        ),
        graph("Round trip, 95th percentile", "s", {"{{target}}": slowest("netwatch_probe_rtt_seconds")}),
        graph("Jitter", "s", {"{{target}}": "netwatch_target_jitter_seconds"}),
    ],
    "Traffic": [
        graph(
            "Throughput",
            "bps",
            {"seen": "8 * " + rate("netwatch_wire_bytes_total"), "capacity": "8 * netwatch_capacity_bytes_per_second"},
        ),
        graph("Packets", "pps", {"packets": rate("netwatch_packets_total")}),
        graph("Connections by state", "cps", {"{{state}}": rate("netwatch_connection_states_total")}),
        graph(
            "TCP round trip",
            "s",
            {
                "handshakes": "netwatch_handshake_rtt_seconds",
                "95th percentile": slowest("netwatch_traffic_rtt_seconds"),
            },
        ),
        graph("TCP loss", "percentunit", {"retransmitted": "netwatch_loss_ratio"}),
        graph("Unlike the training data", "percentunit", {"connections": "netwatch_unfamiliar_ratio"}),
    ],
    "Access logs": [
        graph("Requests", "reqps", {"{{log}}, {{label}}": rate("netwatch_access_requests_total")}),
        graph(
            "Granted at a low legitimacy", "reqps", {"{{log}}": rate("netwatch_access_low_legitimacy_granted_total")}
        ),
        graph(
            "How well it foretells",
            "none",
            {"{{log}}, AUC": "netwatch_access_auc", "{{log}}, RMSE": "netwatch_access_rmse"},
        ).max(1),
    ],
    "Sensor": [
        now("Inputs", "netwatch_input_up", UP_COLOURS, "{{input}}", STATES).span(12),
        now("Outputs", "netwatch_output_up", UP_COLOURS, "{{output}}", STATES),
        now("Last reload", "netwatch_config_last_reload_successful", UP_COLOURS, words=STATES),
        graph("Received", "cps", {"{{input}}": rate("netwatch_input_received_total")}),
        graph("Dropped", "cps", {"{{input}}": rate("netwatch_input_dropped_total")}),
        graph("Lag", "s", {"{{pipeline}}": "netwatch_lag_seconds"}),
        graph("Tracked connections", "short", {"{{pipeline}}": "netwatch_tracked_connections"}),
        graph("CPU", "percentunit", {"of a core": rate("process_cpu_seconds_total")}),
        graph("Memory", "bytes", {"resident": "process_resident_memory_bytes"}),
    ],
}


def build() -> model.Dashboard:
    sensors = dashboard.QueryVariable("instance").label("Sensor").datasource(SOURCE)
    sensors.query("label_values(netwatch_build_info, instance)").refresh(model.VariableRefresh.ON_TIME_RANGE_CHANGED)
    board = dashboard.Dashboard("netwatch").uid("netwatch").time("now-3h", "now").refresh("10s")
    board.tooltip(model.DashboardCursorSync.CROSSHAIR)
    board.variables([dashboard.DatasourceVariable("datasource").label("Data source").type("prometheus"), sensors])
    for row, (title, panels) in enumerate(ROWS.items(), 1):
        board.with_row(dashboard.Row(title).id(100 * row))
        for number, panel in enumerate(panels, 1):
            board.with_panel(panel.id(100 * row + number))
    return board.build()


if __name__ == "__main__":
    print(JSONEncoder(sort_keys=True, indent=1).encode(build()))
