"""What an expression means, worked out in plain Python from the manual.

A value is None if it is missing, a str, a bool, a datetime, a Decimal if it is exact, or else a float.
"""

import decimal
import fnmatch
import functools
import glob
import ipaddress
import math
import operator
import re
import urllib.parse
from dataclasses import dataclass
from datetime import timedelta
from decimal import Decimal

from random_logs import LEVELS, Members

decimal.DefaultContext.prec = decimal.getcontext().prec = 80
NINE_DECIMALS = Decimal("1e-9")
SECONDS = {"h": 3600, "m": 60, "s": 1, "ms": Decimal("1e-3"), "us": Decimal("1e-6")}
TRUTHS = dict.fromkeys("true yes on t y 1".split(), True) | dict.fromkeys("false no off f n 0".split(), False)
ORDERS = {"=": operator.eq, "<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
NEGATIONS = {"!=": "=", "!~": "~", "is not null": "is null"}
NEGATIONS |= {f"not {name}": name for name in ("in", "like", "between")}
ARITHMETIC = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv}


class Unsettled(Exception):
    """The manual allows more than one answer, as where the last digits of a double decide."""


@dataclass(frozen=True, eq=False)
class Term:
    """`name` is an operator, a function, "field", "key", "constant" or "list". It may also be "let" or
    "measure", which give their argument a name.

    `kind` is "field" for a text of the log or of a function, "text" for one in quotes, or "number", "truth",
    "time", "level" or "null".
    """

    name: str
    kind: str
    arguments: tuple = ()
    value: object = None
    spelling: str = ""

    def walk(self):
        yield self
        for argument in self.arguments:
            yield from argument.walk()


def is_exact(number):
    return isinstance(number, Decimal) and number == number.quantize(NINE_DECIMALS)


def calculate(operation, *numbers):
    if all(map(is_exact, numbers)) and is_exact(result := operation(*numbers)):
        if abs(result) > 1e20:
            raise Unsettled
        return result
    result = operation(*map(float, numbers))
    if abs(result) < 1e-4 * max(map(abs, map(float, numbers))) and operation in (operator.add, operator.sub):
        raise Unsettled
    return result


def is_near(a, b):
    return math.isclose(a, b, rel_tol=1e-9, abs_tol=1e-6)


def order(a, b):
    if float in (type(a), type(b)) and is_near(a, b):
        raise Unsettled
    return (a > b) - (a < b)


def whole(number, rounding):
    """Unsettled if a double is near the place where the result changes."""
    if isinstance(number, float):
        edge = round(number) if rounding == decimal.ROUND_FLOOR else math.floor(number) + 0.5
        order(number, edge)
    return Decimal(number).to_integral_value(rounding) + 0


def remainder(a, b):
    if not (is_exact(a) and is_exact(b)):
        raise Unsettled
    return a % b


def bucket(number, width):
    if not is_exact(width):
        raise Unsettled
    if width <= 0:
        return None
    return whole(number / (float(width) if isinstance(number, float) else width), decimal.ROUND_FLOOR) * width


def round_to(number, digits=0):
    scale = Decimal(10) ** digits
    return (
        whole(number * (float(scale) if isinstance(number, float) else scale), decimal.ROUND_HALF_UP) / scale
    )


@functools.cache
def read_number(text):
    """A number, and whether it is a duration in seconds. None for any other text."""
    if re.fullmatch(r" *[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)? *", text, re.ASCII):
        return Decimal(text), False
    piece = r"(\d+(?:\.\d+)?)(ms|us|h|m|s)"
    if re.fullmatch(f"({piece})+", text):
        return sum(Decimal(number) * SECONDS[unit] for number, unit in re.findall(piece, text)), True
    return None


@functools.cache
def read_address(text):
    try:
        address = ipaddress.ip_address(text)
    except ValueError:
        return None
    return getattr(address, "ipv4_mapped", None) or address


@functools.cache
def read_range(text):
    """An address is the range of itself alone."""
    try:
        return ipaddress.ip_network(read_address(text) or text, strict=False)
    except ValueError:
        return None


def text_of(value):
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        raise Unsettled
    return f"{value.normalize() + 0:f}" if isinstance(value, Decimal) else value


def members_of(value):
    if isinstance(value, list):
        return value
    return value.members if isinstance(value, Members) else [] if value is None else [value]


def whole_and_members(value):
    return [value] * isinstance(value, Members) + members_of(value)


def is_entry(text, entry):
    address, network = read_address(text), read_range(entry)
    return text == entry or bool(address and network and address in network)


def narrowest(text, entries):
    def is_same_number(entry):
        return read_number(entry) and read_number(entry) == read_number(text)

    holding = [entry for entry in entries if is_entry(text, entry) or is_same_number(entry)]
    return max(holding, key=lambda entry: getattr(read_range(entry), "prefixlen", 0), default=None)


