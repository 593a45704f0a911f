import pickle

import numpy as np
import pytest

import hivekit as hk
from hivekit.core.errors import InputError
from hivekit.lab.simulation import Rng, mix

SHAPES = ["uniform", "hidden", "specialists"]


def test_splitmix_check_values():
    assert Rng(0).draw() == 7960286522194355700
    assert mix(1, 0) == 13757245211066428519


def test_an_array_of_seeds_draws_as_each_would_alone():
    seeds = [0, 1, 2**63, 2**64 - 1]
    together, alone = Rng(mix(np.array(seeds, np.uint64), 7)), [Rng(mix(s, 7)) for s in seeds]
    for bound in (1, 5, 1000):
        assert together.below(bound).tolist() == [rng.below(bound) for rng in alone]


@pytest.mark.parametrize("shape", SHAPES)
def test_a_room_depends_on_its_number_and_the_seed_alone(shape):
    many = hk.simulate(50, shape=shape)
    few = pickle.loads(pickle.dumps(hk.simulate(20, shape=shape).take([19, 3])))
    assert np.array_equal(few.chunk().scores, many.chunk().scores[[19, 3]])
    assert not np.array_equal(
        hk.simulate(50, shape=shape, seed=2).chunk().scores, many.chunk().scores
    )


def test_names_go_on_past_the_first_eight():
    room = hk.simulate(1, members=9, options=10).room(0)
    assert room.members[-2:] == ("reviewer", "seat8")
    assert room.options[-3:] == ("pilot", "topic8", "topic9")


def test_all_but_the_holder_of_the_fact_favour_the_decoy():
    chunk = hk.simulate(200, shape="hidden", noise=0).chunk()
    rooms, decoys = np.nonzero(chunk.owners >= 0)
    assert rooms.tolist() == list(range(200))
    is_holder = chunk.owners[rooms, decoys, None] == np.arange(5)
    assert np.array_equal(
        chunk.favourites, np.where(is_holder, chunk.truth[:, None], decoys[:, None])
    )


@pytest.mark.parametrize(("asked", "appointed"), [(0, 0), (2, 2), (9, 3)])
def test_specialists_are_distinct_members(asked, appointed):
    owners = hk.simulate(50, members=3, shape="specialists", specialists=asked).chunk().owners
    assert {len(set(row) - {-1}) for row in owners.tolist()} == {appointed}
    assert set((owners >= 0).sum(axis=1)) == {appointed}


def test_selected_members_keep_their_readings_and_their_options():
    rooms = hk.simulate(50, shape="specialists")
    whole, part = rooms.chunk(), rooms.select(members=["scout", "critic"]).chunk()
    assert np.array_equal(part.scores, whole.scores[:, [3, 1]])
    assert np.array_equal(
        part.owners, np.select([whole.owners == 3, whole.owners == 1], [0, 1], -1)
    )


def test_changing_a_setting_gives_the_rooms_simulated_with_it():
    changed = hk.simulate(10).replace(noise=30)
    assert changed.fingerprint == hk.simulate(10, noise=30).fingerprint
    assert changed.fingerprint != hk.simulate(10).fingerprint


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"count": 0}, "count is 0"),
        ({"count": 2.5}, "count is 2.5"),
        ({"count": 10**12}, "number of rooms"),
        ({"members": 1}, "members is 1"),
        ({"members": 10**6}, "members is 1000000"),
        ({"options": 1}, "options is 1"),
        ({"noise": -1}, "noise is -1"),
        ({"seed": -1}, "seed is -1"),
        ({"shape": "hiden"}, "shape is 'hiden'.*'hidden'"),
    ],
)
def test_bad_arguments_are_named(arguments, cause):
    with pytest.raises(InputError, match=cause):
        hk.simulate(**arguments)
