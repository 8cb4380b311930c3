"""The results as a Markdown table, JSON and a chart."""

import dataclasses
import importlib.util
import io
import json
import statistics
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from .cases import HEADLINE
from .measure import Row

# Each title with its width; a negative one aligns to the left.
_COLUMNS = {
    "Workload": -21,
    "Ours, ms": 8,
    "Best correct peer": -25,
    "Its ms": 8,
    "Speedup": 7,
    "No pool, ms": 11,
    "Floor, ms": 9,
    "Scratch, MiB": 12,
}


def _line(cells: Sequence[str]) -> str:
    padded = [
        cell.ljust(-width) if width < 0 else cell.rjust(width)
        for cell, width in zip(cells, _COLUMNS.values(), strict=True)
    ]
    return f"| {' | '.join(padded)} |"


def _milliseconds(seconds: float | None) -> str:
    if seconds is None:
        return "-"
    return f"{seconds * 1e3:.{4 if seconds < 1e-4 else 2}f}"


def header() -> str:
    rules = ["-" * -width if width < 0 else "-" * (width - 1) + ":" for width in _COLUMNS.values()]
    return f"{_line(list(_COLUMNS))}\n{_line(rules)}"


def table_line(row: Row) -> str:
    speedup = row.speedup()
    return _line(
        [
            row.name,
            _milliseconds(row.ours),
            row.best_peer or "-",
            _milliseconds(min(row.peers.values(), default=None)),
            f"{speedup:.2f}" if speedup else "-" if row.correct else "WRONG",
            _milliseconds(row.ours_without_pool),
            _milliseconds(row.floor),
            f"{row.scratch_bytes / 2**20:.1f}",
        ]
    )


def _headline_speedups(rows: Sequence[Row], pool: bool) -> list[float]:
    return [speedup for row in rows if row.name in HEADLINE and (speedup := row.speedup(pool))]


def geometric_mean(rows: Sequence[Row], pool: bool = True) -> float | None:
    speedups = _headline_speedups(rows, pool)
    return statistics.geometric_mean(speedups) if speedups else None


def summary(rows: Sequence[Row]) -> str:
    lines = []
    if count := len(_headline_speedups(rows, pool=True)):
        lines.append(
            f"Geometric mean over {count} of the {len(HEADLINE)} kernel workloads: "
            f"{geometric_mean(rows):.2f} times the best correct peer; "
            f"{geometric_mean(rows, pool=False):.2f} without the memory pool.\n"
        )
    for row in rows:
        lines += [f"- {row.name}: {peer} {fault}" for peer, fault in row.excluded_peers.items()]
    return "\n".join(lines)


def _chart(rows: Sequence[Row]) -> str:
    import matplotlib
    from matplotlib.figure import Figure

    figure = Figure(figsize=(7.5, 1.3 + 0.28 * len(rows)), layout="constrained")
    axes = figure.subplots()
    names = [f"{row.name} ({(row.best_peer or '').partition('/')[0]})" for row in rows]
    bars = axes.barh(names, [row.speedup() or 0 for row in rows], color="#5b8fc7", label="ours")
    axes.bar_label(bars, fmt="%.1f", padding=6)
    unpooled = [row.speedup(pool=False) or 0 for row in rows]
    axes.plot(unpooled, names, "|", color="black", markersize=10, label="without the memory pool")
    axes.axvline(1, color="gray", linestyle="--", linewidth=1)
    axes.set_xlabel("Speed as a multiple of the best correct peer's")
    axes.invert_yaxis()
    axes.margins(x=0.08, y=0.01)
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside upper right", ncols=2, frameon=False)
    text = io.StringIO()
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "mlir-scatter"}):
        figure.savefig(text, format="svg", metadata={"Date": None})
    return text.getvalue()


def write(folder: Path, rows: Sequence[Row], setup: Mapping[str, Any]) -> list[Path]:
    """Write the table and the JSON, and the chart if there are peers and matplotlib."""
    results = {
        "setup": setup,
        "geometric_mean": geometric_mean(rows),
        "geometric_mean_without_pool": geometric_mean(rows, pool=False),
        "rows": [
            {**dataclasses.asdict(row), "best_peer": row.best_peer, "speedup": row.speedup()}
            for row in rows
        ],
    }
    texts = {
        "results.md": "\n".join([header(), *map(table_line, rows), "", summary(rows)]).rstrip(),
        "results.json": json.dumps(results, indent=1),
    }
    compared = [row for row in rows if row.speedup()]
    if compared and importlib.util.find_spec("matplotlib"):
        texts["speedup.svg"] = _chart(compared).rstrip()
    else:  # One from an earlier run would pass for this run's.
        (folder / "speedup.svg").unlink(missing_ok=True)
    for name, text in texts.items():
        (folder / name).write_text(text + "\n", encoding="utf-8")
    return [folder / name for name in texts]