def lookup(text, entries):
    entry = narrowest(text, entries)
    return entry and (entries[entry] or entry)


def subnet(text, *bits):
    address = read_address(text)
    return address and str(
        ipaddress.ip_network((address, int(bits[0 if address.version == 4 else -1])), strict=False)
    )


def substr(text, start, count=None):
    first = int(start) - 1 if start > 0 else len(text) + int(start)
    if first < 0:
        raise Unsettled
    return text[first:][: None if count is None else int(count)]


def split(text, separator, place):
    pieces = text.split(separator)
    return pieces[int(place) - (place > 0)] if 0 < abs(place) <= len(pieces) else None


def extract(text, regex):
    found = re.search(regex, text, re.ASCII)
    return found and found[min(1, found.re.groups)]


def param(url, name):
    pairs = urllib.parse.parse_qsl(url.partition("?")[2], keep_blank_values=True)
    return next((value for key, value in pairs if key == name), None)


def like(text, pattern):
    wild = {"%": "*", "_": "?"}
    pieces = [wild.get(piece) or glob.escape(piece[-1]) for piece in re.findall(r"\\[%_]|.", pattern)]
    return fnmatch.fnmatchcase(text, "".join(pieces))


def matches(text, regex):
    return bool(re.search(regex.replace("(?<", "(?P<"), text, re.ASCII if regex.isascii() else 0))


# Each has a letter for each argument: t for a text, n for a number, and v for any value.
FUNCTIONS = {
    "lower": ("t", str.lower),
    "upper": ("t", str.upper),
    "trim": ("t", lambda text: text.strip(" \t\r\n")),
    "length": ("t", lambda text: Decimal(len(text))),
    "substr": ("tnn", substr),
    "split": ("ttn", split),
    "extract": ("tt", extract),
    "replace": ("ttt", lambda text, regex, new: re.sub(regex, new, text, flags=re.ASCII)),
    "param": ("tt", param),
    "subnet": ("tnn", subnet),
    "lookup": ("tv", lookup),
    "round": ("nn", round_to),
    "floor": ("n", lambda number: whole(number, decimal.ROUND_FLOOR)),
    "abs": ("n", abs),
    "negative": ("n", operator.neg),
}


@functools.lru_cache(maxsize=1000)
def unit_of(term):
    """The seconds in one of its units if a field states that, "any" for other durations, and else None."""
    if term.name == "field":
        return {"took_ms": SECONDS["ms"], "wait_seconds": 1, "delay": "any"}.get(term.value)
    if term.name == "constant":
        return "any" if term.kind == "number" and read_number(term.spelling)[1] else None
    if term.name == "-" and term.arguments[0].kind == "time":
        return 1
    keep_it = (
        "let measure + - % negative abs floor round bucket if coalesce sum mean min max percentile first last"
    )
    return shared_unit(term.arguments) if term.name in keep_it.split() else None


def shared_unit(terms):
    units = [unit for unit in map(unit_of, terms) if unit]
    return next((unit for unit in units if unit != "any"), "any" if units else None)


