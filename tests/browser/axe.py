from axe_playwright_python.sync_playwright import Axe

# Preloading copies the stylesheets inline, which the content security policy refuses.
OPTIONS = {"resultTypes": ["violations"], "preload": False}
# By name, as their category would also switch on a rule that the light theme is not held to.
COLOUR_RULES = ["color-contrast", "link-in-text-block"]


def serious_faults(page):
    """What axe-core rates serious or critical, in the light theme and in the dark."""
    page.emulate_media(color_scheme="light")
    light = Axe().run(page, options=OPTIONS).response["violations"]
    page.emulate_media(color_scheme="dark")  # only the colours change
    dark = page.evaluate("options => axe.run(options)", OPTIONS | {"runOnly": COLOUR_RULES})["violations"]
    return [
        f"{violation['id']} ({scheme}): {violation['nodes'][0]['html'][:200]}"
        for scheme, violations in {"light": light, "dark": dark}.items()
        for violation in violations
        if violation["impact"] in {"serious", "critical"}
    ]
