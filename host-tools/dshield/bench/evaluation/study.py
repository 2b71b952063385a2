"""What the parts of the evaluation share: ways to run a job, and the page that they fill in."""

import json
import os
import re
import threading
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from dshield.bench import named, plan, plots, simulated
from dshield.bench.evaluation.runs import Runs
from dshield.bench.fio import Fio
from dshield.bench.record import Io
from dshield.bench.results import Json
from dshield.bench.simulator import Simulator, Span
from dshield.bench.standard import Workload
from dshield.errors import UsageError

_WRITING = threading.Lock()


@dataclass
class Study:
    page: Path
    runs: Runs
    fast: bool = False
    misses: list[str] = field(default_factory=list)

    def card(self, **parameters: object) -> Simulator:
        """The card as hw/parameters.toml has it, but for `parameters`."""
        usual = Simulator().card_parameters
        changed = {name: value for name, value in parameters.items() if usual[name] != value}
        if not changed:
            return Simulator(fast=self.fast)
        path = self.runs.directory / (
            "-".join(f"{name}-{value}" for name, value in changed.items()) + ".toml"
        )
        self.runs.directory.mkdir(parents=True, exist_ok=True)
        # Naming no more than it must, it shares its build with a file written by hand.
        values = (usual | changed if "DSHIELD_PARAMETERS" in os.environ else changed).items()
        path.write_text("".join(f"{name} = {json.dumps(value)}\n" for name, value in values))
        return Simulator(parameters=path)

    def play(self, card: Simulator, words: list[str], activity: str) -> Json:
        return self.runs.kept(
            (card.options(), words), lambda: card.run(words, activity), card.build
        )

    def run(self, workload: Workload, model: str = "znand", card: Simulator | None = None) -> Json:
        card = replace(card or self.card(), ssd_model=model)
        activity = f"{workload.description}, on {model}"
        played = self.play(workload.set_up(card), workload.arguments(), activity)
        return named.judged(card, workload, played)

    def run_all(
        self, workloads: Sequence[Workload], model: str = "znand", card: Simulator | None = None
    ) -> list[Json]:
        chosen = card or self.card()
        return self.runs.each(lambda workload: self.run(workload, model, chosen), workloads)

    def run_fio(self, settings: Mapping[str, object]) -> Json:
        """Run a job whose I/O fio chooses, as `dshield bench` would from a file."""
        card = self.card()

        def play() -> Json:
            fio, capacity = Fio.for_simulation(), card.capacity()
            section = plan.section_of("job", {"ioengine": "libaio", **settings})
            jobs = plan.resolve([section], fio, capacity)
            (entry,) = simulated.run_jobs(card, jobs, fio, capacity)
            return entry

        return self.runs.kept((card.options(), settings), play, card.build)

    def replay(
        self,
        card: Simulator,
        ios: Sequence[Io],
        name: str,
        depth: int,
        *,
        span: Span | None = None,
        only: str = "both",
    ) -> Json:
        return self.runs.kept(
            (card.options(), ios, depth, span, only),
            lambda: card.replay(ios, name, depth=depth, span=span, only=only),
            card.build,
        )

    def verdict(self, name: str, met: bool) -> str:
        if not met:
            self.misses.append(name)
        return met_or_missed(met)

    def figure(self, name: str, title: str, panels: Sequence[plots.Panel | plots.Curves]) -> str:
        path = self.page.parent / "figures" / f"{name}.svg"
        path.parent.mkdir(exist_ok=True)
        with _WRITING:
            plots.draw_rows(path, title, [panels[n : n + 2] for n in range(0, len(panels), 2)])
        return f"![{title}](figures/{path.name})"

    def publish(self, part: str, text: str) -> None:
        """Put `text` between the page's marks for `part`."""
        start, end = f"<!-- make bench: {part} -->\n", "<!-- end -->"
        marked = re.compile(f"{re.escape(start)}.*?{end}", re.DOTALL)
        with _WRITING:
            page, count = marked.subn(lambda _: f"{start}{text}\n{end}", self.page.read_text())
            if count != 1:
                raise UsageError(f"{self.page} needs one pair of marks for {part}")
            self.page.write_text(page)


def table(heads: Sequence[str], rows: Iterable[Sequence[object]], words: int = 1) -> str:
    """Markdown. The first `words` columns hold words, and the rest figures."""
    rule = ["---"] * words + ["---:"] * (len(heads) - words)
    return "\n".join("| " + " | ".join(map(str, row)) + " |" for row in (heads, rule, *rows))


def met_or_missed(met: bool) -> str:
    return "met" if met else "**missed**"


def paragraphs(*parts: str) -> str:
    return "\n\n".join(parts)
