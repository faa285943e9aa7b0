"""The optional LLM agent. Its label is only ever shown beside ours, and its text is used only after the audit."""

import json
import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from pipeline.cine.measurement.measure import Measurements
from pipeline.cine.patterns import Pattern
from pipeline.cine.reasoning.audit import audit
from pipeline.cine.reasoning.narrative import conclusion, fixed_sentences
from pipeline.cine.reasoning.prompts import Strategy, label_prompt, narrative_prompt
from pipeline.cine.reasoning.protocol import Protocol
from pipeline.cine.result import CineReport, LlmOpinion
from pipeline.exchange import Exchange

VOTES = 3


@dataclass(frozen=True)
class Agent:
    # Fills in each exchange's reply or error, and returns by a deadline. The node provides it.
    send: Callable[[list[Exchange]], None]
    model: str
    strategy: Strategy = Strategy.V3
    label_temperature: float = 0.1
    narrative_temperature: float = 0.3
    label_max_tokens: int = 1024
    narrative_max_tokens: int = 900
    # Only reasoning models know this field, and some servers refuse fields that they do not know.
    send_reasoning_effort: bool = True


def ask_llm(agent: Agent, protocol: Protocol, result: CineReport) -> tuple[CineReport, list[Exchange]]:
    if result.protocol is None:
        return result, []
    exchanges = label_exchanges(agent, protocol, result.measurements) + narrative_exchanges(agent, result)
    agent.send(exchanges)
    votes = [parse_label(exchange.reply) for exchange in exchanges[:VOTES]]
    opinion = LlmOpinion(model=agent.model, label=majority(votes), votes=votes)
    return result.model_copy(update={"llm": opinion, **_narrative(result, exchanges[VOTES:])}), exchanges


def label_exchanges(agent: Agent, protocol: Protocol, measurements: Measurements) -> list[Exchange]:
    messages = label_prompt(agent.strategy, protocol, measurements)
    request = _request(agent, messages, agent.label_temperature, agent.label_max_tokens, "low")
    return [Exchange("label", request) for _ in range(VOTES)]


def narrative_exchanges(agent: Agent, result: CineReport) -> list[Exchange]:
    if result.agreed_pattern in (None, Pattern.INDETERMINATE):
        return []
    messages = narrative_prompt(result)
    return [
        Exchange(
            "narrative", _request(agent, messages, agent.narrative_temperature, agent.narrative_max_tokens, "medium")
        )
    ]


def parse_label(reply: str | None) -> Pattern | None:
    """One JSON object with one label, alone or in a code fence. Anything else is unparsable."""
    try:
        label = json.loads(re.sub(r"^```(json)?|```$", "", (reply or "").strip()))["label"]
        return next(pattern for pattern in Pattern if pattern.casefold() == label.strip().casefold())
    except (ValueError, TypeError, KeyError, AttributeError, StopIteration, RecursionError):
        return None


def majority(votes: Sequence[Pattern | None]) -> Pattern | None:
    """Unparsable replies do not vote, and a tie goes to the first label that was parsed."""
    counts = Counter(vote for vote in votes if vote)
    return counts.most_common(1)[0][0] if counts else None


def _narrative(result: CineReport, exchanges: list[Exchange]) -> dict[str, str]:
    if not exchanges:
        return {"narrative_source": "built-in: there is no agreed pattern for the LLM to write from"}
    if (reply := exchanges[0].reply) is None:
        return {"narrative_source": f"built-in: {exchanges[0].error}"}
    if faults := audit(reply, result):
        exchanges[0].error = " ".join(faults)
        return {"narrative_source": f"built-in: the LLM's text failed the audit. {faults[0]}"}
    # The warning, the regions, the margins and the conclusion are ours to state, whatever the model made of them.
    closing = [*fixed_sentences(result), conclusion(result)]
    for sentence in closing:
        reply = reply.replace(sentence, "")
    narrative = " ".join(filter(None, [result.caution, reply.strip(), *closing]))
    return {"narrative": narrative, "narrative_source": "llm"}


def _request(
    agent: Agent, messages: list[dict[str, str]], temperature: float, tokens: int, effort: str
) -> dict[str, Any]:
    request = {
        "model": agent.model,
        "messages": messages,
        "temperature": temperature,
        "top_p": 1.0,
        "max_tokens": tokens,
    }
    return request | ({"reasoning_effort": effort} if agent.send_reasoning_effort else {})
