import math

import pytest
import torch
from torch import nn

from heedful import observe
from heedful.config import Config
from heedful.models.transformer import Transformer, sinusoidal_positions
from heedful.presets import preset_settings
from heedful.tokens import END, PAD, START

SOURCE = torch.tensor([[5, 6, 7, 8, END], [9, 10, END, PAD, PAD]])
TARGET = torch.tensor([[START, 11, 12, 13], [START, 14, 15, 16]])


def test_the_paper_preset_has_the_base_models_parameters():
    with torch.device("meta"):
        model = Transformer(Config.from_settings(preset_settings("paper")).model, 37_000)
    assert sum(parameter.numel() for parameter in model.parameters()) == 63_082_496


def test_positions_follow_the_papers_formula():
    table = sinusoidal_positions(torch.arange(300), 8)
    for position, i in [(0, 0), (1, 0), (7, 2), (257, 1), (299, 3)]:
        angle = position / 10_000 ** (2 * i / 8)
        assert table[position, 2 * i : 2 * i + 2].tolist() == pytest.approx(
            [math.sin(angle), math.cos(angle)], abs=1e-4
        )


def torch_twin(layer, kind):
    twin = kind(16, 4, 24, dropout=0.0, batch_first=True, norm_first=layer.self_residual.norm_first)
    attentions, norms = [(twin.self_attn, layer.self_attention)], [layer.self_residual, layer.feed_residual]
    if kind is nn.TransformerDecoderLayer:
        attentions.append((twin.multihead_attn, layer.cross_attention))
        norms.insert(1, layer.cross_residual)
    for theirs, ours in attentions:
        theirs.in_proj_weight.data = torch.cat([ours.w_q.weight, ours.w_kv.weight])
        theirs.in_proj_bias.data = torch.cat([ours.w_q.bias, ours.w_kv.bias])
        theirs.out_proj.load_state_dict(ours.w_o.state_dict())
    for number, residual in enumerate(norms, 1):
        setattr(twin, f"norm{number}", residual.norm)
    twin.linear1, twin.linear2 = layer.feed_forward.w_1, layer.feed_forward.w_2
    return twin


def test_the_whole_model_matches_torchs_own_layers(model):
    def embedded(tokens):
        return model.output_weight[tokens] * math.sqrt(16) + sinusoidal_positions(torch.arange(tokens.size(1)), 16)

    memory, x = embedded(SOURCE), embedded(TARGET)
    for layer in model.encoder:
        memory = torch_twin(layer, nn.TransformerEncoderLayer)(memory, src_key_padding_mask=SOURCE == PAD)
    memory, future = model.encoder_norm(memory), nn.Transformer.generate_square_subsequent_mask(4)
    for layer in model.decoder:
        x = torch_twin(layer, nn.TransformerDecoderLayer)(x, memory, future, memory_key_padding_mask=SOURCE == PAD)
    torch.testing.assert_close(model(SOURCE, TARGET), model.decoder_norm(x))


def test_a_later_target_token_cannot_change_an_earlier_prediction(model):
    changed = TARGET.clone()
    changed[:, 2] = 20
    before, after = model(SOURCE, TARGET), model(SOURCE, changed)
    assert torch.equal(before[:, :2], after[:, :2])
    assert not torch.allclose(before[:, 2:], after[:, 2:])


def test_padding_changes_nothing(model):
    torch.testing.assert_close(model(SOURCE, TARGET)[1:], model(SOURCE[1:, :3], TARGET[1:]))


def test_step_by_step_equals_teacher_forced_through_a_reordering(model):
    rows, state = torch.tensor([0, 1]), model.start(SOURCE)
    expected = model(SOURCE, TARGET)
    for position in range(4):
        if position == 2:
            rows = torch.tensor([1, 1, 0])
            state = state.select(rows)
        hidden, state = model.step(TARGET[rows, position], state)
        torch.testing.assert_close(hidden, expected[rows, position])


def test_observing_changes_nothing(model):
    unobserved = model(SOURCE, TARGET)
    with observe.record(model) as calls, observe.gate(model, {"cross": torch.ones(2, 4)}):
        assert torch.equal(model(SOURCE, TARGET), unobserved)
    model(SOURCE, TARGET)
    assert {kind: len(layers) for kind, layers in calls.items()} == {"encoder": 2, "decoder": 2, "cross": 2}


@pytest.mark.parametrize("kind", ["encoder", "decoder", "cross"])
def test_recorded_rows_sum_to_one_and_reproduce_the_layers_output(model, kind):
    outputs = []
    for layer in observe.attention_layers(model, kind):
        layer.register_forward_hook(lambda _, __, output: outputs.append(output))
    with observe.record(model) as calls:
        model(SOURCE, TARGET)
    for call, output in zip(calls[kind], outputs, strict=True):
        torch.testing.assert_close(call.weights().sum(-1), torch.ones(output.shape[:3]))
        torch.testing.assert_close(call.weights() @ call.value, output)


def test_gating_a_head_equals_removing_its_output_weights(model):
    scales = torch.ones(2, 4)
    scales[1, 2] = 0
    with observe.gate(model, {"encoder": scales}):
        gated = model(SOURCE, TARGET)
    assert not torch.allclose(gated, model(SOURCE, TARGET))
    model.encoder[1].self_attention.w_o.weight.data[:, 8:12] = 0
    torch.testing.assert_close(gated, model(SOURCE, TARGET))
