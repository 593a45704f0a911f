"""What a table of scores comes to, in sentences: what to pick, by how much, and at what cost."""

import math
from collections.abc import Callable, Collection, Sequence

from hivekit.lab.statistics import SCORES, Estimate
from hivekit.lab.verdicts.table import ScoreTable

_A_POINT = 0.01


def advice(
    table: ScoreTable,
    *,
    votes: Collection[str] = (),
    simple: Collection[str] = (),
    deliberating: Collection[str] = (),
    about: Callable[[str], str] = lambda arm: "",
) -> list[str]:
    """The cheapest arm that is within a point of the best and not shown worse, and its rivals.

    Those are the strongest of the ``votes``, of the ``simple`` baselines and of the arms that are
    ``deliberating``, and a runner-up that ties or is the only rival. There is no pick if missing
    or seen rooms could overturn it. ``about`` gives what else to say of the pick.
    """
    ranked = table.ranked(table.contenders)
    if not ranked:
        why = table.doubts(table.contenders)
        return [
            f"No arm but a ceiling has a score, so there is nothing to recommend. {why}".strip()
        ]
    leader, tolerance = ranked[0], _A_POINT if table.within == SCORES else 0.0
    close = [arm for arm in ranked if table.mean(arm) >= table.mean(leader) - tolerance]
    pick = next(
        arm
        for arm in _cheapest_first(table, close)
        if arm == leader or not _gain(table, arm, leader).high < 0
    )
    if unsure := _could_overturn(table, pick, leader, tolerance):
        return [f"No arm can be picked on these {table.unit}. {table.doubts(unsure)}"]

    top = "most accurate" if table.within == SCORES else "highest scoring"
    near = "within a point of" if tolerance else "as good as"
    second = next(iter(ranked[1:]), None)
    is_tied = second is not None and table.mean(second) == table.mean(leader)
    best = f"{'joint ' * is_tied}{top} arm here"
    why = best if pick == leader else f"cheapest arm {near} the best"
    lines = [f"Pick {pick!r}, the {why}: {_figures(table, pick)}."]
    if pick != leader and not _gain(table, pick, leader).low >= -tolerance:
        lines[0] += f" These {table.sample} are too few to confirm that it is so close."
    lines[0] = f"{lines[0]} {about(pick)}".rstrip()
    vote, plain, talker = (
        next((arm for arm in ranked if arm in kind), None) for kind in (votes, simple, deliberating)
    )
    roles = {vote: "", leader: f", the {top}", plain: ", the strongest simple baseline"}
    if pick == leader and (is_tied or not roles.keys() - {None, pick}):
        roles.setdefault(second, ", the runner-up")
    lines += [
        f"Against {rival!r}{role} ({_figures(table, rival)}), it {_standing(table, pick, rival)}."
        for rival, role in roles.items()
        if rival and rival != pick
    ]
    if talker and plain and talker != pick and not (plain == pick and talker in roles):
        lines.append(
            f"Deliberation, as {talker!r} ({_figures(table, talker)}), "
            f"{_standing(table, talker, plain)} against {plain!r}."
        )
    return lines


def _cheapest_first(table: ScoreTable, arms: Sequence[str]) -> list[str]:
    """By money. An arm with no known price is placed by its calls, beside the cheapest with one."""
    by_calls = sorted(arms, key=lambda arm: table.spent(arm, "calls"))
    priced = {arm for arm in arms if table.spent(arm, "cost") < math.inf}
    if table.price(priced) == "calls":
        return by_calls
    by_money = sorted((arm for arm in arms if arm in priced), key=lambda a: table.spent(a, "cost"))
    return [arm for arm in by_calls if arm == by_money[0] or arm not in priced] + by_money[1:]


def _could_overturn(table: ScoreTable, pick: str, leader: str, tolerance: float) -> list[str]:
    """The arms whose missing or seen rooms could make another arm the pick."""
    arms = table.contenders
    unsure = {arm for arm in arms if table.missing(arm) or table.entry(arm).seen}
    if table.entry(pick).seen or (arms == [pick] and unsure):
        return [pick]
    if not unsure:
        return []
    least = {arm: -math.inf if table.entry(arm).seen else table.possible(arm)[0] for arm in arms}
    surely_reached = max(least.values())
    price, threats = table.price(arms), []
    for arm in arms:
        most = table.possible(arm)[1]
        dearer = table.spent(pick, price) < table.spent(arm, price) < math.inf
        if dearer:
            could_win = {arm, pick} & unsure and most > least[pick] + tolerance
        else:
            could_win = {arm, pick, leader} & unsure and most >= surely_reached - tolerance
            could_win = could_win and (most > least[pick] or not _costs_alike(table, arm, pick))
        if could_win and arm != pick:
            threats.append(arm)
    return [pick, leader, *threats] if threats else []


def _costs_alike(table: ScoreTable, first: str, second: str) -> bool:
    price = table.price([first, second])
    return table.spent(first, price) == table.spent(second, price)


def _gain(table: ScoreTable, arm: str, rival: str) -> Estimate:
    return table.difference(arm, rival, comparisons=len(table.entries) - 1)


def _figures(table: ScoreTable, arm: str) -> str:
    mean, spend = table.mean(arm), table.entry(arm).spend
    words = f"{mean:.1%} right" if table.within == SCORES else f"a score of {mean:.4g}"
    if math.isnan(calls := spend.get("calls", math.nan)):
        return words
    each = table.unit.removesuffix("s")
    words += f" in {calls:.3g} call{'' if calls == 1 else 's'}"
    if spend.get("tokens", 0) > 0:
        words += f" and {spend['tokens']:,.0f} tokens"
    words += f" a{'n' * (each[0] in 'aeiou')} {each}"
    return words + (f", at a cost of {spend['cost']:,.4g}" if table.price([arm]) == "cost" else "")


def _standing(table: ScoreTable, arm: str, rival: str) -> str:
    found = _gain(table, arm, rival)
    scale, form, unit = (100, ".1f", " points") if table.within == SCORES else (1, ".4g", "")
    gain, low, high = (scale * value + 0 for value in (found.value, found.low, found.high))
    if found.standing == "in doubt":
        why = "seen" if table.entry(arm).seen or table.entry(rival).seen else "missing"
        return f"cannot be judged, because of {why} {table.unit}"
    if math.isnan(low):
        return f"differs by {gain:+{form}}{unit}, on too few {table.unit} for an interval"
    if found.standing == "better":
        return f"wins by {gain:{form}}{unit} ({found.level} {low:{form}} to {high:{form}})"
    if found.standing == "worse":
        return f"loses by {-gain:{form}}{unit} ({found.level} {-high:{form}} to {-low:{form}})"
    interval = f"{found.level} {low:+{form}} to {high:+{form}}"
    sample = "" if table.sample == table.unit else f", on {table.sample}"
    return f"shows no clear gap ({gain:+{form}}{unit}, {interval}{sample})"
