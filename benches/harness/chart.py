"""The README's chart, as SVG."""

WIDTH, LEFT, BAR, GAP = 720, 170, 17, 14
STYLE = "text { font: 12px sans-serif; fill: #24292f } .case, .ours { font-weight: bold }"


def draw(times: dict[str, dict[str, float]]) -> str:
    """A group of bars for each case, a bar for each contestant's seconds. Ours is the first of each."""
    longest = max(seconds for case in times.values() for seconds in case.values())
    shapes, top = ['<text x="10" y="20">Seconds on two cores; shorter is better</text>'], 34
    for case, contestants in times.items():
        shapes.append(f'<text class="case" x="10" y="{top + 12}">{case}</text>')
        ours, *theirs = contestants.values()
        for index, (name, seconds) in enumerate(contestants.items()):
            length = seconds / longest * (WIDTH - LEFT - 60)
            colour, kind = ("#0969da", "ours") if index == 0 else ("#afb8c1", "peer")
            note = f", {min(theirs) / ours:.1f} times as fast" if index == 0 else ""
            shapes += [
                f'<text class="{kind}" x="{LEFT - 6}" y="{top + 12}" text-anchor="end">{name}</text>',
                f'<rect x="{LEFT}" y="{top}" width="{length:.0f}" height="{BAR - 3}" fill="{colour}"/>',
                f'<text class="{kind}" x="{LEFT + length + 6:.0f}" y="{top + 12}">{seconds:.2f} s{note}</text>',
            ]
            top += BAR
        top += GAP
    head = f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{top}" role="img"><style>{STYLE}</style>'
    return "\n".join([head, '<rect width="100%" height="100%" fill="#fff"/>', *shapes, "</svg>\n"])
