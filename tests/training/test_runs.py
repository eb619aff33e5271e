"""Runs that stop, go on, grow and are fine-tuned."""

from dataclasses import replace

import pytest
import torch

from earmark import EarmarkError
from earmark_tools.training import learning
from earmark_tools.training.checkpoint import Leg, read_checkpoint, write_checkpoint
from earmark_tools.training.distributed import World
from earmark_tools.training.examples import Examples
from earmark_tools.training.recipe import Recipe, Sizes
from earmark_tools.training.runs import CHECKPOINT, FINE_TUNING_STEPS, Request, continued, starting_point


def trained(examples, work, start=None, data="chords", **settings):
    recipe = replace(examples.recipe, **settings)
    run = continued(start, Leg(recipe, {"chords": 0.1}, data))
    learning.learn(replace(examples, recipe=recipe), run, work / CHECKPOINT, World(), lambda run: None)
    return read_checkpoint(work / CHECKPOINT)


@pytest.fixture(scope="module")
def work(examples, tmp_path_factory):
    trained(examples, folder := tmp_path_factory.mktemp("run"))
    return folder


@pytest.fixture
def finished(work):
    return read_checkpoint(work / CHECKPOINT)


def test_stopping_and_resuming_gives_the_same_weights(examples, finished, tmp_path, monkeypatch):
    class Stopping(Examples):
        def __getitem__(self, number):
            if number == 3:
                raise KeyboardInterrupt
            return super().__getitem__(number)

    monkeypatch.setattr(learning, "CHECKPOINT_SECONDS", 0)
    with pytest.raises(KeyboardInterrupt):
        trained(Stopping(**vars(examples)), tmp_path)
    start, recipe = starting_point(Request([], tmp_path))
    assert (start.step, recipe) == (3, examples.recipe)
    torch.testing.assert_close(trained(examples, tmp_path, start).weights, finished.weights, rtol=0, atol=0)


@pytest.mark.parametrize(
    "change",
    [{}, {"data": "more"}, {"network": Sizes(64, 96, (1, 2, 1))}, {"phones": (*Recipe.phones, "RR")}],
    ids=["steps", "data", "size", "phones"],
)
def test_a_run_goes_on_from_its_weights_whatever_is_added(examples, finished, tmp_path, change):
    before = finished.weights["network.stem.weight"].clone()
    later = trained(examples, tmp_path, finished, steps=7, seed=1, **change)
    assert [leg.steps for leg in later.legs] == [6, 1]
    assert 0 < (later.weights["network.stem.weight"][:32] - before).abs().max() < 1e-3


def test_a_change_with_no_steps_left_is_refused_and_loses_nothing(examples, finished, work):
    with pytest.raises(EarmarkError, match="has taken 6 steps, and its data changed"):
        trained(examples, work, finished, data="more")
    assert read_checkpoint(work / CHECKPOINT).name == finished.name


def test_a_network_cannot_shrink(work, tmp_path):
    (tmp_path / "recipe.yaml").write_text("network: {dilations: [1]}")
    with pytest.raises(EarmarkError, match="can only grow"):
        starting_point(Request([], work, recipe_file=tmp_path / "recipe.yaml"))


def test_a_snapshot_is_small_and_starts_a_run_of_its_own(examples, finished, work, tmp_path):
    write_checkpoint(snapshot := tmp_path / "weights.pt", finished.snapshot())
    assert snapshot.stat().st_size < (work / CHECKPOINT).stat().st_size / 3
    start, recipe = starting_point(Request([], tmp_path, snapshot))
    assert (recipe.steps, recipe.network) == (FINE_TUNING_STEPS, examples.recipe.network)
    assert recipe.rate < examples.recipe.rate
    tuned = trained(examples, tmp_path, start, steps=2)
    assert (tuned.step, tuned.total_steps) == (2, 8)
    assert starting_point(Request([], tmp_path, snapshot))[0].step == 2
    with pytest.raises(EarmarkError, match="did not begin with"):
        starting_point(Request([], work, snapshot))


def test_a_file_of_anything_else_is_named(finished, work, tmp_path):
    torch.save({"version": 1, "legs": print}, tmp_path / "code.pt")
    (tmp_path / "cut.pt").write_bytes((work / CHECKPOINT).read_bytes()[:9000])
    (tmp_path / "empty.pt").write_bytes(b"")
    for name in ("code.pt", "cut.pt", "empty.pt"):
        with pytest.raises(EarmarkError, match=f"{name}: it is not a file of weights"):
            read_checkpoint(tmp_path / name)


def test_a_twin_with_no_pace_stays_as_it_is(examples, finished, tmp_path):
    before = {name: x.clone() for name, x in finished.weights.items()}
    later = trained(examples, tmp_path, finished, steps=8, twin_pace=0)
    moved = {name.partition(".")[0] for name, x in later.weights.items() if not torch.equal(x, before[name])}
    assert moved == {"network"}
