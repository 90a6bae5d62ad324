"""The report as one HTML file that loads nothing and runs nothing."""

from base64 import b64encode
from collections.abc import Mapping, Sequence
from html import escape

from .statistics import Estimate
from .summary import Section

DOCTYPE = "<!doctype html><!-- edge-accent evaluation -->"

_STYLE = """
body { margin: 0 auto; padding: 1.5rem 1rem 4rem; max-width: 60rem; color: #1c2330;
  background: #fff; font: 1rem/1.5 system-ui, sans-serif }
h1 { margin: 0; font-size: 1.6rem }
h2 { margin: 2.5rem 0 .25rem; font-size: 1.15rem }
p { margin: .25rem 0; color: #4b5563; overflow-wrap: anywhere }
dl { display: grid; grid-template-columns: repeat(auto-fit, minmax(9.5rem, 1fr)); gap: .75rem;
  margin: 1.5rem 0 0 }
dl div { padding: .75rem 1rem; border-radius: .5rem; background: #f1f5fa }
dt, dd small, figcaption { color: #4b5563; font-size: .875rem; font-weight: 400 }
dd { margin: 0; font-size: 1.75rem; font-weight: 600 }
dd small { display: block }
.table { overflow-x: auto; margin-top: .75rem }
table { width: 100%; border-collapse: collapse; font-variant-numeric: tabular-nums }
th, td { padding: .35rem .6rem; border-bottom: 1px solid #e5e7eb; text-align: right }
td { white-space: nowrap }
tbody th { min-width: 11rem; font-weight: 400 }
th:first-child { padding-left: 0; text-align: left }
thead th { border-bottom-color: #9ca3af }
.figures { display: grid; grid-template-columns: repeat(auto-fill, minmax(min(22rem, 100%), 1fr));
  gap: 1.5rem 2rem; margin-top: 1rem }
figure { margin: 0; break-inside: avoid }
img { width: 100% }
"""


def as_html(
    title: str,
    notes: Sequence[str],
    headlines: Mapping[str, tuple[Estimate, str]],
    sections: Sequence[Section],
) -> str:
    """`headlines` has each figure that leads the page, with its number format."""
    cards = "".join(_card(label, *headline) for label, headline in headlines.items())
    return "\n".join(
        (
            f'{DOCTYPE}<html lang="en"><meta charset="utf-8">',
            '<meta name="viewport" content="width=device-width, initial-scale=1">',
            '<meta http-equiv="Content-Security-Policy" '
            "content=\"default-src 'none'; img-src data:; style-src 'unsafe-inline'\">",
            f"<title>{escape(title)}</title><style>{_STYLE}</style><h1>{escape(title)}</h1>",
            *(f"<p>{escape(note)}</p>" for note in notes),
            f"<dl>{cards}</dl>" * bool(cards),
            *map(_section, sections),
            "</html>\n",
        )
    )


def _card(label: str, estimate: Estimate, style: str) -> str:
    value, _, ends = format(estimate, style).partition(" ")
    interval = ends and f"likely {ends.strip('()')}"
    return f"<div><dt>{escape(label)}</dt><dd>{value}<small>{interval}</small></dd></div>"


def _section(section: Section) -> str:
    figures = "".join(
        f'<figure><img alt="Plot: {escape(caption)}" '
        f'src="data:image/svg+xml;base64,{b64encode(svg.encode()).decode()}">'
        f"<figcaption>{escape(caption)}</figcaption></figure>"
        for caption, svg in section.figures.items()
    )
    return (
        f"<h2>{escape(section.title)}</h2><p>{escape(section.explanation)}</p>"
        + f'<div class="figures">{figures}</div>' * bool(figures)
        + (_table(*section.rows) if section.rows else "")
    )


def _table(header: list[str], *rows: list[str]) -> str:
    head = "".join(f"<th>{escape(cell)}</th>" for cell in header)
    body = "".join(
        f"<tr><th>{escape(label)}</th>{''.join(f'<td>{escape(c)}</td>' for c in cells)}</tr>"
        for label, *cells in rows
    )
    table = f"<table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>"
    return f'<div class="table">{table}</div>'
