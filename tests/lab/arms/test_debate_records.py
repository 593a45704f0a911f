"""Recorded debates: reading them, deciding them again, and learning from them."""

import io
import random
import zipfile

import pandas as pd
import pytest

import hivekit as hk
from hivekit.lab.arms import Debate

Learned = hk.participants.Learned
pytestmark = pytest.mark.filterwarnings("ignore:.*No answer was found")


def made_up(questions=30, sizes=(3, 5), answers=("41", "42", "43", ""), seed=0):
    """A table of debates in which members mostly keep their answer or copy a peer's."""
    luck, rows = random.Random(seed), []
    for size in sizes:
        for question in range(questions):
            said = luck.choices(answers, [2, 4, 1, 1], k=size)
            for number in (1, 2, 3):
                about = {"team": f"of {size}", "question_id": f"q{question}", "gold": answers[1]}
                rows += [
                    {**about, "model": f"m{seat}", "round": number, "answer": one, "cost": number}
                    for seat, one in enumerate(said)
                ]
                said = [luck.choice([one, one, luck.choice(said)]) for one in said]
    return pd.DataFrame(rows)


@pytest.fixture(scope="module")
def debates():
    return hk.read_debates(made_up())


def rows(rooms, arm, **options):
    return hk.compare(rooms, {"arm": arm}, **options).to_frame()


@pytest.mark.parametrize("answers", [("41", "42", "43", ""), ("A", "B", "C", "")])
def test_both_engines_give_the_same_rows(answers):
    debates = hk.read_debates(made_up(12, answers=answers))
    grid = {
        "rounds": [1, 3],
        "quorum": [None, 0.4, 2 / 3],
        "stable": [1, 2],
        "protocol": ["plurality", "majority"],
    }
    fast, slow = (hk.sweep(debates, Debate(), grid, engine=e) for e in ("auto", "readable"))
    pd.testing.assert_frame_equal(fast.to_frame(), slow.to_frame())


def test_other_arms_see_only_the_blind_round(debates):
    blind = made_up().query("round == 1").drop(columns="round").rename(columns={"team": "repeat"})
    assert rows(debates, hk.arms.Vote()).equals(rows(hk.read_answers(blind), hk.arms.Vote()))
    assert rows(debates, Debate(rounds=1))["correct"].equals(
        rows(debates, hk.arms.Vote())["correct"]
    )


def test_teams_of_several_sizes_pay_for_their_own_members(debates):
    spent = rows(debates, Debate())[["calls", "cost"]].drop_duplicates()
    assert spent.to_numpy().tolist() == [[9, 18], [15, 30]]
    assert len(debates) == 60 and len(set(debates.clusters)) == 30
    assert len(debates.select(teams="of 3")) == 30


def test_a_table_as_people_save_it(debates, tmp_path):
    table = made_up().assign(round=lambda t: "Round " + (t["round"] - 1).astype(str))
    table = table.rename(columns={"model": "Speaker", "round": "ROUND"})
    newest_first = table.sort_values("ROUND", ascending=False, kind="stable")
    (tmp_path / "d.csv").write_text("Debates\n\n" + newest_first.to_csv(sep=";", index=False))
    assert rows(hk.read_debates(tmp_path / "d.csv"), Debate()).equals(rows(debates, Debate()))
    assert rows(hk.read_debates(debates.to_frame()), Debate()).equals(rows(debates, Debate()))


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (made_up(2).drop(columns="team"), "replies twice in round 1.*'team'"),
        (made_up(2).drop(index=4), "'m1' in question 'q0' has 2 of the debate's 3 rounds"),
        (made_up(2).assign(round="last"), "round is 'last'"),
        (made_up(2).drop(columns="round"), "no column 'round'"),
    ],
)
def test_a_bad_table_is_named(table, message):
    with pytest.raises(hk.HivekitError, match=message):
        hk.read_debates(table)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"topology": "ring"}, "topology is 'ring', but these debates were recorded with 'full'"),
        ({"rounds": 4}, "rounds is 4"),
        ({"show": "answers"}, "show is 'answers'"),
        ({"members": ["m0", "m1"]}, "members is"),
        ({"protocol": "ranked"}, "needs new calls"),
        ({"participant": Learned()}, "has not been fitted"),
    ],
)
def test_what_the_record_cannot_answer_is_refused(debates, changes, message):
    with pytest.raises(hk.HivekitError, match=message):
        rows(debates, Debate(**changes))


@pytest.mark.parametrize("engine", ["auto", "readable"])
def test_a_debate_is_not_taken_past_its_record(debates, engine):
    early = hk.read_debates(made_up().query("question_id != 'q3' or round < 3"))
    assert len(rows(early, Debate(rounds=2), engine=engine)) == 60
    with pytest.raises(hk.HivekitError, match=r"'q3#of 3' was recorded for 2 round"):
        rows(early, Debate(), engine=engine)
    with pytest.raises(hk.HivekitError, match="rounds is 3"):
        rows(debates.select(members=["m0", "m1"]), Debate(), engine=engine)


