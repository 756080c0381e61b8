import shutil

import numpy as np
import pytest

import chargebook
from chargebook.notes import thinning, weights
from chargebook.notes.local import LocalReader
from tests.helpers import with_note


@pytest.fixture
def own(tmp_path):
    """A reader's folder, with the files that `chargebook train` writes."""
    folder = tmp_path / "own"
    folder.mkdir()
    for name in (weights.DIFFERENCE, weights.SETTINGS, weights.VOCABULARY):
        shutil.copyfile(weights.SHIPPED / name, folder / name)
    return folder


def test_the_shipped_blocks_were_made_for_the_shipped_weights():
    found = thinning.find(weights.SHIPPED, weights.version(weights.SHIPPED))
    assert found, "Run `python -m training.thin`."


def test_a_layers_weights_come_back_to_within_half_a_step(tmp_path):
    matrix = np.array([[1.27, -200.0], [0.004, 50.0]], np.float32)
    saved = {"layers.1.widen.weight": matrix, "layers.10.widen.bias": matrix[0]}
    thinning.save(tmp_path / "blocks.npz", saved, "any")
    ((name, found),) = thinning.load(tmp_path / "blocks.npz", "layers.1").items()
    assert name == "widen.weight"
    assert (np.abs(found - matrix) <= [0.005, 0.8]).all()


def test_a_reader_with_no_blocks_reads_at_full_width(book, own, model):
    found = with_note(book, "MJ-77 reversed PST-4008 on 20 May.", reader=str(own))
    assert found["reversed"] == ["PST-4008"]


@pytest.mark.parametrize("is_for_these_weights", [True, False])
def test_only_blocks_made_for_a_reader_change_its_version(own, cache_dir, is_for_these_weights):
    before = LocalReader(cache_dir, trained=own).version
    made_for = weights.version(own) if is_for_these_weights else "other weights"
    thinning.save(own / thinning.THINNED, {}, made_for)
    assert (LocalReader(cache_dir, trained=own).version != before) == is_for_these_weights


@pytest.mark.parametrize("content", [b"", b"damaged", b"PK\x03\x04 cut short"])
def test_damaged_blocks_are_refused(own, cache_dir, content):
    (own / thinning.THINNED).write_bytes(content)
    with pytest.raises(chargebook.ModelUnavailableError, match="is not a reader"):
        LocalReader(cache_dir, trained=own)
