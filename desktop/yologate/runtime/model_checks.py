"""The lines of `yologate doctor` on the default and the fallback."""

import asyncio

from msgspec.structs import replace

from yologate.host.language import tr
from yologate.host.settings import load_settings
from yologate.models.catalogue import diagnose_model
from yologate.models.choice import default_model, no_such_model, saved_models
from yologate.models.trial import try_model
from yologate.protocol.errors import YologateError
from yologate.protocol.records import Check, SavedModel
from yologate.protocol.settings import Settings
from yologate.runtime.delegation.adapters import ADAPTERS
from yologate.runtime.outsiders.origin import Writable
from yologate.runtime.services import Services
from yologate.tools.catalogue import tool_specs

# On a CPU, loading a model and reading the tools take minutes.
_TRIAL_SECONDS = 600


async def model_checks(services: Services) -> list[Check]:
    settings = load_settings()
    try:
        default, models = default_model(settings), saved_models(settings)
    except YologateError:
        # Its line on the model names the mistake.
        return await diagnose_model(settings)
    if default and (default.settings is None or default.settings.provider == "local"):
        # Not a second engine beside the one that conversations use.
        keyring, _ = await diagnose_model(Settings())
        own = await _check(services, tr("Model"), default)
    else:
        keyring, own = await diagnose_model(settings, tool_specs())
    if default and len(models) > 1:
        own = replace(own, detail=f"{tr('The default is {model}.', model=default.label)} {own.detail}")
    checks, name = [keyring, own], tr("Fallback")
    if fallback := next((it for it in models if it.is_fallback), None):
        checks.append(replace(own, name=name) if fallback.is_default else await _check(services, name, fallback))
    elif settings.fallback_model:
        problem = no_such_model(settings.fallback_model, [it for it in models if it.settings])
        checks.append(Check(name, False, tr("It cannot be used."), problem))
    return checks


async def _check(services: Services, name: str, saved: SavedModel) -> Check:
    try:
        if saved.settings is None:
            await asyncio.to_thread(lambda: ADAPTERS[saved.agent].locate(Writable(services.store)))
            return Check(name, True, tr("{agent} is installed. Its sign-in was not tried.", agent=saved.label))
        async with asyncio.timeout(_TRIAL_SECONDS), services.configuration.open_models.use(saved.settings) as model:
            await try_model(model, tool_specs())
            tokens = f"{model.context_tokens:,}"
        return Check(
            name, True, tr("{name} answers, with a context of {tokens} tokens.", name=saved.label, tokens=tokens)
        )
    except TimeoutError:
        problem = tr("The model did not answer in time. Try again, or choose a smaller one.")
    except YologateError as error:
        problem = str(error)
    return Check(name, False, tr("{model} cannot be used.", model=saved.label), problem)
