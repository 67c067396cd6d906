"""A profile's columns in words, for the terminal and the report."""

from mvstream.explain.alerts import figure
from mvstream.explain.profiles import Column, Profile


def compared(column: Column) -> tuple[str, str]:
    """The column's usual value in the cluster, and over all instances."""
    if column.kind == "category":
        return f"{column.mean:.0%}", f"{column.overall_mean:.0%}"
    is_tied = column.median == column.overall_median and column.side != "middle"
    if is_tied or column.kind == "count":
        return f"mean {figure(column.mean)}", f"mean {figure(column.overall_mean)}"
    return figure(column.median), figure(column.overall_median)


def titles(profiles: list[Profile]) -> list[list[str]]:
    """Each column's name, with its view if the profiles draw on several."""
    several = len({column.view for each in profiles for column in each.columns}) > 1
    return [
        [
            f"{column.name} (view {column.view})" if several else column.name
            for column in each.columns
        ]
        for each in profiles
    ]


def headcount(profile: Profile) -> str:
    """The cluster's size, and how much of it is living if not all is."""
    living = f", {profile.living:,} living" if profile.living < profile.size else ""
    return f"{profile.size:,} instance{'' if profile.size == 1 else 's'}{living}"
