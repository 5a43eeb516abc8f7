import numpy as np
import pytest

import heedful
from heedful.attention.maps import KINDS
from heedful.runs.folder import Run

TEXT = "one big dog runs"


def ask(client, **fields):
    return client.post("/api/attention", json={"text": TEXT} | fields)


@pytest.mark.parametrize("target", [None, "Katze </script>"])
def test_the_answer_is_what_python_gives(client, toy_run, target):
    answer = ask(client, target=target).json()
    maps = heedful.load(toy_run).attention(TEXT, target)
    assert answer["translation"] == maps.target
    assert (answer["source_tokens"], answer["target_tokens"]) == (maps.source_tokens, maps.target_tokens)
    for kind in KINDS:
        np.testing.assert_allclose(answer[kind], maps.weights(kind), atol=1e-6)


def test_heads_that_are_off_change_that_answer_and_no_later_one(client, served):
    layers, heads = served[0].inspector.shape["cross"]
    every_cross_head = [f"cross:{layer}.{head}" for layer in range(layers) for head in range(heads)]
    before = ask(client).json()
    blind = [
        ask(client, text=text, heads_off=every_cross_head).json()["translation"] for text in (TEXT, "red cat sees one")
    ]
    assert blind[0] == blind[1] != before["translation"]
    assert ask(client).json() == before


def test_a_model_and_a_snapshot_can_be_chosen(client, young_run):
    step = Run.at(young_run).snapshots()[0]
    for fields, name in [({}, young_run), ({"step": step}, f"{young_run}:{step}")]:
        answer = ask(client, model=str(young_run), target="der", **fields).json()
        np.testing.assert_allclose(answer["cross"], heedful.load(name).attention(TEXT, "der").cross, atol=1e-6)


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"text": " "}, "empty"),
        ({"text": 3}, "Expected `str`"),
        ({"text": "dog " * 300}, "limit of 256"),
        ({"text": "a" * 10_001}, "limit of 10,000"),
        ({"head_off": []}, "unknown field `head_off`"),
        ({"heads_off": "cross:0.0"}, "Expected `array"),
        ({"heads_off": ["cross:99.0"]}, "no head cross:99.0"),
        ({"heads_off": ["cross"]}, "names no head"),
        ({"step": 1}, "no snapshot"),
        ({"model": "bundled"}, "has no model 'bundled'"),
    ],
)
def test_a_mistake_gets_400_and_its_cause(client, fields, message):
    response = ask(client, **fields)
    assert response.status_code == 400
    assert message in response.json()["error"]


def test_a_served_run_under_another_name_is_not_opened(client, young_run):
    for name in (f"{young_run}/.", f"{young_run}:best"):
        assert "has no model" in ask(client, model=name).json()["error"]
