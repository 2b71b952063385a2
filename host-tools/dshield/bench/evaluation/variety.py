"""Jobs unlike the standard set, which show whether its figures hold in general."""

from dshield.bench.evaluation.study import Study, met_or_missed, paragraphs, table

TARGET = 0.93
_EVERY_JOB = {"size": "500g", "io_size": "16m"}
_JOBS = (
    "rw=read bs=4k iodepth=32",
    "rw=randread bs=64k iodepth=32",
    "rw=randread bs=4k iodepth=32 random_distribution=zipf:1.2",
    "rw=randwrite bs=4k iodepth=32 random_distribution=zipf:1.2",
    "rw=randrw rwmixread=50 bs=4k iodepth=64",
    # 16 MiB of this would fill the queue only once.
    "rw=randrw rwmixread=50 bsrange=4k-1m iodepth=32 io_size=128m",
)


def variety(study: Study) -> str:
    def row(words: str) -> list[str]:
        job = study.run_fio(_EVERY_JOB | dict(word.split("=") for word in words.split()))
        verdict = met_or_missed(job["ratio"] >= TARGET)
        return [f"`{words}`", f"{job['ratio']:.3f}", verdict]

    rows = study.runs.each(row, _JOBS)
    shared = " ".join(f"{name}={value}" for name, value in _EVERY_JOB.items())
    return paragraphs(
        f"Each is a fio job with `{shared}`, unless it says otherwise.",
        table(["Options", "Card ÷ direct", f"Target ≥ {TARGET}"], rows),
    )
