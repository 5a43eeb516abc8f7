import hashlib
import json

import pytest

from heedful import HeedfulError
from heedful.config import BUDGET_KEYS, Config, asked_changes, override, read_settings
from heedful.config.changes import settings_in_effect
from heedful.config.presets import PRESETS, preset_settings


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"model.head": 2}, "Did you mean model.heads"),
        ({"dropout": 0.2}, "Did you mean model.dropout"),
        ({"model.heads": "two"}, "model.heads must be a whole number"),
        ({"model.heads": 3}, "multiple of model.heads"),
        ({"model.dropout": 1}, "below 1"),
        ({"train.minutes": "nan"}, "must be a number"),
        ({"train.steps": 0}, "above zero"),
        ({"train.optimizer": "sgd"}, "adam, muon"),
        ({"train.warmup_steps": 100}, "no effect"),
        ({"train.r_drop": 2, "model.dropout": 0}, "no effect without dropout"),
        ({"train.optimizer": "adam", "train.muon_learning_rate": 0.1}, "no effect"),
        ({"train.full_softmax_share": 0.1, "train.sampled_pieces": 0}, "no effect without a sample"),
        ({"model.d_hidden": 512}, "no effect on transformer"),
        ({"model.memory": 8}, "no effect on transformer"),
        ({"model.positions": "learned", "model.position_base": 5}, "no effect"),
        ({"model.scale_scores": "perhaps"}, "true, false"),
        ({"model.kv_heads": 3}, r"kv_heads \(3\) must divide model.heads \(4\)"),
        ({"model.kv_heads": 8}, "must divide"),
        ({"model.heads": 3, "model.d_k": 8}, "multiple of model.heads"),
        ({"model.positions": "rotary", "model.d_k": 5}, "even model.d_k"),
        ({"model.positions": "rotary", "model.position_scale": 2}, "no effect"),
        ({"model.positions": "alibi", "model.position_base": 5}, "no effect"),
        ({"model.positions": "alibi", "model.arch": "lstm"}, "this model is lstm"),
        ({"model.subtract_input": True, "model.norm": "post"}, "needs model.norm=pre"),
        ({"model.activation": "tanh"}, "relu, gelu, swiglu"),
        ({"train.average_gap": 0.1}, "no effect on one checkpoint"),
    ],
)
def test_a_bad_setting_is_named(changes, message):
    with pytest.raises(HeedfulError, match=message):
        override(preset_settings("quick"), changes)


def test_lazy_embeddings_need_a_sample():
    with pytest.raises(HeedfulError, match="lazy_embeddings has no effect without a sample"):
        override({}, {"train.lazy_embeddings": True})
    assert override({}, {"train.lazy_embeddings": True, "train.sampled_pieces": 64}).train.lazy_embeddings


@pytest.mark.parametrize("arch", ["lstm", "convs2s"])
@pytest.mark.parametrize("key", ["model.heads", "model.d_ff", "model.d_k"])
def test_a_key_that_the_architecture_would_ignore_is_refused(arch, key):
    with pytest.raises(HeedfulError, match=f"{key} has no effect on {arch}"):
        override(preset_settings("quick", arch), {key: 4})


@pytest.mark.parametrize("name", PRESETS)
def test_a_setting_given_its_presets_own_value_changes_nothing(name):
    preset = preset_settings(name)
    config = override(preset, {})
    for key, value in settings_in_effect(config).items():
        if key not in BUDGET_KEYS or value:
            assert override(preset, {key: str(value)}) == config, key


@pytest.mark.parametrize(
    "change",
    [
        {"model.dropout": 0.3},
        {"model.positions": "rotary", "model.position_base": 50},
        {"model.heads": 3, "model.d_k": 8, "model.d_v": 16},
        {"train.r_drop": 1},
        {"train.batch_tokens": 99},
        {"vocab.size": 999},
        {"train.patience": 9},
    ],
)
def test_a_setting_changes_only_itself(change):
    quick = preset_settings("quick")
    assert override(quick, change).settings() == override(quick, {}).settings() | change


def test_numbers_may_be_spelled_as_in_python():
    changes = {"train.r_drop": ".5", "train.micro_batch_tokens": "1_000", "train.learning_rate": " 1e-3"}
    recipe = override(preset_settings("quick"), asked_changes(None, changes, None, None, None)).train
    assert (recipe.r_drop, recipe.micro_batch_tokens, recipe.learning_rate) == (0.5, 1_000, 1e-3)


def test_a_name_from_release_1_is_refused_with_todays(tmp_path):
    (tmp_path / "old.toml").write_text("[train]\nagreement = 2\n")
    with pytest.raises(HeedfulError, match=r"train.agreement is now called train.r_drop"):
        asked_changes(tmp_path / "old.toml", None, None, None, None)
    with pytest.raises(HeedfulError, match=r"train.pass_tokens is now called train.micro_batch_tokens"):
        asked_changes(None, {"train.pass_tokens": 5}, None, None, None)


def test_a_budget_in_steps_replaces_the_presets_minutes():
    recipe = override(preset_settings("quick"), {"train.steps": "7", "train.optimizer": " Adam"}).train
    assert (recipe.steps, recipe.minutes, recipe.optimizer) == (7, 0, "adam")


@pytest.mark.parametrize("name", PRESETS)
def test_resolved_settings_give_the_same_config_back(name):
    config = Config.from_settings(preset_settings(name))
    assert Config.from_settings(config.settings()) == config


def test_paper_small_differs_from_the_paper_only_in_size():
    paper, small = (Config.from_settings(preset_settings(name)).settings() for name in ("paper", "paper-small"))
    sizes = {"d_model", "d_ff", "heads", "encoder_layers", "decoder_layers", "size", "batch_tokens", "steps"}
    assert {key.split(".")[1] for key in paper if paper[key] != small[key]} == sizes


def test_paper_big_is_the_last_row_of_table_3():
    paper, big = (Config.from_settings(preset_settings(name)).settings() for name in ("paper", "paper-big"))
    assert {key: value for key, value in big.items() if paper[key] != value} == {
        "model.d_model": 1024,
        "model.d_ff": 4096,
        "model.heads": 16,
        "model.dropout": 0.3,
        "train.steps": 300_000,
        "train.average_checkpoints": 20,
        "train.average_gap": pytest.approx(10 / (3.5 * 24 * 60), rel=0.01),
    }


def test_a_new_setting_does_not_rename_stored_studies_until_it_is_used():
    """If this fails after you have added a setting, list it in `_LATER`."""
    assert hashlib.sha256(json.dumps(Config().identity(), sort_keys=True).encode()).hexdigest()[:8] == "df2f6880"
    assert override({}, {"model.qk_norm": True}).identity() == Config().identity() | {"model.qk_norm": True}


def test_a_settings_file_may_have_tables_dotted_keys_a_bom_and_crlf(tmp_path):
    path = tmp_path / "recipe.toml"
    path.write_bytes(b"\xef\xbb\xbfvocab.size = 900\r\n\r\n[model]\r\nheads = 2\r\n")
    assert read_settings(path) == {"vocab.size": 900, "model.heads": 2}
    path.write_text("[model]\nheads 2\n")
    with pytest.raises(HeedfulError, match=r"recipe.toml.*line 2"):
        read_settings(path)
