"""Build a board's bitstream and boot image with Vivado. `make bitstream` runs this."""

import argparse
import json
import shutil
import subprocess
import sys
from pathlib import Path

import hls_report
import vivado
from vivado import Image

from dshield.errors import DShieldError, UsageError

ROOT = vivado.BOARDS.parent.parent


def hls_files(hls: Path, build: Path) -> list[Path]:
    """Return the Verilog and the ROM contents that `make hls` made, unless they are stale."""
    files: list[Path] = []
    for config in sorted(ROOT.glob("hls/*/*.cfg")):
        folder = hls / config.stem / "hls/syn/verilog"
        top = folder / f"{config.stem}.v"
        sources = [*config.parent.iterdir(), *ROOT.glob("hls/common/*")]
        if not top.exists() or any(s.stat().st_mtime > top.stat().st_mtime for s in sources):
            raise UsageError(f"{top} is missing or out of date", "Run `make hls` first.")
        if misses := hls_report.misses(config.stem, hls):
            raise UsageError("\n".join(misses), "Mend the kernel, or build with KERNELS=rtl.")
        files += sorted(folder.iterdir())
    if (hls / "gen/ds_params.h").read_text() != (build / "gen/ds_params.h").read_text():
        raise UsageError("the HLS kernels were made with other parameters", "Run `make hls` again.")
    return files


def write_settings(work: Path, image: Image, sources: list[Path]) -> None:
    def of_kind(suffix: str) -> list[object]:
        return [path.resolve() for path in sources if path.suffix == suffix]

    lists: dict[str, list[object]] = {
        "sides": list(image.sides),
        "links": [word for pair in image.links.items() for word in pair],
        "systemverilog": of_kind(".sv"),
        "verilog": of_kind(".v"),
    }
    board_dir = vivado.BOARDS / image.board
    words = {"board": image.board, "board_dir": board_dir, "core_mhz": image.core_mhz}
    lines = [f"set {name} {vivado.tcl_word(word)}" for name, word in words.items()]
    for name, items in lists.items():
        lines.append(f"set {name} [list {' '.join(map(vivado.tcl_word, items))}]")
    (work / "settings.tcl").write_text("\n".join(lines) + "\n")


def git(*arguments: str) -> str | None:
    """Return None where there is no git or no repository, as in an unpacked archive."""
    try:
        return subprocess.check_output(
            ["git", "-C", ROOT, *arguments], text=True, stderr=subprocess.DEVNULL
        ).strip()
    except (OSError, subprocess.CalledProcessError):
        return None


def describe_sources(image: Image, build: Path) -> dict[str, object]:
    defines = [line.split() for line in (build / "gen/ds_params.h").read_text().splitlines()]
    changes = git("status", "--porcelain")
    return {
        **image._asdict(),
        "commit": git("rev-parse", "HEAD"),
        "modified": None if changes is None else bool(changes),
        "parameters": {
            words[1].removeprefix("DS_").lower(): int(words[2])
            for words in defines
            if words[0] == "#define"
        },
    }


def describe_ip(work: Path) -> dict[str, object]:
    """What Vivado really set in each of the vendor's blocks, and where that is not as asked."""
    kept: dict[str, dict[str, str]] = {}
    differences = []
    for line in (work / "properties.txt").read_text().splitlines():
        ip, name, asked, value, held = line.split("\t")
        kept.setdefault(ip, {})[name] = value
        if held != "1":
            differences.append({"ip": ip, "property": name, "asked": asked, "kept": value})
    return {"ip_properties": kept, "not_as_asked": differences}


def publish(work: Path, folder: Path, manifest: dict[str, object]) -> None:
    """Replace the folder. The manifest comes last, so half a copy has none."""
    result = dict(line.split(" ", 1) for line in (work / "result.txt").read_text().splitlines())
    images = [path for path in (work / "dshield.bit", work / "BOOT.BIN") if path.exists()]
    manifest = manifest | {
        **{name: float(text) if name.endswith("_ns") else text for name, text in result.items()},
        **describe_ip(work),
        "sha256": {path.name: vivado.sha256(path) for path in images},
    }
    shutil.rmtree(folder, ignore_errors=True)
    shutil.copytree(work / "reports", folder / "reports")
    for path in images:
        shutil.copy(path, folder)
    (folder / "manifest.json").write_text(json.dumps(manifest, indent=2) + "\n")


def build_image(options: argparse.Namespace) -> None:
    image = Image.from_environment()
    program = vivado.find("vivado")
    board_dir = vivado.BOARDS / image.board
    sources = [*options.sources, *sorted(board_dir.glob("*.sv"))]
    if image.kernels == "hls":
        sources += hls_files(options.hls, options.build)
    manifest = describe_sources(image, options.build)

    work, folder = options.build / image.name, options.output / image.name
    shutil.rmtree(work, ignore_errors=True)
    work.mkdir()
    # $readmemh looks in the current directory.
    shutil.copy(options.firmware, work / "firmware.hex")
    for path in sources:
        if path.suffix in (".dat", ".vh"):
            shutil.copy(path, work)
    write_settings(work, image, sources)
    vivado.run(program, vivado.BOARDS / "build.tcl", work)
    publish(work, folder, manifest)
    print(f"The bitstream is in {folder}. Load it with: make program {image.variables}")

    if (board_dir / "boot.tcl").exists():
        try:
            vivado.run(program, board_dir / "boot.tcl", work)
        except UsageError as error:
            print(f"There is no boot image: {error.cause} {error.hint}", file=sys.stderr)
        else:
            publish(work, folder, manifest)
            print(f"The boot image is {folder / 'BOOT.BIN'}.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("--build", "--output", "--hls", "--firmware"):
        parser.add_argument(name, type=Path, required=True)
    parser.add_argument("sources", type=Path, nargs="+")
    try:
        build_image(parser.parse_args())
    except DShieldError as error:
        sys.exit(f"{error.cause}\n{error.hint}")
    except OSError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
