"""The lines of `yologate doctor` on the default and the fallback."""

import asyncio

from msgspec.structs import replace

from yologate.config.settings_file import load_settings
from yologate.conversation.external_agents import ExternalAgents
from yologate.models.discovery import keyring_check, model_check, opened
from yologate.models.pool import ModelPool
from yologate.models.saved import default_model, no_such_model, saved_models
from yologate.protocol.errors import YologateError
from yologate.protocol.records import Check, SavedModel
from yologate.text.translation import tr
from yologate.tools.catalogue import tool_specs


async def model_checks(pool: ModelPool, agents: ExternalAgents) -> list[Check]:
    settings, keyring = load_settings(), await keyring_check()
    try:
        default, models = default_model(settings), saved_models(settings)
    except YologateError as error:
        return [keyring, Check(tr("Model"), False, tr("It cannot be used."), str(error))]
    if default:
        own = await _check(pool, agents, tr("Model"), default)
    else:
        remedy = tr("Choose one under Model in the settings, or set YOLOGATE_BASE_URL and YOLOGATE_MODEL.")
        own = Check(tr("Model"), False, tr("None is set up."), remedy)
    if default and len(models) > 1:
        own = replace(own, detail=f"{tr('The default is {model}.', model=default.label)} {own.detail}")
    checks, name = [keyring, own], tr("Fallback")
    if fallback := next((it for it in models if it.is_fallback), None):
        checks.append(replace(own, name=name) if fallback.is_default else await _check(pool, agents, name, fallback))
    elif settings.fallback_model:
        problem = no_such_model(settings.fallback_model, [it for it in models if it.settings])
        checks.append(Check(name, False, tr("It cannot be used."), problem))
    return checks


async def _check(pool: ModelPool, agents: ExternalAgents, name: str, saved: SavedModel) -> Check:
    if settings := saved.settings:
        # Not a second engine beside the one that conversations use.
        opening = pool.use(settings) if settings.provider == "local" else opened(settings)
        return await model_check(name, saved.label, opening, tool_specs())
    try:
        await asyncio.to_thread(agents.require, saved.agent)
    except YologateError as error:
        return Check(name, False, tr("{model} cannot be used.", model=saved.label), str(error))
    return Check(name, True, tr("{agent} is installed. Its sign-in was not tried.", agent=saved.label))
