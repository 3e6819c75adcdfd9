"""Every tool, the features' too."""

from yologate.runtime.feature import tool_groups
from yologate.tools.catalogue import Catalogue

CATALOGUE = Catalogue(tool_groups())
