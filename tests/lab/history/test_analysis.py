import math

import pandas as pd
import pytest

import hivekit as hk
from hivekit.core.errors import InputError
from hivekit.host.models import Reply
from hivekit.lab.history import HistoryWarning
from hivekit.lab.statistics import proportion
from tests.lab.history.samples import DEBATES, debate, rows, scripted, write


def counts(table):
    return dict(zip(table.index, rows(table, "count", "of"), strict=True))


def said(*lines):
    return hk.read_history(pd.DataFrame(lines, columns=["episode", "speaker", "text"]))


@pytest.mark.parametrize(
    ("text", "truth", "answer"),
    [
        ("Not (A), since it fails. **(C)**", "A", "C"),
        ("Both fit. The answer is (A) or (D).", "A", None),
        ("So she has 18 left.", "18", "18"),
        ("So she has 18 left.", "A", None),
        ("So she has 18 left.", None, None),
        ("TERMINATE", "18", None),
        ("42", None, "42"),
        ("Paris", "Rome", "paris"),
    ],
)
@pytest.mark.filterwarnings("ignore:No answer was found")
def test_a_guess_at_an_answer_counts_only_if_it_is_of_the_truths_kind(text, truth, answer):
    frame = pd.DataFrame({"speaker": ["a"], "text": text, "truth": truth})
    assert rows(hk.read_history(frame).answers(), "answer") == [(answer,)]


def test_debates_with_no_answer_stay_in_the_count_and_are_warned_of_once():
    log = {"One?": debate("B", "B", "B")} | {f"Q{n}?": debate("B", "-", "-") for n in range(3)}
    history = hk.read_history(log)
    with pytest.warns(HistoryWarning, match="No answer was found in 6 of 8 replies"):
        assert counts(history.accuracy(by=None)) == {"all": (1, 4)}
    assert history.vote_versus_final().loc["all", "episodes"] == 4
    assert history.episodes()["correct"].tolist() == [True, False, False, False]


@pytest.mark.filterwarnings("ignore:No answer was found")
def test_a_seat_stands_by_its_answer_in_talk_but_abstains_in_a_debate():
    frame = pd.DataFrame({"speaker": [*"abab"], "text": ["(A)", "(A)", "Hm, so.", "Ah, well."]})
    assert hk.read_history(frame).votes()["final"].tolist() == ["A"]
    assert rows(hk.read_history(frame.assign(round=[1, 1, 2, 2])).votes(), "final") == [(None,)]


def test_how_often_an_agent_gave_up_a_right_answer(tmp_path):
    write(tmp_path / "debates/one.json", DEBATES)
    history = hk.read_history(tmp_path / "debates")
    assert counts(history.flip_rates()) == {
        "changed": (3, 11),
        "right_to_wrong": (1, 3),
        "wrong_to_right": (2, 8),
        "conformed": (1, 3),
    }
    assert rows(history.flips(), "seat", "before", "answer", "peers", "conformed") == [
        ("agent_1", "A", "B", "B", True),
        ("agent_1", "D", "C", None, None),
        ("agent_2", "D", "C", None, None),
    ]
    assert counts(history.flip_rates(by="seat"))["agent_1", "right_to_wrong"] == (1, 2)
    assert counts(history.parse_failures(by=None)) == {"all": (1, 21)}


def test_an_interval_allows_for_answers_of_one_debate_going_together():
    debates = {f"Q{n}": debate("A", *["AB" if n % 2 else "AA"] * 5) for n in range(10)}
    found = hk.read_history(debates).flip_rates().loc["right_to_wrong"]
    clustered = proportion([n % 2 for n in range(10) for _ in range(5)], sorted([*range(10)] * 5))
    assert (found["low"], found["high"]) == pytest.approx((clustered.low, clustered.high))
    assert found["low"] < proportion([0, 1] * 25).low - 0.1


@pytest.mark.filterwarnings("ignore:No answer was found")
def test_a_vote_on_round_one_against_the_final_answer():
    history = hk.read_history(DEBATES | {"Tie?": debate("steps\n#### B", "BB", "AB", "--")})
    assert rows(history.votes(), "truth", "vote", "final") == [
        ("A", "B", "B"),
        ("C", "D", "C"),
        ("A", "B", "B"),
        ("B", "B", "B"),
    ]
    found = history.vote_versus_final().loc["all"]
    assert (found["vote"], found["final"], found["difference"]) == (0.25, 0.5, 0.25)
    assert found["low"] < 0 < found["high"]


@pytest.mark.parametrize("extract", [r"pick (\w+)", lambda text: text.split()[-1]])
def test_an_extractor_of_ones_own(extract):
    frame = pd.DataFrame({"speaker": "a", "text": ["I pick Rome", "pick x, no: pick oslo"]})
    history = hk.read_history(frame.assign(truth="ROME"), extract=extract)
    assert rows(history.flips(), "before", "answer", "was_correct") == [("rome", "oslo", True)]
    with pytest.raises(InputError, match="regular expression"):
        hk.read_history(frame, extract="(")


