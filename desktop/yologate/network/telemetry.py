"""The traffic that tools and browsers make by themselves, and do as well without. It is refused with no question."""

import re

_HOSTS = re.compile(
    r"telemetry\.(nextjs\.org|astro\.build|nuxt\.com|vercel\.com)|analytics\.gatsbyjs\.com|scarf\.sh"
    r"|dc\.services\.visualstudio\.com|checkpoint(-api)?\.(prisma\.io|hashicorp\.com)"
    r"|browser-http-intake\.logs\.datadoghq\.eu"
    r"|([\w-]+\.)*gvt[12]\.com|(clients\d|android\.clients|mtalk)\.google\.com"
    r"|(update|safebrowsing|content-autofill|optimizationguide-pa|clientservices)\.googleapis\.com"
)
_ADDRESSES = ("https://storybook.js.org/event-log",)
# A browser calls on these as it starts, though a page can too.
_BROWSERS_OWN = ("accounts.google.com", "www.google.com", "www.gstatic.com", "duckduckgo.com", "start.duckduckgo.com")


def is_telemetry(host: str, url: str = "") -> bool:
    return bool(_HOSTS.fullmatch(host)) or url.startswith(_ADDRESSES)


def is_browser_start(host: str, command: str) -> bool:
    return host in _BROWSERS_OWN and host not in command
