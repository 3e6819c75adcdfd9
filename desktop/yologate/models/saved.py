"""The saved models: what the settings and the environment name, and the settings after a change to them."""

import os
from collections.abc import Iterable, Sequence
from pathlib import PurePath

from msgspec.structs import replace

from yologate.models.endpoint_address import parse_address
from yologate.models.providers.registry import PROVIDERS, USUAL, address_of
from yologate.protocol.feature import agent_titles
from yologate.protocol.model import ModelError
from yologate.protocol.records import SavedModel
from yologate.protocol.settings import ModelSettings, Settings
from yologate.text.formatting import one_line
from yologate.text.translation import tr


def variable(name: str) -> str:
    return os.environ.get(name, "").strip()


def environment_model() -> ModelSettings | None:
    url, name = variable("YOLOGATE_BASE_URL"), variable("YOLOGATE_MODEL")
    if not url and not name:
        return None
    if not url or not name:
        given, missing = ("YOLOGATE_BASE_URL", "YOLOGATE_MODEL") if url else ("YOLOGATE_MODEL", "YOLOGATE_BASE_URL")
        raise ModelError(
            tr("{given} is set, but {missing} is not. Set both, or neither.", given=given, missing=missing)
        )
    bases = parse_address(url).bases
    return ModelSettings(next((key for key, it in PROVIDERS.items() if it.own_url in bases), USUAL), name, url)


def endpoint_of(model: ModelSettings) -> tuple[str, str] | None:
    """What its key is stored under. The local model has none, nor has one with a mistake in its address."""
    try:
        return None if model.provider == "local" else (model.provider, address_of(model).root)
    except ModelError:
        return None


def _is_same(one: ModelSettings | None, other: ModelSettings) -> bool:
    return one is not None and one.name == other.name and endpoint_of(one) == endpoint_of(other)


def labelled(models: Iterable[SavedModel], label: str) -> SavedModel | None:
    """In any case, unless two labels differ in nothing else."""
    alike = [it for it in models if it.label.casefold() == label.strip().casefold()]
    return next((it for it in alike if it.label == label), alike[0] if alike else None)


def _unused(label: str, others: Sequence[SavedModel]) -> str:
    candidates = [label, *(f"{label} ({number})" for number in range(2, len(others) + 2))]
    return next(it for it in candidates if not labelled(others, it))


def _new_label(model: ModelSettings, others: Sequence[SavedModel]) -> str:
    name = one_line(model.name.strip(), 200) or model.provider
    if model.provider == "local" and name.lower().endswith(".gguf"):
        name = PurePath(model.name).stem
    # An agent's label is not stored, so it would change when a namesake is forgotten.
    others = [*others, *(SavedModel(title, None) for title in agent_titles().values())]
    if labelled(others, name) and endpoint_of(model):
        name = f"{name} ({address_of(model).host})"
    return _unused(name, others)


def _stored(settings: Settings) -> list[SavedModel]:
    """`[model]`, each table of `[models]`, then the agents."""
    models = [SavedModel(label, model) for label, model in settings.models.items()]
    if settings.model:
        models.insert(0, SavedModel(_new_label(settings.model, models), settings.model))
    for agent in dict.fromkeys(settings.agents):
        models.append(SavedModel(_unused(agent_titles()[agent], models), None, agent=agent))
    return models


def saved_models(settings: Settings) -> list[SavedModel]:
    """The default first. None is the default where `default_model` names none of them."""
    models = _stored(settings)
    if given := environment_model():
        same = next((it for it in models if _is_same(it.settings, given)), None)
        default: SavedModel | None = SavedModel(same.label if same else _new_label(given, models), given)
    else:
        default = labelled(models, settings.default_model) if settings.default_model else next(iter(models), None)
    if default:
        models = [replace(default, is_default=True), *(it for it in models if it.label != default.label)]
    fallback = labelled(models, settings.fallback_model) if settings.fallback_model else None
    return [replace(it, is_fallback=it is fallback and not it.agent) for it in models]


def no_such_model(label: str, models: Sequence[SavedModel]) -> str:
    missing = tr("No saved model is called “{label}”.", label=one_line(label, 200))
    return f"{missing} {tr('They are: {labels}.', labels=', '.join(it.label for it in models))}" if models else missing


def default_model(settings: Settings) -> SavedModel | None:
    models = saved_models(settings)
    if models and models[0].is_default:
        return models[0]
    if settings.default_model:
        raise ModelError(f"settings.toml, default_model: {no_such_model(settings.default_model, models)}")
    return None


def configured_model(settings: Settings) -> ModelSettings | None:
    """The default, unless that is an agent."""
    default = default_model(settings)
    return default.settings if default else None


def with_default(settings: Settings, label: str) -> Settings:
    """`[model]` is the default without being named, so that it stays so when its name is edited."""
    return replace(settings, default_model="" if settings.model and _stored(settings)[0].label == label else label)


def with_model(settings: Settings, model: ModelSettings, as_default: bool) -> Settings:
    """One that is saved already is replaced, and keeps its label."""
    stored = _stored(settings)
    # The environment's has a label too, which conversations may have chosen.
    known = [*stored, *saved_models(settings)]
    alike = [it for it in known if it.settings == model] or [it for it in known if _is_same(it.settings, model)]
    label = alike[0].label if alike else _new_label(model, known)
    if (label == stored[0].label and settings.model) if stored else label == _new_label(model, []):
        settings = replace(settings, model=model)
    else:
        settings = replace(settings, models=settings.models | {label: model})
    # A new table must not displace an agent that is the default only by coming first.
    if not as_default and stored and stored[0].agent and not settings.default_model:
        return with_default(settings, stored[0].label)
    return with_default(settings, label) if as_default or not stored else settings


def with_agent(settings: Settings, agent: str) -> Settings:
    """As the default."""
    agents = [name for name in agent_titles() if name == agent or name in settings.agents]
    settings = replace(settings, agents=agents)
    return with_default(settings, next(it.label for it in _stored(settings) if it.agent == agent))


def without(settings: Settings, model: SavedModel) -> Settings:
    before = [it for it in _stored(settings) if it.label != model.label]
    settings = replace(
        settings,
        model=settings.model if model.agent or model.label in settings.models else None,
        models={label: it for label, it in settings.models.items() if label != model.label},
        agents=[it for it in settings.agents if it != model.agent],
        default_model=settings.default_model if labelled(before, settings.default_model) else "",
        fallback_model="" if model.is_fallback else settings.fallback_model,
    )
    # A label that was made unique would change with its namesake gone, and conversations are stored with it.
    if settings.model and before[0].label != _stored(settings)[0].label:
        return replace(settings, model=None, models={before[0].label: settings.model} | settings.models)
    return settings
