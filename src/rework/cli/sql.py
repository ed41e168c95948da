"""`rework sql`"""

import json

import click

from rework.cli.output import corpus_option, say, say_json, say_table, warn
from rework.study import current_study


# A query that opens with a comment looks like an option.
@click.command(
    "sql", short_help="Query the store.", context_settings={"ignore_unknown_options": True}
)
@click.argument("query")
@click.option("--json", "as_json", is_flag=True, help="A list of row objects.")
@click.option("--shareable", is_flag=True, help="Query the store as a bundle would show it.")
@corpus_option
def command(query: str, as_json: bool, shareable: bool, corpus: str | None) -> None:
    """Run one SELECT, or EXPLAIN one, in DuckDB's dialect, on the store.

    The relations are sessions, events, responses, steps, touches, planned_paths, lineage, logs,
    turns, deliveries, labels, answers and traces; `describe events` lists the columns of one.
    None holds a metric value.
    What a metric reads is in the schema `metric`, such as metric.touches.
    """
    from rework.workbench.query import run_query

    answer = run_query(current_study(corpus), query, shareable=shareable)
    if answer.warning:
        warn(answer.warning)
    if as_json:
        say_json([dict(zip(answer.columns, row, strict=True)) for row in answer.rows])
    elif answer.is_plan:
        say("\n".join(str(plan) for _, plan in answer.rows))
    else:
        say_table(answer.columns, ([_cell(value) for value in row] for row in answer.rows))


def _cell(value: object) -> object:
    return json.dumps(value, ensure_ascii=False) if isinstance(value, bool | list | dict) else value
