"""A ladder's routers as plain values, with no code and no key in them."""

from typing import Annotated, Any, Literal

from pydantic import Field

from hivekit.core.errors import InputError
from hivekit.core.values import Value
from hivekit.host.models import ChatModel
from hivekit.host.routers import ChatRouter, ChatSelector, EmbeddingRouter, LexicalRouter
from hivekit.host.routers.arguments import FunctionRouter
from hivekit.host.routers.examples import Examples


class SavedFit(Value):
    """A lexical or embedding router. The same examples always give the same fit."""

    kind: Literal["fitted"] = "fitted"
    embedding: str | None
    examples: Examples | None
    """None: the ladder's own."""

    def rebuilt(self, argument: str, examples: Examples) -> Any:
        texts, agents = examples if self.examples is None else self.examples
        given = (texts, agents) if texts else (None, None)
        if self.embedding is None:
            return LexicalRouter(*given, nobody=())
        return EmbeddingRouter(*given, model=self.embedding, nobody=())


class SavedChat(Value):
    """A chat model that needs no key but the environment's, as a selector or a router."""

    kind: Literal["chat"] = "chat"
    model: dict[str, Any]
    """The arguments of ``ChatModel``."""
    structured: bool | None
    """None: it is a selector."""

    def rebuilt(self, argument: str, examples: Examples) -> Any:
        model = ChatModel(**self.model)
        if self.structured is None:
            return ChatSelector(model)
        return ChatRouter(model, structured=self.structured)


class LeftOut(Value):
    """A router that is code, or that holds a key."""

    kind: Literal["left out"] = "left out"
    name: str

    def rebuilt(self, argument: str, examples: Examples) -> Any:
        raise InputError(
            f"This ladder's {argument} was {self.name}, and a saved file holds no code and no key. "
            f"Give it again: hk.load(path, {argument}=...)."
        )


SavedRouter = Annotated[SavedFit | SavedChat | LeftOut, Field(discriminator="kind")]


def saved_router(router: Any, examples: Examples) -> SavedFit | SavedChat | LeftOut | None:
    """What a file can hold of ``router``, in a ladder with these examples."""
    if router is None:
        return None
    kind, model = type(router), getattr(router, "model", None)
    if kind is LexicalRouter or (kind is EmbeddingRouter and isinstance(model, str)):
        own = None if router.examples == examples else router.examples
        return SavedFit(embedding=model, examples=own)
    is_chat = kind in (ChatRouter, ChatSelector) and type(model) is ChatModel
    if is_chat and (arguments := router.model.public_arguments()) is not None:
        return SavedChat(model=arguments, structured=getattr(router, "structured", None))
    code = router.function if isinstance(router, FunctionRouter) else router
    name = repr(router) if is_chat else getattr(code, "__name__", type(code).__name__)
    return LeftOut(name=name)
