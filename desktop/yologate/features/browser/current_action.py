"""What the assistant is doing to a page, which tells a form that goes by GET from a link.

It is read off the page before the click, so it is known by the time that any request arrives.
"""

from urllib.parse import parse_qsl

from msgspec import Struct

from yologate.features.browser.page_request import PageRequest

# Takes the element, and whether it gets Enter in place of a click.
READ_ACTION = """(it, isEnter) => {
  const control = it.closest("label")?.control ?? it.closest("button, input") ?? it;
  const submits = ["submit", "image"].includes(control.type) || (isEnter && control.localName == "input");
  const form = submits ? control.form : null;
  const fields = form ? [...Reflect.get(HTMLFormElement.prototype, "elements", form)] : [];
  const checked = form && !form.noValidate && !control.formNoValidate ? fields.filter(it => it.willValidate) : [];
  const isBox = ["checkbox", "radio"].includes(it.type);
  const link = it.closest("a[href], area[href]")?.href;
  return {
    link: typeof link == "string" ? link : "",
    words: fields.flatMap(it => [it.name, it.value]).filter(it => it && typeof it == "string"),
    complaints: checked.filter(it => !it.validity.valid).map(it =>
      `${(it.ariaLabel || it.labels?.[0]?.innerText || it.name).trim()}: ${it.validationMessage}`.slice(0, 200)),
    chooses: ["checkbox", "radio"].includes(control.type) || !!it.closest(
      "[role=checkbox], [role=radio], [role=switch], [role=option]"),
    is_drawn_over: isBox && !it.disabled && (getComputedStyle(it).opacity == "0" || it.offsetWidth <= 1),
  };
}"""


class CurrentAction(Struct):
    # Where the link that is clicked leads.
    link: str = ""
    # The names and values of the form that it submits, and why the browser would not send that.
    words: frozenset[str] = frozenset()
    complaints: tuple[str, ...] = ()
    # It ticks a box or picks an option.
    chooses: bool = False
    # A box that the page hides in order to draw its own, so that a pointer cannot reach it.
    is_drawn_over: bool = False
    # A click or a key, as opposed to typing or looking.
    acts: bool = False
    # What the page asked to have confirmed.
    confirmed: str = ""

    def is_sent_by(self, request: PageRequest) -> bool:
        """Whether a script's GET has the form's fields."""
        query = parse_qsl(request.url.path.partition("?")[2], keep_blank_values=True)
        return request.is_scripted and any(name in self.words or value in self.words for name, value in query)