def test_a_table_sorted_by_agent_is_still_judged_round_by_round():
    frame = pd.DataFrame({"speaker": [*"aabb"], "round": [1, 2, 1, 2], "text": [*"ABBB"]})
    assert rows(hk.read_history(frame).flips(), "seat", "conformed") == [("a", True)]


def test_floor_share_and_repetition():
    history = said(
        (1, "a", "The red one is best."),
        (1, "a", "the RED one is best!"),
        (1, "b", "The red one is best."),
        (1, "a", "On reflection, blue."),
        (2, "a", "The red one is best."),
        (2, "b", "Yes"),
        (2, "user", "Go on."),
    )
    assert history.floor_share()["share"].to_dict() == {"a": 0.625, "b": 0.375}
    assert counts(history.repetition()) == {"a": (1, 2)}
    with pytest.raises(InputError, match="overlap is 80"):
        history.repetition(overlap=80)


def test_who_cites_silences_and_refers_to_whom():
    store = hk.Store()
    lines = [
        ("ana", "!propose #red"),
        ("bo", "!propose #blue Ask @CY, not `@ana`."),
        ("cy", "!object >2 ^3 ^3 ^99\n!object >3 with no grounds"),
    ]
    episode = scripted(store, "e", *lines, policy={"turn_budget": 3, "quorum.threshold": 2})
    assert episode.standings()["silenced"].tolist()[-2:] == [("ana",), ()]
    assert hk.read_history(store).interactions()["count"].to_dict() == {
        ("cites", "cy", "bo"): 1,
        ("objects", "cy", "ana"): 1,
        ("objects", "cy", "bo"): 1,
        ("refers", "bo", "cy"): 1,
        ("silences", "cy", "ana"): 1,
    }


def test_outcomes_parse_failures_and_quorum_by_policy():
    store = hk.Store()
    agree = [("ana", "!propose #red"), ("bo", "!propose #red"), ("cy", "!propse #red")]
    for threshold, truth in [(2, "red"), (2, "blue"), (3, "red")]:
        policy = {"quorum.threshold": threshold, "turn_budget": 5}
        scripted(store, f"{threshold}{truth}", *agree, policy=policy, labels={"truth": truth})
    hk.Episode("Fails.", {"ana": lambda turn: 1 / 0}, store=store, labels={"truth": "x"}).run()
    assert counts(hk.read_history(store).accuracy(by=None)) == {"all": (1, 3)}
    history, by = hk.read_history(store).select(seat="bo"), "quorum.threshold"
    assert history.episodes()["policy"].nunique() == 2
    outcomes = counts(history.outcomes(by))
    assert (outcomes[2, "converged"], outcomes[3, "converged"]) == ((2, 2), (0, 1))
    assert counts(history.accuracy(by)) == {2: (1, 2), 3: (0, 1)}
    assert counts(history.parse_failures(by)) == {2: (2, 8), 3: (3, 5)}
    assert rows(history.turns_to_quorum(by), "reached", "turns") == [(2, 2.0), (0, None)]
    assert rows(history.votes(), "vote", "final") == [("red", "red")] * 2 + [("red", None)]
    with pytest.raises(InputError, match="holds lists"):
        history.outcomes("labels")


def test_private_facts_count_when_their_holder_tells_them():
    facts = {"ana": ["The north bridge closed on Monday."], "bo": "Blue paint costs 40 euros."}
    lines = [
        ("ana", "!evidence Since Monday the north bridge is shut."),
        ("bo", "!propose #blue"),
        ("cy", "Blue paint costs 40 euros."),
    ]
    episode = scripted(None, "e", *lines, labels={"private_facts": facts})
    history = hk.read_history(episode.store)
    assert rows(history.private_facts(), "seat", "sequence") == [("ana", 2), ("bo", None)]
    assert counts(history.disclosure()) == {"default": (1, 2)}
    assert counts(history.disclosure(match=lambda fact, text: fact in text)) == {"default": (0, 2)}


def test_costs_count_what_was_needed_and_what_was_paid_and_never_guess():
    def counted(messages):
        return Reply(text="Hm.", input_tokens=10, output_tokens=2)

    seats = {"a": hk.ChatSeat(counted), "b": hk.ChatSeat(lambda messages: "Hm.")}
    store = hk.Store()
    for _ in range(2):
        hk.Episode("Why?", seats, store=store, policy={"turn_budget": 2}).run()
    costs = hk.read_history(store).costs()
    assert costs.index.tolist() == [("a", "seat"), ("b", "seat")]
    assert rows(costs, "calls", "cached", "input_tokens", "paid_tokens", "cost") == [
        (2, 1, 20, 12, None),
        (2, 1, None, None, None),
    ]


