"""`/model` and `/effort`. Each gives its reply."""

from typing import get_args

from yologate.conversation.model_settings import Configuration, no_model
from yologate.models.saved import labelled, no_such_model
from yologate.protocol.errors import YologateError
from yologate.protocol.records import Conversation, SavedModel
from yologate.protocol.settings import Effort
from yologate.text.formatting import one_line
from yologate.text.translation import tr

_EFFORTS: dict[str, Effort] = {effort or "default": effort for effort in get_args(Effort)}


def model_command(configuration: Configuration, conversation: Conversation, argument: str) -> str:
    if not (models := configuration.saved()):
        raise YologateError(no_model())
    if not argument:
        return _listing(models, conversation)
    is_default = argument.lower() == "default" and not labelled(models, argument)
    model = models[0] if is_default else _meant(models, argument)
    configuration.choose(conversation, "" if is_default else model.label)
    if model.agent:
        return tr("Your next messages go to {agent}.", agent=model.label)
    return tr("This conversation uses {model} from its next step.", model=model.label)


def _listing(models: list[SavedModel], conversation: Conversation) -> str:
    chosen, lines = labelled(models, conversation.model), []
    for number, model in enumerate(models, 1):
        marks = {
            tr("this conversation"): model is chosen if conversation.model else model.is_default,
            tr("default"): model.is_default,
            tr("fallback"): model.is_fallback,
        }
        said = ", ".join(mark for mark, holds in marks.items() if holds)
        lines.append(f"{number}. {model.label} ({said})" if said else f"{number}. {model.label}")
    return "\n".join([*lines, tr("Choose one with /model and its number or name. /model default follows the default.")])


def _meant(models: list[SavedModel], typed: str) -> SavedModel:
    typed = typed.strip("\"'“”")
    if found := labelled(models, typed):
        return found
    # A short number is never a part of a name: with three models, "/model 4" does not mean "qwen3.5:4b".
    if typed.isdecimal() and len(typed) <= 2:
        matches = [model for number, model in enumerate(models, 1) if number == int(typed)]
    else:
        matches = [model for model in models if typed.casefold() in model.label.casefold()]
    if len(matches) == 1:
        return matches[0]
    if not matches:
        raise YologateError(no_such_model(typed, models))
    labels = ", ".join(model.label for model in matches)
    raise YologateError(tr("“{text}” fits more than one model: {labels}.", text=one_line(typed, 200), labels=labels))


def effort_command(configuration: Configuration, conversation: Conversation, argument: str) -> str:
    how = tr("Type /effort and one of these: {levels}.", levels=", ".join(_EFFORTS))
    if not argument:
        return f"{_effort_text(conversation.effort)} {how}"
    effort = _EFFORTS.get("none" if argument.lower() == "off" else argument.lower())
    if effort is None:
        raise YologateError(f"{tr('“{text}” is no level of effort.', text=one_line(argument, 200))} {how}")
    configuration.choose(conversation, None, effort)
    return _effort_text(effort)


def _effort_text(effort: Effort) -> str:
    if effort:
        return tr("Reasoning effort in this conversation: {effort}.", effort=effort)
    return tr("Reasoning effort in this conversation follows the model's own setting.")
