"""What a user does on the page."""

from playwright.sync_api import expect

HOUR = 3600


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def show(page, console, session):
    page.goto(f"{console.url}#session={session}")
    expect(page.locator("#sessions [aria-current=true]")).to_contain_text(session)
    expect(page.locator("#message-list li").first).to_be_visible()
    return session


def reads(page, **texts):
    """Waits until the elements with these ids have these texts."""
    for name, text in texts.items():
        expect(page.locator(f"#{name.replace('_', '-')}")).to_have_text(text)


def point_at(page, share):
    box = page.get_by_role("slider", name="Playhead").bounding_box()
    page.mouse.move(box["x"] + max(share * box["width"], 1), box["y"] + 5, steps=3)


def drag_playhead(page, share, start=0):
    point_at(page, start)
    page.mouse.down()
    point_at(page, share)
    page.mouse.up()


def choose(page, row):
    page.locator("#message-list button").nth(row).click()
    expect(button(page, "Send now")).to_be_visible()


def enter(page, label, text):
    page.get_by_label(label, exact=True).fill(text)
    page.keyboard.press("Enter")


def stays(page, look):
    """What `look` gives, which must be the same a moment later."""
    before = look()
    page.wait_for_timeout(300)
    assert look() == before
    return before