class Judge:
    """Evaluates terms over one event. `notes` gets "warning" or "doubt" for each value that did not fit."""

    def __init__(self, fields, zone, places):
        self.fields, self.zone, self.places = fields, zone, places
        self.notes = []

    def value(self, term):
        name, arguments = term.name, term.arguments
        if name in ("constant", "list"):
            return term.value
        if name in ("field", "key"):
            return self.fields.get(term.spelling)
        if name in ("let", "measure"):
            return self.value(arguments[0])
        if name in FUNCTIONS:
            letters, function = FUNCTIONS[name]
            readers = {"t": self.text, "n": self.number, "v": self.value}
            values = [readers[letter](argument) for letter, argument in zip(letters, arguments)]
            return None if None in values else function(*values)
        if name in ("+", "-", "*", "/", "%", "bucket"):
            return self.arithmetic(name, *arguments)
        if name in ("if", "coalesce"):
            return self.choice(term)
        if name in ("route", "bot", "exception"):
            return self.fields[f"_{name}"]  # Each is given the field that its ready-made one reads.
        if name == "concat":
            return "".join(self.text(argument) or "" for argument in arguments)
        if name in ("hour", "weekday"):
            time = self.value(arguments[0])
            time = time and time.astimezone(self.zone)
            return time and Decimal(time.hour if name == "hour" else time.isoweekday())
        if name in ("country", "asn"):
            network = narrowest(self.text(arguments[0]) or "", self.places)
            return network and self.places[network][name]
        return self.test(name, arguments)

    def text(self, term):
        return text_of(self.value(term))

    def number(self, term, unit=None):
        value = self.value(term)
        if isinstance(value, Members):
            return self.notes.append("doubt")
        return self.as_number(value, term, unit)

    def as_number(self, value, term, unit):
        own = unit_of(term)
        if isinstance(value, str):
            if not read_number(value):
                return self.notes.append("doubt" if value[0].isdigit() else "warning") if value else None
            value, is_duration = read_number(value)
            own, unit = (1, unit or own) if is_duration else (own, unit)
        if value is None:
            return None
        value = Decimal(value) if isinstance(value, bool) else value
        own, unit = (1 if each == "any" else each for each in (own, unit))
        return calculate(operator.mul, value, Decimal(own) / unit) if own and unit and own != unit else value

    def holds(self, term):
        value = self.value(term)
        return bool(self.as_truth(value))

    def as_truth(self, value):
        if not isinstance(value, str):
            return value
        return TRUTHS[value.lower()] if value.lower() in TRUTHS else self.notes.append("doubt")

    def arithmetic(self, name, left, right):
        if left.kind == "time":
            time, other = self.value(left), self.value(right) if right.kind == "time" else self.number(
                right, 1
            )
            if time is None or other is None:
                return None
            if right.kind == "time":
                return Decimal((time - other) // timedelta(microseconds=1)).scaleb(-6)
            return ARITHMETIC[name](time, timedelta(seconds=float(other)))
        unit = None if name == "*" else shared_unit((left, right))
        a, b = self.number(left, unit), self.number(right, unit)
        if a is None or b is None or name in "/%" and order(b, 0) == 0:
            return None
        if name in ARITHMETIC:
            return calculate(ARITHMETIC[name], a, b)
        return remainder(a, b) if name == "%" else bucket(a, b)

    def choice(self, term):
        options = term.arguments
        if term.name == "if":
            options = options[1:2] if self.holds(options[0]) else options[2:]
        for option in options:
            if self.value(option) is not None:
                return self.number(option, unit_of(term)) if term.kind == "number" else self.value(option)
        return None

    def settle(self, tests, decisive):
        """`and` or `or`. What did not fit is of no account if another test settles the event."""
        start, results = len(self.notes), []
        for test in tests:
            before = len(self.notes)
            results.append(test())
            if results[-1] == decisive and len(self.notes) == before:
                del self.notes[start:]
                break
        return decisive if decisive in results else not decisive

    def test(self, name, arguments):
        left, *others = arguments
        if name in NEGATIONS:
            return not self.test(NEGATIONS[name], arguments)
        if name == "not":
            return not self.holds(left)
        if name in ("and", "or"):
            return self.settle([functools.partial(self.holds, each) for each in arguments], name == "or")
        if name == "is null":
            return self.value(left) is None
        if name in ("~", "like"):
            fits = matches if name == "~" else like
            return any(fits(text_of(each), others[0].value) for each in whole_and_members(self.value(left)))
        if name == "between":
            ends = zip((">=", "<="), others)
            return self.settle([functools.partial(self.compare, how, left, end) for how, end in ends], False)
        if name == "in" and others[0].name == "list":
            return any(narrowest(member, others[0].value) for member in members_of(self.value(left)))
        if name == "in":
            return self.settle([functools.partial(self.compare, "=", left, each) for each in others], True)
        return self.compare(name, left, others[0])

    def compare(self, how, left, right):
        values = self.value(left), self.value(right)
        if Members in map(type, values) and "constant" not in (left.name, right.name):
            raise Unsettled
        lefts, rights = (members_of(value) or [None] for value in values)
        pairs = [self.comparable(how, left, a, right, b) for a in lefts for b in rights]
        return any(None not in pair and ORDERS[how](order(*pair), 0) for pair in pairs)

    def comparable(self, how, left, a, right, b):
        """The values a and b of two terms, in the form in which they compare."""
        kinds = {left.kind, right.kind}
        if "time" in kinds or None in (a, b) and not kinds & {"number", "truth"}:
            return a, b
        if "level" in kinds:
            return list(LEVELS).index(a), list(LEVELS).index(b)
        if "number" in kinds or kinds == {"field"} and read_number(a) and read_number(b):
            unit = shared_unit((left, right))
            return self.as_number(a, left, unit), self.as_number(b, right, unit)
        if "truth" in kinds:
            return self.as_truth(a), self.as_truth(b)
        if how == "=" and "text" in kinds:
            return (is_entry(a, b) if right.kind == "text" else is_entry(b, a)), True
        if how == "=" and read_address(a):
            return read_address(a) == read_address(b), True
        is_meant_as_number = [bool(re.match(r"[^a-z]{0,4}\d", each)) for each in (a, b)]
        if how != "=" and kinds == {"field"} and all(is_meant_as_number) and any(map(read_number, (a, b))):
            raise Unsettled
        if how != "=" and "text" in kinds and read_number(a) and read_number(b):
            raise Unsettled  # It is a doubt if one of them is a constant, and the two orders differ.
        return a.encode(), b.encode()