def test_a_tuned_rule_is_saved_and_decides_live(debates, tmp_path):
    tuned = hk.tune(debates, Debate(), max_calls=8, seed=0)
    loaded = hk.load(hk.save(tuned.best, tmp_path / "rule.json"))
    assert loaded == tuned.best
    members = dict.fromkeys("abc", hk.ScriptedModel("Answer: 42"))
    assert hk.decide(loaded, "Six sevens?", members).answer == "42"


def test_a_learnt_model_predicts_from_first_answers_and_says_so(debates, tmp_path):
    train, test = debates.split()
    minds = Learned().fit(train)
    assert minds.weights()["own answer"] > 1
    report = minds.evaluate(test)
    assert list(report.index[2:]) == ["nobody changes", "everyone joins the plurality"]
    gaps = (report["unanimous"] - report["unanimous"]["recorded"]).abs()
    assert gaps["learned"] < gaps["everyone joins the plurality"]
    with pytest.raises(hk.HivekitError, match="fitted on 100%"):
        minds.evaluate(train)
    arm = hk.load(hk.save(Debate(rounds=5, topology="ring", participant=minds), tmp_path / "a"))
    results = hk.compare(test, {"ring": arm, "hive": hk.arms.Hive(participant=minds)})
    assert results.summary()["rounds"]["ring"] == 5
    assert results.summary()["decided"]["hive"] > 0.5
    assert "model's prediction" in " ".join(results.notes)
    with pytest.warns(UserWarning, match="fitted"):
        hk.compare(train, {"ring": arm})


def test_a_learnt_model_never_hands_over_the_gold(debates):
    unsaid = hk.read_debates(made_up().assign(gold="99"))
    assert rows(unsaid, Debate(participant=Learned().fit(debates)))["correct"].sum() == 0
    blind = Debate(participant=Learned(drawn_to_gold=False).fit(debates).replace(seen={}))
    assert rows(unsaid, blind)["decision"].equals(rows(debates, blind)["decision"])


def test_published_debates_load_from_their_archive(shared, tmp_path):
    from hivekit.lab.datasets.downloads import PUBLICATIONS

    with zipfile.ZipFile(data := io.BytesIO(), "w") as archive:
        archive.writestr("repo/config.json", "{}")
        for path in (shared / "data/transcripts/debate").iterdir():
            archive.write(path, f"repo/results/{path.name}")
    (tmp_path / "debates").mkdir()
    (tmp_path / "debates" / next(iter(PUBLICATIONS["debates"].hashes))).write_bytes(data.getvalue())
    debates = hk.datasets.debates(cache=tmp_path, base_url="http://127.0.0.1:9")
    assert (len(debates), debates.rounds, len(set(debates.teams))) == (20, 3, 2)


@pytest.mark.slow
def test_real_debates(shared):
    debates = hk.read_debates(shared / "data/debates/teams.csv.gz")
    assert debates.to_frame()["answer"].isna().mean() <= 0.1
    full, early = (
        hk.compare(debates, {"full": Debate(), "early": Debate(quorum=2 / 3)})
        .summary()
        .itertuples()
    )
    assert full.accuracy == pytest.approx(0.76, abs=0.015)
    assert early.calls <= 0.55 * full.calls and early.accuracy >= full.accuracy - 0.01
    halves = [debates.split(seed=seed) for seed in range(10)]
    reports = [Learned().fit(train).evaluate(test) for train, test in halves]
    gaps = pd.DataFrame(r.loc["learned"] - r.loc["recorded"] for r in reports).abs().mean()
    assert gaps["vote_accuracy"] <= 0.03 and gaps["member_accuracy"] <= 0.03
    assert gaps["unanimous"] <= 0.08


def test_a_trial_shows_its_own_rounds_beside_those_that_it_took(debates):
    tuned = hk.tune(debates, Debate(quorum=0.4), {"rounds": [2, 3]})
    assert tuned.trials["rounds_setting"].tolist() == [2, 3]
    assert (tuned.trials["rounds"] < [2, 3]).all()
    assert tuned.settings_of(tuned.winner) == tuned.settings


def test_predicted_rounds_are_not_charged_the_tokens_of_the_short_first_one():
    train, test = hk.read_debates(made_up().assign(tokens=lambda t: 100 * t["round"])).split()
    arm = Debate(participant=Learned().fit(train))
    spent = hk.compare(test, {"one": arm.replace(rounds=1), "three": arm}).summary()
    assert spent[["tokens", "cost"]].notna().to_numpy().tolist() == [[True] * 2, [False] * 2]
    for engine in ("readable", "compiled"):
        assert "tokens" not in hk.compare(test, hk.arms.Hive(), engine=engine).summary()


def test_what_is_printed_counts_the_questions_and_names_the_rule(debates):
    assert "30 questions in 60 debates" in debates.notes[0]
    assert "30 questions with free answers." in debates.notes
    swept = hk.sweep(debates, Debate(), {"quorum": [2 / 3]})
    assert "(30 questions)" in repr(debates) and "(30 questions)" in repr(swept)
    assert repr(swept.arms["quorum=2/3"]) == f"Debate(quorum={2 / 3})"
    for match, shown in ((Debate(rounds=2), "Debate(rounds=2)"), ("m0", "Solo(member=m0)")):
        verdict = hk.tune(debates, Debate(), {"stable": [1]}, match=match).verdict
        assert "(15 questions)" in verdict and f"for {shown}:" in verdict
