from pathlib import Path
from random import Random

import numpy as np
import pytest

from chargebook.notes import base_model, thinning, weights, wordings
from chargebook.notes.encoding import Encoder
from chargebook.notes.network import Network, exits_of
from chargebook.notes.trainer.calibrate import is_right
from chargebook.notes.trainer.examples import examples

CALIBRATION = sorted(Path(__file__).parents[2].glob("training/wordings/calibration/*.tsv"))


@pytest.fixture(scope="module")
def known(model):
    encoder = Encoder(model / base_model.TOKENIZER)
    return examples(wordings.load(*CALIBRATION)[::20], encoder, Random(0))


def network_of(model, *, thinned=True):
    blocks = weights.SHIPPED / thinning.THINNED if thinned else None
    return Network(weights.SHIPPED / weights.GRAPH, model, exits_of(weights.SHIPPED), blocks)


def answers(network, known):
    found = dict(network.answer([each["window"] for each in known]))
    return [found[position] for position in range(len(known))]


def test_an_answer_is_the_same_to_the_last_bit_alone_and_in_a_batch(model, known):
    network = network_of(model)
    together = answers(network, known)
    assert {each.layer for each in together} == {4, 6, 8, 12}
    for example, shared in zip(known, together, strict=True):
        (alone,) = answers(network, [example])
        assert (alone.layer, alone.doubt) == (shared.layer, shared.doubt)
        np.testing.assert_array_equal(alone.effects, shared.effects)
        np.testing.assert_array_equal(alone.days, shared.days)
        np.testing.assert_array_equal(np.hstack(alone.description), np.hstack(shared.description))


def test_more_notes_of_one_length_than_a_batch_holds_are_all_answered(model, known):
    found = answers(network_of(model), [known[0]] * (2100 // len(known[0]["tokens"]) + 1))
    assert len({each.doubt for each in found}) == 1


def test_the_thinned_blocks_read_as_the_whole_ones_do(model, known):
    thin, whole = (answers(network_of(model, thinned=each), known) for each in (True, False))
    assert [each.doubt for each in thin] != [each.doubt for each in whole]
    right_thin, right_whole = (sum(map(is_right, each, known)) for each in (thin, whole))
    assert right_whole >= 0.95 * len(known)
    assert right_thin >= right_whole - 2
