"""Lays out figures as plain text or Markdown."""

from bench.figures import more_is_better


def heading(labels: list[str]) -> list[str]:
    return ["Figure", *labels, "÷ better peer"]


def _number(n: float | None) -> str:
    return "-" if n is None else f"{n:,.0f}" if abs(n) >= 100 else f"{n:.2f}"


def cells(figure: str, row: dict[str, float], labels: list[str]) -> list[str]:
    """A server that lacks what a figure measures is not in its row."""
    subject = row.get(labels[0], -1)
    peers = [row[label] for label in labels[1:] if label in row]
    best = (max if more_is_better(figure) else min)(peers, default=0)
    ratio = f"{subject / best:.2f}" if best > 0 and subject >= 0 else "-"
    return [figure, *(_number(row.get(label)) for label in labels), ratio]


def plain_line(row: list[str]) -> str:
    return f"{row[0]:46}" + "".join(f"{cell:>15}" for cell in row[1:])


def markdown_line(row: list[str]) -> str:
    return "| " + " | ".join(cell.replace("|", "\\|") for cell in row) + " |"
