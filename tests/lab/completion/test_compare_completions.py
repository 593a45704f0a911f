import math

import pytest
from scipy import stats

import hivekit as hk
from hivekit.core.errors import InputError
from hivekit.host.models import Reply, ToolCall
from hivekit.lab.completion import compare_completions
from hivekit.lab.statistics import paired_difference
from hivekit.lab.studies.results import IncompleteWarning
from tests.support.plugins import hook_package, python

TASKS = {f"t{steps}": str(steps) for steps in range(8)}
POLICIES = {"short": {"turn_wall": 3}, "long": {}, "longer": {"turn_wall": 99}}


def counts_down(turn):
    if left := int(turn.work):
        turn.tools.broadcast(str(left - 1))
    else:
        turn.tools.complete_episode("lift-off")


SEATS = {"ada": counts_down, "bo": counts_down}


def lifted_off(completion):
    return completion.outcome.answer == "lift-off"


@pytest.fixture(scope="module")
def results():
    return compare_completions(TASKS, SEATS, POLICIES, score=lifted_off)


def test_a_wall_is_scored_and_the_batch_goes_on(results):
    summary = results.summary()
    assert list(summary) == ["score", "low", "high", "completed", "turns", "waves", "calls"]
    assert summary["score"].to_dict() == {"short": 3 / 8, "long": 1, "longer": 1}
    assert summary.loc["long", "turns"] == 4.5
    assert results.episode("short", "t5").status == "turn_wall"
    assert results.notes == ["longer and long gave the same outcomes, turns and answers."]


def test_shares_are_paired_and_corrected(results):
    expected = paired_difference([1] * 8, [1] * 3 + [0] * 5, confidence=0.975)
    assert results.versus("short").loc["long"].to_list() == pytest.approx(
        [5 / 8, expected.low, expected.high, 2 * expected.p_value]
    )


def test_other_scores_get_a_paired_t_test_that_repeats_do_not_sharpen():
    def run(repeats):
        score = lambda completion: -completion.report.turns  # noqa: E731
        return compare_completions([*"01234"], SEATS, POLICIES, score=score, repeats=repeats)

    expected = stats.ttest_rel([-min(n, 3) for n in range(1, 6)], [-n for n in range(1, 6)])
    for results in (run(1), run(2)):
        found = results.difference("short", "long")
        assert (found.low, found.high) == pytest.approx(tuple(expected.confidence_interval()))
        assert found.p_value == pytest.approx(expected.pvalue)
    assert math.isnan(results.difference("longer", "long").low)


def test_a_rerun_skips_finished_episodes_unless_the_team_changed():
    store, turns = hk.Store(), []

    def run(word):
        def ada(turn):
            turns.append(turn)
            turn.tools.complete_episode(word)

        compare_completions(["Go."], {"ada": ada}, {"default": {}}, score=lifted_off, store=store)
        return len(turns)

    assert [run("lift-off"), run("lift-off"), run("abort")] == [1, 1, 2]


def test_a_limit_leaves_episodes_unscored_until_a_rerun():
    call = ToolCall(id="1", name="complete_episode", arguments='{"message": "lift-off"}')
    model = hk.ScriptedModel([Reply(tool_calls=[call], input_tokens=10, output_tokens=2)])
    options = {"score": lifted_off, "store": hk.Store(), "concurrency": 1}
    arguments = ["One.", "Two.", "Three."], {"ada": model}, POLICIES
    with pytest.warns(IncompleteWarning, match="3 limit"):
        stopped = compare_completions(*arguments, limits=hk.Limits(calls=2), **options)
    assert stopped.summary().loc["long", ["score", "unscored"]].to_list() == [1, 1]
    finished = compare_completions(*arguments, **options)
    assert (finished.complete, len(model.requests)) == (True, 3)
    assert finished.summary().loc["longer", ["calls", "tokens"]].to_list() == [1, 12]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"tasks": "Go."}, "tasks is"),
        ({"tasks": ["1", None]}, "The task 1"),
        ({"policies": [{}]}, "policies is"),
        ({"score": lambda completion: None}, "score gave None"),
        ({"repeats": 0}, "repeats is 0"),
        ({"role": {}}, "Did you mean 'roles'"),
    ],
)
def test_bad_arguments_are_named(arguments, message):
    given = {"tasks": ["1"], "seats": SEATS, "policies": POLICIES, "score": lifted_off}
    with pytest.raises(InputError, match=message):
        compare_completions(**given | arguments)


def test_an_edited_hook_starts_afresh(tmp_path):
    def seat(turn):
        turn.tools.complete_episode("new" if "NEW" in turn.prompt else "old")

    def answer(hooks):
        options = {"score": bool, "store": tmp_path / "c.db", "hooks": hooks}
        return compare_completions(["?"], {"ada": seat}, {"p": {}}, **options).to_frame().answer[0]

    plugin = hook_package(tmp_path, "before_model", python("print('OLD')"))
    assert answer(plugin) == answer(hk.plugins.HookSet(lambda event: "OLD")) == "old"
    (script,) = plugin.rglob("*.py")
    script.write_text(python("print('NEW')"))
    assert answer(plugin) == answer(hk.plugins.HookSet(lambda event: "NEW")) == "new"


def test_a_score_that_rests_on_a_crashed_seat_is_noted():
    results = compare_completions(["0", "no number"], SEATS, {"p": {}}, score=lifted_off)
    assert results.notes[0].startswith("In 1 of 2 scored episodes a seat raised")


def test_a_judge_is_limited_and_is_not_paid_twice():
    judge = hk.ScriptedModel("yes")
    arguments = TASKS, SEATS, {"long": {}}
    options = {"score": lambda done: judge(done.labels["task"]) == "yes", "store": hk.Store()}
    with pytest.warns(IncompleteWarning, match="6 limit"):
        compare_completions(*arguments, limits=hk.Limits(calls=2), **options)
    assert len(judge.requests) == 2
    finished = compare_completions(*arguments, **options)
    assert (finished.complete, len(judge.requests)) == (True, 8)
    assert finished.summary().loc["long", ["score", "calls"]].to_list() == [1, 0]


def test_no_change_to_the_study_renews_its_limit():
    model = hk.ScriptedModel("Thinking it over.")
    same = {"score": bool, "store": hk.Store(), "limits": hk.Limits(calls=4)}
    for tasks, roles in ((["a", "b"], None), (["a", "b", "c"], None), (["a"], {"ada": "Counts"})):
        with pytest.warns(IncompleteWarning):
            compare_completions(tasks, {"ada": model}, {"p": {}}, roles=roles, **same)
    assert len(model.requests) == 4


@pytest.mark.filterwarnings("ignore::hivekit.host.events.HookWarning")
def test_a_hook_that_fails_is_among_the_findings():
    results = compare_completions(["1"], SEATS, {"p": {}}, score=bool, hooks=lambda event: 1 / 0)
    assert results.to_frame()["findings"][0] == "hook_failed"
    assert "ZeroDivisionError" in str(results.episode("p", 0).lint())


def test_an_episode_that_calls_no_model_counts_in_the_mean_tokens():
    call = ToolCall(id="1", name="complete_episode", arguments='{"message": "lift-off"}')
    model = hk.ScriptedModel([Reply(tool_calls=[call], input_tokens=10, output_tokens=2)])
    results = compare_completions(
        ["0", "1"], {"ada": counts_down, "bo": model}, {"default": {}}, score=lifted_off
    )
    assert results.summary().loc["default", ["calls", "tokens"]].to_list() == [0.5, 6]
