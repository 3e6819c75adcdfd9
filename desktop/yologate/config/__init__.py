"""The settings file, API keys, and what the user's other tools are set to."""

from yologate.platform.ui_languages import ui_languages
from yologate.text.translation import set_system_language_source

# For the setting `language = "system"`. `text` lies below `platform`, and cannot ask it.
set_system_language_source(ui_languages)