def test_error_correlation_and_calibration_of_a_small_table():
    answers = {"x": "ABBA", "y": "ABCA", "z": "AAAA"}
    table = [
        (n, model, "A", answer, 3, 0.7 if model == "x" else 1.0)
        for model, given in answers.items()
        for n, answer in enumerate(given)
    ]
    columns = ["question_id", "model", "gold", "answer", "n_options", "confidence"]
    rooms = hk.read_answers(pd.DataFrame(table, columns=columns))
    pairs = rooms.error_correlation()
    assert pairs.loc[("x", "y")].tolist()[:3] == pytest.approx([1, 2, 0.5])
    assert math.isnan(pairs.loc[("x", "z"), "correlation"])
    assert rooms.calibration()["accuracy"].to_dict() == {0.7: 0.5, 0.9: 0.75}
    assert rooms.calibration(by_member=True).loc[("z", 0.9), "accuracy"] == 1
    with pytest.raises(InputError, match="needs the probabilities"):
        hk.simulate(10).calibration()
    assert len(hk.simulate(50, members=4).error_correlation()) == 6


@pytest.mark.parametrize(
    ("name", "phi", "same"), [("mmlu_pro", 0.41, 0.416), ("stated_confidence", 0.51, 0.937)]
)
def test_the_published_figures_of_real_models(shared, name, phi, same):
    rooms = hk.read_answers(shared / f"data/answers/{name}.csv.gz")
    means = rooms.error_correlation().mean()
    assert (round(means["correlation"], 2), round(means["same_answer"], 3)) == (phi, same)
    if "probabilities" in rooms.offers:
        assert rows(rooms.calibration(bins=1).round(2), "confidence", "accuracy") == [(0.9, 0.82)]


def debated(*answers, truth):
    rows = [
        ("e", at // 3, "abc"[at % 3], f"Answer: {one}", truth) for at, one in enumerate(answers)
    ]
    return pd.DataFrame(rows, columns=["episode", "round", "speaker", "text", "truth"])


def test_a_truth_of_true_is_the_answer_yes():
    history = hk.read_history(debated("yes", "no", "no", "no", truth=True))
    assert counts(history.flip_rates())["right_to_wrong"] == (1, 1)


def test_truths_that_no_answer_could_equal_give_no_figure():
    with pytest.warns(HistoryWarning, match="such as 'A' cannot equal truths such as '1'"):
        assert counts(hk.read_history(debated("A", "B", truth=1)).accuracy(None)) == {"all": (0, 0)}


def test_a_truth_may_be_the_text_of_an_option():
    table = debated("A", "A", "B", truth="Seven")
    for about in ({"task": "Prime? A) seven B) nine"}, {"options": '["seven", "nine"]'}):
        assert counts(hk.read_history(table.assign(**about)).accuracy(None)) == {"all": (1, 1)}
    store, options = hk.Store(), {"A": "Refund", "B": "Deny"}
    agree = [(seat, "!propose #A") for seat in ("ana", "bo", "cy")]
    for truth in ("refund", "a", "Deny"):
        scripted(store, truth, *agree, options=options, labels={"truth": truth})
    history = hk.read_history(store)
    assert rows(history.episodes(), "truth", "correct") == [("A", True), ("A", True), ("B", False)]
    assert history.answers()["correct"].sum() == 2 * len(history.answers()) / 3
    scripted(store, "stray", *agree, options=options, labels={"truth": "escalate"})
    with pytest.warns(HistoryWarning, match="'escalate' is not among"):
        assert rows(hk.read_history(store).accuracy(None), "of", "unscored") == [(3, 1)]


def test_an_import_without_scores_is_scored_by_its_final_answer():
    history = hk.read_history(debated("A", "B", "B", truth="B"))
    assert counts(history.accuracy(by=None)) == {"all": (1, 1)}


@pytest.mark.parametrize("name", ["m.csv", "m.xlsx", "m.jsonl"])
def test_flips_are_the_same_after_an_export(tmp_path, name):
    history = hk.read_history(debated(*"ABBBAA", truth="A"))
    again = hk.read_history(history.export(tmp_path / name))
    pd.testing.assert_frame_equal(again.flip_rates(), history.flip_rates())


def test_an_export_asks_for_the_extractor_that_it_could_not_hold(tmp_path):
    file = hk.read_history(debated("A", truth="A"), extract="(A)").export(tmp_path / "m.jsonl")
    with pytest.warns(HistoryWarning, match="Pass it again"):
        hk.read_history(file)
    assert hk.read_history(file, extract="(A)").notes == ()


def test_files_can_be_given_as_a_list(tmp_path):
    files = [tmp_path / "one.csv", tmp_path / "two.csv"]
    for file in files:
        debated("A", "B", truth="A").to_csv(file, index=False)
    assert len(hk.read_history(files)) == len(hk.read_history(list(map(str, files)))) == 2


def test_debates_in_one_table_are_told_apart_by_their_question_or_refused():
    both = pd.concat([debated(*"AAAA", truth="A"), debated(*"BBBB", truth="B")], ignore_index=True)
    with pytest.raises(InputError, match="truth is 'B', but 'A' earlier in its episode"):
        hk.read_history(both)
    history = hk.read_history(both.drop(columns="episode").assign(question=both["truth"] + "?"))
    assert (len(history), len(history.flips())) == (2, 0)
