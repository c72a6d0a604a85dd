"""Annotate a corpus every night, with Airflow 3. Copy this into the folder of DAGs."""

from datetime import UTC, datetime, timedelta

from airflow.providers.standard.operators.bash import BashOperator
from airflow.sdk import DAG

with DAG(
    "tagmill_nightly",
    schedule="30 2 * * *",
    start_date=datetime(2026, 1, 1, tzinfo=UTC),
    catchup=False,  # One run does all that the missed ones would have.
    max_active_runs=1,
):
    BashOperator(
        task_id="annotate",
        # The Variables pass through the environment, so the shell never reads them as code.
        bash_command='tagmill annotate "$CORPUS" --output "$TABLES"',
        env={"CORPUS": "{{ var.value.tagmill_corpus }}", "TABLES": "{{ var.value.tagmill_tables }}"},
        append_env=True,
        retries=2,  # A retry goes on from where the last attempt stopped.
        retry_delay=timedelta(minutes=10),
    )
