"""Tables of right and wrong."""

import pandas as pd
import pytest

import hivekit as hk
from hivekit.core.errors import InputError
from tests.lab.readers.saved import column, frame, save

WIDE = "id,question,small,big\n1,Why?,False,True\n2,How?,0.5,True\n3,Who?,True,\n"
FORMS = {
    "long": "id,question,model,correct\n1,Why?,small,no\n1,Why?,big,YES\n2,How?,small,50%\n"
    "2,How?,big,1\n3,Who?,small,right\n3,Who?,big,NA\n",
    "german excel": "Run 3\nID;Prompt;small;big\n1;Why?;FALSCH;WAHR\n2;How?;0,5;WAHR\n"
    "3;Who?;WAHR;\nMittelwert;;0,5;1\n",
    "details": "id,question,fold,small,small_correct,big_correct,note\n1,Why?,0,Oslo,0,1,\n"
    "2,How?,1,Rome,0.5,1,odd\n3,Who?,0,Bern,1,,\n",
}


def test_scores_are_the_models_accuracies_and_prices_their_costs():
    rooms = hk.read_scores(frame(WIDE), prices={"small": 1, "big": 20})
    summary = hk.compare(rooms, {name: hk.arms.Solo(name) for name in rooms.members}).summary()
    assert summary[["accuracy", "cost"]].to_numpy().tolist() == [[0.5, 1], [1, 20]]
    assert hk.read_scores(rooms.to_frame()).fingerprint == rooms.fingerprint
    with pytest.raises(InputError, match="answers"):
        hk.compare(rooms, {"vote": hk.arms.Vote()})


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_rooms(tmp_path, form):
    rooms = hk.read_scores(save(tmp_path, FORMS[form]))
    assert rooms.fingerprint == hk.read_scores(frame(WIDE)).fingerprint


def test_a_wide_table_needs_no_ids_and_may_give_each_models_cost():
    table = pd.DataFrame({"a": [True, False], "b": 1, "a|total_cost": [2, 3], "b_cost": 9})
    rooms = hk.read_scores(table)
    assert (rooms.members, column(rooms, "cost")) == (("a", "b"), [2, 9, 3, 9])


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("0.5", "7", "row 3: the score of 'small' is 7. Scale"),
        ("0.5", "maybe", "row 3: small is 'maybe'. Write true, false"),
        ("3,Who?", "2,How?", "row 4: the model 'small' answers question '2' again"),
    ],
)
def test_a_bad_score_is_named(tmp_path, old, new, cause):
    with pytest.raises(InputError, match=cause):
        hk.read_scores(save(tmp_path, WIDE.replace(old, new)))


def test_a_routing_benchmark_gives_its_known_accuracies(shared):
    rooms = hk.read_scores(shared / "data/scores/mmlu.csv.gz")
    assert (len(rooms), rooms.members) == (6991, ("mixtral-8x7b", "gpt-4-1106"))
    assert rooms.member_scores().mean(axis=0).round(3).tolist() == [0.681, 0.807]


def test_a_frame_saved_with_its_index_and_no_known_heading(tmp_path):
    rooms = hk.read_scores(save(tmp_path, ",small,big\n0,✅,❌\n1,❌,✅\n"))
    assert (len(rooms), rooms.members) == (2, ("small", "big"))
