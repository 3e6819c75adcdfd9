"""One run of the browser. It is driven over a pipe, so there is no debugging port."""

import asyncio
import contextlib
import os
from collections.abc import Sequence
from pathlib import Path

from playwright.async_api import Browser, Playwright, async_playwright

from yologate.features.browser.executable import find_browser
from yologate.features.browser.profile import browser_folder
from yologate.platform.desktop_session import without_desktop
from yologate.platform.processes import child_environment
from yologate.platform.threads import finished
from yologate.protocol.errors import YologateError
from yologate.text.translation import tr

START_SECONDS = 60
CLOSE_SECONDS = 10
# A name that cannot exist. The browser's own traffic goes there, and so nowhere; each set of tabs has its own proxy.
NOWHERE = "http://yologate.invalid"
_FEATURES_OFF = (
    # Playwright's own list, which ours replaces.
    "AvoidUnnecessaryBeforeUnloadCheckSync,DestroyProfileOnBrowserClose,HttpsUpgrades,HttpsFirstBalancedModeAutoEnable,"
    "LensOverlay,MediaRouter,PaintHolding,SuppressFullscreenFromUnfocusedView,ThirdPartyStoragePartitioning,"
    "AvoidCorsURLLoaderRestartOnRedirect,TcpPortRandomizationWin,OptimizationHints,NetworkTimeServiceQuerying,"
    "AimEnabled,PreconnectToSearch,msForceBrowserSignIn,msEdgeUpdateLaunchServicesPreferredVersion,"
    # Every window would start a process for its address bar's menu and a spare one, at more cost than its page.
    "WebUIOmniboxPopup,WebUIOmniboxAimPopup,SpareRendererForSitePerProcess"
)
_QUIET = (
    f"--disable-features={_FEATURES_OFF}",
    *(f"--proxy-server={NOWHERE}", "--proxy-bypass-list=<-loopback>", "--disable-quic"),
    # It would ask Google about every form, by the tabs' own proxy. Chromium never connects to port 1.
    f"--autofill-server-url={NOWHERE}:1",
)


def downloads_folder() -> Path:
    return browser_folder() / "downloads"


def first_line(error: BaseException) -> str:
    """Playwright names its own call first, and adds a log."""
    return str(error).partition("\n")[0].split(": ", 1)[-1].removeprefix("Error: ") or type(error).__name__


class Chromium:
    def __init__(self) -> None:
        self._driver: Playwright | None = None
        self._browser: Browser | None = None

    async def start(self, visible: bool, arguments: Sequence[str]) -> Browser:
        program = await asyncio.to_thread(find_browser)
        try:
            # Half started, it could not be closed.
            return await finished(self._launch(program, visible, arguments))
        except BaseException as error:
            await self.close()
            if not isinstance(error, Exception):
                raise
            raise YologateError(_why_not(program, error)) from error

    async def _launch(self, program: str, visible: bool, arguments: Sequence[str]) -> Browser:
        self._driver = await async_playwright().start()
        environment = child_environment(os.environ)
        if not visible:
            # So that a page can neither reach the clipboard nor open another application, as by a mailto address.
            environment = await asyncio.to_thread(lambda: without_desktop(environment, browser_folder() / "openers"))
        self._browser = await self._driver.chromium.launch(
            executable_path=program,
            headless=not visible,
            # Chromium has no sandbox for root, and will not start with one.
            chromium_sandbox=not (hasattr(os, "geteuid") and os.geteuid() == 0),
            args=[*_QUIET, *arguments],
            env={**environment},
            downloads_path=downloads_folder(),
            handle_sigint=False,
            timeout=START_SECONDS * 1000,
        )
        return self._browser

    async def close(self) -> None:
        browser, driver, self._browser, self._driver = self._browser, self._driver, None, None
        # Either may have died. The driver ends a browser that is still there.
        for close in (browser and browser.close, driver and driver.stop):
            with contextlib.suppress(Exception):
                if close:
                    await asyncio.wait_for(close(), CLOSE_SECONDS)


def _why_not(program: str, error: Exception) -> str:
    if "sandboxing failed" in str(error) or "No usable sandbox" in str(error):
        return tr(
            "{program} cannot use its sandbox here, and is never run without. On Debian, install chromium-sandbox.",
            program=program,
        )
    if "XServer" in str(error) or "Missing X server" in str(error):
        return tr("Signing in needs a desktop to show the browser on.")
    return tr("{program} did not start: {cause}", program=program, cause=first_line(error))
