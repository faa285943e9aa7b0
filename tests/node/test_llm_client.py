"""The LLM client, against servers that are particular about a request's fields."""

import json

from config.settings import Llm
from node.exams import llm_client
from pipeline.exchange import Exchange
from tests.support.web_peer import web_peer

REQUEST = {"model": "m", "messages": [], "temperature": 0.1, "top_p": 1.0, "max_tokens": 900}


def ask(complaints):
    """The exchange, and each request that a server got which refuses these fields, one at a time."""
    seen, exchange = [], Exchange("label", REQUEST)

    def answer(path, body):
        seen.append(request := json.loads(body))
        if complaint := next((complaints[field] for field in complaints if field in request), None):
            return 400, {"error": {"message": complaint}}
        return 200, {"choices": [{"message": {"content": "Yes."}}]}

    with web_peer(answer) as url:
        llm_client.send(Llm(url=url, model="m"), [exchange])
    return exchange, seen


def test_an_ordinary_server_is_asked_once():
    exchange, seen = ask({})
    assert (exchange.reply, seen) == ("Yes.", [REQUEST])


def test_a_reasoning_model_gets_the_fields_that_it_takes_and_the_record_shows_them():
    exchange, seen = ask(
        {
            "max_tokens": "Unsupported parameter: 'max_tokens' is not supported. Use 'max_completion_tokens' instead.",
            "temperature": "Unsupported value: 'temperature' does not support 0.1 with this model.",
        }
    )
    assert (exchange.reply, exchange.error) == ("Yes.", None)
    assert exchange.request == seen[-1] == {"model": "m", "messages": [], "top_p": 1.0, "max_completion_tokens": 900}
    assert "max_tokens" in REQUEST


def test_any_other_refusal_is_reported_and_not_repeated():
    exchange, seen = ask({"model": "There is no such model."})
    assert (exchange.error, len(seen)) == ("the LLM server answered with status 400", 1)
