import json
import logging
import shutil
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import pytest
from opentelemetry.sdk.metrics import MeterProvider
from opentelemetry.sdk.metrics.export import InMemoryMetricReader
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

from annotated_agents.roles import (
    ApprovalRequired,
    AuditLog,
    EvalMetric,
    EventEmitter,
    EventHandler,
    Fallback,
    Metered,
    QualityGate,
    QualityGateError,
    Resilience,
    Security,
    ToolParam,
    Traced,
)
from annotated_agents.testing import ScriptedLLM, call

STORED = Path(__file__).with_name("stored")


@pytest.fixture
def spans():
    return InMemorySpanExporter()


@pytest.fixture
def tracers(spans):
    provider = TracerProvider(shutdown_on_exit=False)
    provider.add_span_processor(SimpleSpanProcessor(spans))
    return provider


def records():
    return [json.loads(line) for line in Path("audit.jsonl").read_bytes().splitlines()]


def test_the_span_is_kept_across_the_thread_of_a_timeout(agent_with, tracers, spans):
    def work(self):
        tracers.get_tracer("test").start_span("inner").end()

    agent = agent_with(work, Traced(), Resilience(timeout_ms=60_000), tracer_provider=tracers)
    with tracers.get_tracer("test").start_as_current_span("outer"):
        agent.execute_action("work")

    inner, ours, outer = spans.get_finished_spans()
    assert (ours.name, inner.parent.span_id, ours.parent.span_id) == (
        "Desk.work",
        ours.context.span_id,
        outer.context.span_id,
    )


@pytest.mark.parametrize("fault", [None, ValueError, OSError])
def test_a_masked_value_is_in_no_record(agent_with, tracers, spans, caplog, fault):
    def pay(self, card: Annotated[str, ToolParam("number")], holder: dict[str, int], note: str):
        if fault:
            raise fault(f"{card!r} and {holder} are declined")
        return {"receipt": f"paid by {card}", "nested": [{"Pin": 555555}]}

    events, liabilities, metrics = [], [], InMemoryMetricReader()
    caplog.set_level(logging.DEBUG, "annotated_agents")
    agent = agent_with(
        pay,
        Security(mask_fields=["card", "pin"]),
        Traced(include_args=True),
        Metered(),
        AuditLog(include_result=True),
        EventEmitter(),
        ApprovalRequired(),
        Fallback(on=[OSError]),
        EvalMetric(score="float(card)"),
        fields={"hear": EventHandler(lambda self, event: events.append(event))},
        tracer_provider=tracers,
        meter_provider=MeterProvider([metrics], shutdown_on_exit=False),
        liability_sink=liabilities,
    )
    shown = []
    for _ in range(2):
        with suppress(Exception):
            agent.execute_action(
                "pay", {"number": "4111\\zzz", "holder": {"PIN": 987654}, "note": "visible"}
            )
        for each in agent.approvals.pending():
            shown.append(each)
            agent.approvals.approve(each.id)

    traced = [
        (dict(x.attributes), x.status.description, [dict(e.attributes) for e in x.events])
        for x in spans.get_finished_spans()
    ]
    points = (
        metrics.get_metrics_data().resource_metrics[0].scope_metrics[0].metrics[0].data.data_points
    )
    for recorded in (traced, records(), events, shown):
        assert "visible" in repr(recorded)
    everything = repr(
        [traced, records(), events, shown, caplog.messages, [x.attributes for x in points]]
    )
    assert not [secret for secret in ("zzz", "987654", "555555") if secret in everything]
    outcomes = ["refused", {None: "ok", ValueError: "failed", OSError: "fallback"}[fault]]
    assert (
        [each["outcome"] for each in records() if each["outcome"] != "started"]
        == [each.outcome for each in liabilities]
        == outcomes
    )
    assert [each.attributes["agent.outcome"] for each in points] == outcomes


def test_lines_from_threads_do_not_mix_and_text_cannot_forge_one(agent_with, at_once):
    def note(self, text: str): ...

    agent, text = agent_with(note, AuditLog()), '\n{"outcome": "ok"}\r\u2028' * 2000
    at_once(lambda: agent.execute_action("note", {"text": text}))

    assert [each["arguments"]["text"] for each in records()] == [text] * 64


def test_a_call_that_was_not_offered_is_still_audited(agent_with):
    def wipe(self): ...

    agent_with(
        wipe, AuditLog(), Security(allowed_roles=["admin"]), llm=ScriptedLLM(call("wipe"), "no")
    ).chat("go")

    assert [(each["action"], each["outcome"]) for each in records()] == [("wipe", "refused")]


def test_no_log_no_call(agent_with):
    reached = []

    def pay(self):
        reached.append(True)

    agent = agent_with(pay, AuditLog("logs/audit.jsonl"))
    shutil.rmtree("logs")

    with pytest.raises(FileNotFoundError):
        agent.execute_action("pay")
    assert not reached


def test_a_log_of_format_1_is_continued_even_after_a_torn_line(agent_with):
    def pay(self, amount: int):
        return "paid"

    stored = (STORED / "audit-format-1.jsonl").read_bytes()
    Path("audit.jsonl").write_bytes(stored + b'{"format": 1, "ti')

    agent_with(pay, AuditLog(include_result=True)).execute_action("pay", {"amount": 5})

    now = Path("audit.jsonl").read_bytes()
    assert now.startswith(stored + b'{"format": 1, "ti\n')
    sample = (STORED / "audit-format-2.jsonl").read_bytes().splitlines()
    started, ended = (json.loads(line) for line in now.splitlines()[-2:])
    varying = {"time": "", "id": ""}
    assert [started | varying, ended | varying] == [json.loads(line) | varying for line in sample]
    assert started["id"] == ended["id"]


def test_failures_score_zero_and_no_scores_do_not_pass(agent_with):
    def answer(self, is_broken: bool):
        assert not is_broken

    agent = agent_with(answer, EvalMetric(score="1"), QualityGate(threshold=0.6))
    with pytest.raises(QualityGateError, match="0 of 1"):
        agent.check_quality()
    for is_broken in (False, True, "refused as no flag"):
        with suppress(Exception):
            agent.execute_action("answer", {"is_broken": is_broken})

    with pytest.raises(QualityGateError, match=r"is 0\.5, below 0\.6"):
        agent.check_quality()
