"""Finding the runs in a JSON value, and the layout that they are in."""

from typing import Any

from hivekit.core.errors import InputError
from hivekit.lab.history.formats import chats, debates, inspect_ai, langchain, spans
from hivekit.lab.history.formats.conversation import (
    CONVERSATION_KEYS,
    TRUTH_KEYS,
    ImportedRun,
    LogFormat,
)
from hivekit.lab.readers.inspect_logs import (
    current_layout,
    holds_ratings,
    is_inspect_log,
    unfinished_note,
)

# The more particular layouts come first: nearly any of them also passes for OpenAI's.
FORMATS: dict[str, LogFormat] = {
    "inspect": inspect_ai.INSPECT,
    "debate": debates.DU,
    "mallm": debates.MALLM,
    "otel": spans.OTEL,
    "langchain": langchain.LANGCHAIN,
    "autogen": chats.AUTOGEN,
    "ag2": chats.AG2,
    "magentic_one": chats.MAGENTIC_ONE,
    "openai": chats.OPENAI,
}
OTHER_LAYOUTS = {
    "store": "a hivekit store",
    "export": "what History.export writes",
    "table": "a CSV, Excel or Parquet table with speaker and text columns",
}


class UnknownLayout(InputError):
    """A file is in none of the layouts that hivekit reads."""

    @classmethod
    def of(cls, name: str) -> "UnknownLayout":
        known = {**{key: form.layout for key, form in FORMATS.items()}, **OTHER_LAYOUTS}
        listed = "".join(f"\n  {key}: {layout}" for key, layout in known.items())
        return cls(
            f"{name} holds no messages in a known layout. These are known, by format=:{listed}\n"
            "For any other, make a frame with a row for each message:\n"
            '  hk.read_history(pd.DataFrame({"episode": [...], "speaker": [...], "text": [...]}))'
        )


def read_document(
    value: Any, name: str, format: str | None, notes: list[str]
) -> dict[str, ImportedRun]:
    """The conversations in a JSON value, by their names within it. A lone one is named ``""``."""
    runs = _split(value)
    fitting = (key for key, form in FORMATS.items() if any(map(form.recognises, runs.values())))
    recognised = "inspect" if is_inspect_log(value) else next(fitting, None)
    if recognised == "inspect":
        notes += unfinished_note(value, name)
        if any(getattr(run, "is_rated", False) for run in runs.values()):
            notes.append(f"{name} has scores outside 0 to 1, so it is graded by its targets.")
    if (kind := format or recognised) is None:
        raise UnknownLayout.of(name)
    conversations, problems = {}, []
    for key, run in runs.items():
        where = f"{name}, run {key}," if key else name
        try:
            conversation = FORMATS[kind].read(run)
        except (LookupError, TypeError, AttributeError, ValueError) as error:
            cause = f"it has no {error}" if isinstance(error, KeyError) else str(error)
            problems.append(f"{where} cannot be read as {kind}: {cause.rstrip('.')}.")
            continue
        conversation.about["kind"] = kind
        conversations[key] = conversation
        if conversation.problem:
            problems.append(f"{where} failed: {conversation.problem:.200}")
        elif not conversation.messages:
            problems.append(f"{where} has no messages.")
    if not any(each.messages or each.problem for each in conversations.values()):
        hint = f" It looks like format={recognised!r}." if recognised not in (None, kind) else ""
        raise InputError(next(iter(problems), f"{name} holds no runs.") + hint)
    notes += problems
    return conversations


def _split(value: Any) -> dict[str, Any]:
    if is_inspect_log(value):
        samples = current_layout(value).get("samples") or ()
        header, rated = value["eval"], holds_ratings(samples)
        return _numbered([inspect_ai.InspectSample(header, each, rated) for each in samples])
    if traces := spans.traces_in(value):
        return _numbered(traces)
    if isinstance(value, dict) and any(map(debates.is_debate, value.values())):
        return _numbered([debates.DuEntry(*entry) for entry in value.items()])
    if not isinstance(value, list):
        return {"": value}
    return _by_conversation(value) if any(map(_is_message, value)) else _numbered(value)


def _by_conversation(messages: list[Any]) -> dict[str, Any]:
    """One run, unless its messages say that they belong to several."""
    for key in CONVERSATION_KEYS:
        if all(isinstance(message, dict) and key in message for message in messages):
            runs: dict[str, Any] = {}
            for message in messages:
                about = {name: message[name] for name in (key, *TRUTH_KEYS) if name in message}
                run = runs.setdefault(str(message[key]), about | {"messages": []})
                run["messages"].append(message)
            if len(runs) > 1:
                return runs
    return {"": messages}


def _is_message(value: Any) -> bool:
    return any(map(chats.is_message, chats.messages_of([value]))) or langchain.is_message(value)


def _numbered(runs: list[Any]) -> dict[str, Any]:
    return {str(number): run for number, run in enumerate(runs, 1)}
