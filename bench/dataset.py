"""Where the public data lies within the folder given by --data."""

import argparse
from dataclasses import dataclass
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parent.parent

PETS = "PETS09-S2L1"
SEQUENCE_FPS = {PETS: 10, "TUD-Campus": 25}


@dataclass(frozen=True)
class Dataset:
    root: Path

    @property
    def model(self) -> Path:
        return self.root / "models" / "yolox_nano.onnx"

    @property
    def pets_video(self) -> Path:
        return self.root / "video" / "vtest.avi"

    @property
    def pets_truth(self) -> Path:
        return self.truth(PETS)

    @property
    def other_videos(self) -> list[Path]:
        return sorted(set(self.pets_video.parent.iterdir()) - {self.pets_video})

    def truth(self, sequence: str) -> Path:
        return self.root / "mot" / sequence / "gt.txt"

    def detections(self, sequence: str) -> Path:
        return self.root / "mot" / sequence / "det.txt"

    def checked(self) -> "Dataset":
        needed = [self.model, self.pets_video]
        needed += [*map(self.truth, SEQUENCE_FPS), *map(self.detections, SEQUENCE_FPS)]
        for path in needed:
            if not path.is_file():
                raise SystemExit(f"{path} is missing; docs/benchmarks.md lists the data")
        return self


def add_data_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--data",
        type=lambda folder: Dataset(Path(folder).resolve()),
        default=str(REPOSITORY.parent / "shared" / "data"),
        metavar="FOLDER",
        help="the clips, true tracks and model (default: %(default)s)",
    )
