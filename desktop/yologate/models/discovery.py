"""Finding, setting up and opening models: all that the runtime needs of this package."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import AbstractAsyncContextManager

from yologate.config import api_keys
from yologate.models.endpoint import Endpoint
from yologate.models.endpoint_address import parse_address
from yologate.models.local.download import OnProgress
from yologate.models.local.model import EngineModel, install_local, local_models
from yologate.models.providers.registry import PROVIDERS, USUAL, address_of, provider_of
from yologate.models.remote_model import open_remote
from yologate.models.saved import variable
from yologate.models.server_info import PROBE_SECONDS, USUAL_PORTS, model_names
from yologate.models.wire.tool_calls import new_call_id
from yologate.protocol.errors import YologateError
from yologate.protocol.model import Message, Model, ModelError, Prompt, ReplyListener, ToolCall, ToolSpec
from yologate.protocol.records import Check, FoundServer, ModelChoices
from yologate.protocol.settings import ModelSettings
from yologate.text.translation import tr

# On a CPU, loading a model and reading the tools take minutes.
_TRIAL_SECONDS = 900
# Below this, the instructions and tools leave little room for the work.
_ROOMY_TOKENS = 8192
_SYSTEM = "You are an assistant that acts by calling tools. Be brief."
_TASK = Message("user", "Call read_file on notes.txt, then tell me in one word which colour it names.")


def _is_from_environment(model: ModelSettings) -> bool:
    url = variable("YOLOGATE_BASE_URL")
    return bool(url) and parse_address(url).root == address_of(model).root


async def _key_for(model: ModelSettings, given: str) -> str:
    if given.strip():
        return given.strip()
    if _is_from_environment(model):
        return variable("YOLOGATE_API_KEY")
    return await asyncio.to_thread(api_keys.load_key, model.provider, address_of(model).root)


async def open_model(model_settings: ModelSettings, key: str = "") -> Model:
    """Without `key`, it takes the one that belongs to this endpoint, if there is any."""
    if not model_settings.name.strip():
        raise ModelError(tr("No model is named. Choose one in the settings."))
    if model_settings.provider != "local":
        return await open_remote(model_settings, await _key_for(model_settings, key))
    model = EngineModel(model_settings)
    await model.start()
    return model


async def running_servers(ports: Mapping[str, int]) -> list[FoundServer]:
    async def ask(name: str, port: int) -> FoundServer | None:
        url = f"http://127.0.0.1:{port}/v1"
        endpoint = await Endpoint.open(PROVIDERS[USUAL], parse_address(url), "")
        try:
            return FoundServer(name, url, await model_names(endpoint, seconds=PROBE_SECONDS))
        except ModelError:
            return None
        finally:
            await endpoint.close()

    return [found for found in await asyncio.gather(*(ask(*server) for server in ports.items())) if found]


async def find_models(ports: Mapping[str, int] = USUAL_PORTS) -> ModelChoices:
    servers, local, problem = await asyncio.gather(
        running_servers(ports), asyncio.to_thread(local_models), asyncio.to_thread(api_keys.keyring_problem)
    )
    return ModelChoices(servers, local, problem)


async def list_models(model_settings: ModelSettings, key: str) -> list[str]:
    provider = provider_of(model_settings)
    if model_settings.provider == "local":
        return [model.name for model in await asyncio.to_thread(local_models)]
    endpoint = await Endpoint.open(provider, address_of(model_settings), await _key_for(model_settings, key))
    try:
        return await model_names(endpoint, provider.models_path)
    finally:
        await endpoint.close()


@contextlib.asynccontextmanager
async def opened(model_settings: ModelSettings, key: str = "") -> AsyncIterator[Model]:
    model = await open_model(model_settings, key)
    try:
        yield model
    finally:
        await model.close()


async def try_model(model: Model, tools: Sequence[ToolSpec]) -> bool:
    """Tries it as a conversation would use it: the real tools, a call, its result and an answer. Nothing is run.

    Gives whether it made a call. If not, one is made for it, since a server may refuse only the second step.
    """
    reply = (await model.complete(Prompt(_SYSTEM, [_TASK], tools), ReplyListener())).message
    if tools:
        made_up = Message("assistant", calls=(ToolCall(new_call_id(), "read_file", '{"path": "notes.txt"}'),))
        asked = reply if reply.calls else made_up
        results = [Message("tool", "The fence is green.", call_id=call.id) for call in asked.calls]
        await model.complete(Prompt(_SYSTEM, [_TASK, asked, *results], tools), ReplyListener())
    return bool(reply.calls)


async def _try(opening: AbstractAsyncContextManager[Model], tools: Sequence[ToolSpec]) -> tuple[int, bool]:
    """Gives the size of its context, and whether it called a tool."""
    try:
        async with asyncio.timeout(_TRIAL_SECONDS), opening as model:
            has_called = await try_model(model, tools)
            return model.context_tokens, has_called
    except TimeoutError:
        raise ModelError(tr("The model did not answer in time. Try again, or choose a smaller one.")) from None


async def set_up_model(
    model_settings: ModelSettings, key: str, on_progress: OnProgress, tools: Sequence[ToolSpec] = ()
) -> None:
    """Installs a local model, tries the model and then stores its key. The settings are the caller's to save."""
    key = key.strip()
    if model_settings.provider == "local":
        key = ""
        await install_local(model_settings.name, on_progress)
    elif key and (problem := await asyncio.to_thread(api_keys.keyring_problem)):
        raise YologateError(problem)
    on_progress(tr("Trying the model"), 0, 0)
    await _try(opened(model_settings, key), tools)
    if key:
        await asyncio.to_thread(api_keys.store_key, model_settings.provider, address_of(model_settings).root, key)


async def keyring_check() -> Check:
    if variable("YOLOGATE_BASE_URL"):
        return Check(tr("Keyring"), True, tr("Not used, since the environment names the model."))
    if problem := await asyncio.to_thread(api_keys.keyring_problem):
        return Check(tr("Keyring"), False, tr("None was found. A model that needs no key still works."), problem)
    return Check(tr("Keyring"), True, tr("Keys are kept in the system keyring."))


async def model_check(
    name: str, label: str, opening: AbstractAsyncContextManager[Model], tools: Sequence[ToolSpec]
) -> Check:
    try:
        tokens, has_called = await _try(opening, tools)
    except YologateError as error:
        return Check(name, False, tr("{model} cannot be used.", model=label), str(error))
    detail = tr("{name} answers, with a context of {tokens} tokens.", name=label, tokens=f"{tokens:,}")
    remedy = ""
    if tokens < _ROOMY_TOKENS:
        remedy = tr("That is little for long tasks. Load it with 16,384 or more, or raise context_tokens.")
    elif tools and not has_called:
        detail += " " + tr("It made no tool call when asked to. If it never does, set tool_calls to “schema”.")
    return Check(name, True, detail, remedy)
