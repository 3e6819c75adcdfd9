"""The forwarding proxy for contained commands and the browser, and the gateway that judges a command's traffic."""
