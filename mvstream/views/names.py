"""What the name of an array or a column says about its role."""

import re

TRUTH = re.compile(
    r"(true|truth|gt|real|ground|y|all|cell|bulk)?"
    r"(labels?|class(es)?|targets?|gt|gnd|truth|groundtruth|clusters?|category|celltype|species)"
    r"(ids?|true|names?|train|test|\d+)?|y(true|train|test)|truey"
)
IDS = re.compile(
    r"ids?|uu?id|(row|sample|instance|obs)(ids?|names?)|"
    r"(index|indexlevel\d+|unnamed\d+|row|rowno|rownum|rownumber|idx)"
)
TIME = re.compile(r"t|ts|(date)?time(stamp|step)?(s|ms|us|ns|sec|utc)?|date|epoch|unixtime")
_NOT_PLAIN = re.compile(r"[\W_]")


def plain(name: str) -> str:
    """Lower case, letters and digits only: `True_Labels` and `truelabels` are one name."""
    return _NOT_PLAIN.sub("", name.lower())


def is_truth_name(name: str) -> bool:
    return bool(TRUTH.fullmatch(plain(name)))


def natural(key: str) -> list[tuple[str, int]]:
    """A sort key that puts view2 before view10."""
    return [(text, int(number or -1)) for text, number in re.findall(r"(\D*)(\d*)", key)]


def series_of(key: str) -> str:
    """What keys that differ only in their numbers have in common."""
    return re.sub(r"\d+", "0", key)
