"""Every feature. Importing this installs them, in the order in which their cards and checks are shown."""

from yologate.features.agents.feature import AgentsFeature
from yologate.features.browser.feature import BrowserFeature
from yologate.features.cligate.feature import CligateFeature
from yologate.features.desktop.feature import DesktopFeature
from yologate.features.documents.feature import DocumentsFeature
from yologate.features.mcp.feature import McpFeature
from yologate.features.schedules.feature import SchedulesFeature
from yologate.features.skills.feature import SkillsFeature
from yologate.features.web_search.feature import WebSearchFeature
from yologate.frontends.channels.feature import ChannelsFeature
from yologate.frontends.web.feature import WebChatFeature
from yologate.protocol.feature import install

install(
    DocumentsFeature(),
    SchedulesFeature(),
    SkillsFeature(),
    AgentsFeature(),
    CligateFeature(),
    McpFeature(),
    WebSearchFeature(),
    BrowserFeature(),
    DesktopFeature(),
    WebChatFeature(),
    ChannelsFeature(),
)
